"""Every method that touches the storage has an async twin, which leaves the loop free."""

import asyncio
import inspect
import threading

import pytest
from cryptography.fernet import Fernet

from hookpost import Dispatcher, MemoryStorage, NewEvent, NotFoundError, TenantView
from tests.support.hooks import URL

WITHOUT_STORAGE = {"for_tenant", "for_customer", "event_types", "formats", "default_format", "now"}
# `async with` stands for these.
LIFECYCLE = {"start", "run"}


def methods(kind):
    names = {name for name in dir(kind) if not name.startswith("_")}
    twins = {f"a{name}" for name in names}
    return sorted(names - twins - WITHOUT_STORAGE - LIFECYCLE)


@pytest.mark.parametrize("kind", [Dispatcher, TenantView])
def test_each_method_has_a_twin_with_its_signature(kind):
    hooks = Dispatcher(MemoryStorage())
    target = hooks if kind is Dispatcher else hooks.for_tenant("acme")
    for name in methods(kind):
        method, twin = getattr(target, name), getattr(target, f"a{name}")
        assert inspect.signature(twin).parameters == inspect.signature(method).parameters
        assert inspect.getdoc(twin)


class Watched(MemoryStorage):
    """Notes the threads that use it."""

    def __init__(self):
        super().__init__()
        self.threads = set()

    def read(self, *arguments, **options):
        self.threads.add(threading.current_thread())
        return super().read(*arguments, **options)

    def write(self, *arguments, **options):
        self.threads.add(threading.current_thread())
        return super().write(*arguments, **options)

    def close(self):
        self.threads.add(threading.current_thread())
        super().close()


def arguments_for(name, row, now):
    webhook, event = row.webhook_id, row.system_event_id
    return {
        "create_webhook": ([URL], {}),
        "update_webhook": ([webhook], {"state": "disabled"}),
        "publish_many": ([[NewEvent("a", 1)]], {}),
        "erase": ([], {"event_id": event}),
        "recover_event": ([webhook, event], {}),
        "erase_tenant": (["acme"], {}),
        "prune": ([], {"before": now}),
        **dict.fromkeys(["publish", "send"], (["a", 1], {})),
        **dict.fromkeys(["recover", "activity"], ([webhook], {"since": now})),
        **dict.fromkeys(["get_webhook", "delete_webhook", "rotate_secret"], ([webhook], {})),
        **dict.fromkeys(["ping", "recent_statuses", "end_grace"], ([webhook], {})),
        **dict.fromkeys(["get_event", "outcomes", "cancel"], ([event], {})),
        **dict.fromkeys(["get_delivery", "replay"], ([row.id], {})),
        # These look their argument up before they list.
        "webhooks": ([], {"before": webhook}),
        "deliveries": ([webhook], {"event_id": event}),
    }.get(name, ([], {}))


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in (Dispatcher, TenantView) for name in methods(kind)]
)
def test_no_twin_uses_the_storage_on_the_loop(dispatcher, receiver, clock, kind, name):
    async def main():
        outcome = getattr(target, f"a{name}")(*positional, **named)
        return [one async for one in outcome] if hasattr(outcome, "__aiter__") else await outcome

    keys = Fernet.generate_key()
    hooks = dispatcher(storage := Watched(), transport=receiver, clock=clock, encryption_keys=keys)
    target = hooks if kind is Dispatcher else hooks.for_customer("acme")
    hooks.create_webhook(URL, tenant="acme")
    positional, named = arguments_for(name, hooks.send("a", 1, tenant="acme")[0], clock())
    storage.threads.clear()
    asyncio.run(main())
    assert storage.threads or name == "stop"
    assert threading.current_thread() not in storage.threads


def test_a_listings_twin_gives_every_page_and_may_be_left_early(hooks):
    async def main():
        for name in ("webhooks", "events", "deliveries"):
            listed = [one async for one in getattr(hooks, f"a{name}")()]
            assert listed == list(getattr(hooks, name)())
        assert (await anext(hooks.aevents())).data == 449
        assert len([one async for one in hooks.adeliveries(limit=230)]) == 230
        with pytest.raises(NotFoundError):
            await hooks.for_tenant("other").aget_webhook(webhook.id)

    webhook, _ = hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(450))
    asyncio.run(main())


def test_asend_takes_no_time_as_send_takes_none(hooks):
    with pytest.raises(TypeError, match="takes no deliver_at"):
        asyncio.run(hooks.asend("a", 1, deliver_at=hooks.now()))
    assert list(hooks.events()) == []
