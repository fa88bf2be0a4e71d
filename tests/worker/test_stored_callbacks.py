"""Calls of `on_delivery` and `on_disabled` wait in the database, and outlive their process."""

import asyncio
import gc
import threading
import tracemalloc

import httpx

from hookpost import Dispatcher, MemoryStorage, NewEvent, SQLiteStorage
from hookpost.formats import TimestampedFormat
from tests.support.databases import contents
from tests.support.fakes import HOUR, ONCE
from tests.support.hooks import URL, open_storage, rows
from tests.support.processes import python, until


def test_calls_that_wait_at_a_crash_are_made_by_the_next_worker(database, dispatcher, clock):
    code = """
        import sys, time
        from hookpost import Dispatcher
        from hookpost.testing import FakeReceiver
        from tests.support.hooks import open_storage
        (receiver := FakeReceiver()).respond(*[200] * 19, 410)
        stuck = lambda _: time.sleep(120)
        storage = open_storage(sys.argv[1])
        Dispatcher(storage, transport=receiver, on_delivery=stuck, on_disabled=stuck).run()
    """
    delivered, disabled = [], []
    hooks = dispatcher(
        open_storage(database),
        clock=clock,
        on_delivery=delivered.append,
        on_disabled=disabled.append,
    )
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n, order_key="k") for n in range(20))
    with python(code, database) as worker:
        until(lambda: hooks.get_webhook(webhook.id).state == "disabled")
        worker.kill()
    hooks.start()
    until(lambda: clock.advance(10) and disabled and len(delivered) == 20)
    assert sorted(delivered, key=lambda row: row.id) == rows(hooks)
    assert disabled == [hooks.get_webhook(webhook.id)]


def test_calls_that_wait_for_a_slow_callback_take_bounded_memory(dispatcher, tmp_path):
    release, told = threading.Event(), []
    hooks = dispatcher(
        SQLiteStorage(tmp_path / "hooks.db"),
        transport=httpx.MockTransport(lambda _: httpx.Response(200, text="x" * 16_000)),
        on_delivery=lambda row: release.wait(60) and told.append(row.id),
    )
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(1500))
    tracemalloc.start()
    try:
        assert hooks.drain() == 1500
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        release.set()
    # The answers come to 24 MB.
    assert held < 8_000_000
    until(lambda: len(told) >= 1500)
    assert len(set(told)) == len(told) == 1500


def test_a_call_that_raises_is_not_repeated(fake, receiver, clock):
    def raising(record):
        told.append(type(record).__name__)
        raise ValueError

    told = []
    hooks = fake(on_delivery=raising, on_disabled=raising)
    hooks.create_webhook(URL)
    receiver.respond(410)
    hooks.send("a", 1)
    until(lambda: len(told) == 2)
    for _ in range(3):
        clock.advance(HOUR)
        hooks.drain()
    assert sorted(told) == ["Webhook", "WebhookDelivery"]


def test_a_worker_without_the_function_leaves_its_calls_to_one_that_has_it(fake, receiver, clock):
    release, told = threading.Event(), []
    slow = fake(on_delivery=lambda row: release.wait(30) and told.append(row))
    slow.create_webhook(URL)
    slow.publish_many(NewEvent("a", n) for n in range(150))
    slow.drain()
    fake(on_alert=print).drain()
    release.set()
    until(lambda: len(told) == 150)


def test_a_host_without_callbacks_stores_no_calls(dispatcher, database, receiver):
    def sizes_after_a_failure(**callbacks):
        hooks = dispatcher(open_storage(database), transport=receiver, retry=ONCE, **callbacks)
        if not any(hooks.webhooks()):
            hooks.create_webhook(URL)
        hooks.send("a", 1)
        return {name: len(rows) for name, rows in contents(database).items()}

    receiver.respond(500)
    without = sizes_after_a_failure()
    with_a_call_waiting = sizes_after_a_failure(on_alert=lambda alert: 1 / 0)
    assert [name for name, size in with_a_call_waiting.items() if size and not without[name]]


def test_a_body_that_is_not_json_ends_no_later_call(fake):
    class Lines(TimestampedFormat):
        name = "lines"

        def body(self, event):
            return b"{no JSON \xff" if event.data == "odd" else super().body(event)

    hooks = fake(format=Lines(), on_delivery=(told := []).append)
    hooks.create_webhook(URL)
    hooks.send("a", "odd")
    hooks.send("a", "usual")
    odd, usual = until(lambda: told[1:] and told)
    assert (odd.request_body[:8], usual.request_body["data"]) == ("{no JSON", "usual")


def test_async_callbacks_stay_on_the_hosts_loop_after_a_call_on_a_temporary_one(fake):
    async def on_delivery(row):
        loops[row.request_body["data"]] = asyncio.get_running_loop()

    async def main():
        async with hooks:
            await asyncio.to_thread(asyncio.run, hooks.asend("a", "temporary"))
            await hooks.apublish("a", "later")
            await asyncio.to_thread(until, lambda: len(loops) == 2)
        assert set(loops.values()) == {asyncio.get_running_loop()}

    hooks, loops = fake(on_delivery=on_delivery), {}
    hooks.create_webhook(URL)
    asyncio.run(main())


def test_a_forgotten_dispatcher_whose_callback_is_a_bound_method_leaves_no_thread(receiver):
    class Shop:
        def __init__(self):
            self.hooks = Dispatcher(MemoryStorage(), transport=receiver, on_delivery=self.note)

        def note(self, row):
            told.append(row)

    before, told, shop = set(threading.enumerate()), [], Shop()
    shop.hooks.create_webhook(URL)
    shop.hooks.send("a", 1)
    until(lambda: told)
    del shop
    until(lambda: gc.collect() >= 0 and set(threading.enumerate()) <= before, timeout=5)
