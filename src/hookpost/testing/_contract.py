"""The suite that every storage backend passes."""

import contextlib
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hookpost import Dispatcher
from hookpost._values import ids
from hookpost.errors import ConflictError
from hookpost.records import NewEvent, Webhook
from hookpost.storage import Span, Storage
from hookpost.testing._clock import FakeClock
from hookpost.testing._receiver import FakeReceiver

_URL = "https://example.com/in"
_TEXT = "ü🙂 'quoted' \"too\" %s ? $1 {} \\ hookpost_jobs"


class _Rig:
    def __init__(self, storage: Storage) -> None:
        self.clock, self.receiver = FakeClock(), FakeReceiver()
        self.hooks = Dispatcher(storage, clock=self.clock, transport=self.receiver)

    def webhook(self, **options: Any) -> Webhook:
        return self.hooks.create_webhook(_URL, **options)[0]

    def drain(self) -> int:
        return self.hooks.drain(timeout=30)

    def log(self, **filters: Any) -> list[tuple[int, str]]:
        return [(row.attempt, row.status.value) for row in self.hooks.deliveries(**filters)][::-1]


@contextlib.contextmanager
def _rig(storage: Storage) -> Iterator[_Rig]:
    rig = _Rig(storage)
    with contextlib.closing(rig.hooks):
        yield rig


def _raises(kind: type[Exception], call: Callable[[], object]) -> bool:
    try:
        call()
    except kind:
        return True
    return False


class StorageContract:
    """Subclass it as `Test…`, and give pytest a `storage` fixture that is new and empty.

    Without pytest, call each `test_…` method with a new, empty storage.
    """

    def test_records_come_back_as_they_went_in(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            webhook = rig.webhook(
                tenant=_TEXT, description=_TEXT, metadata={"a": "\0"}, rate_limit=1 / 3
            )
            data = {"text": _TEXT + "\0", "big": 2**70, "none": None}
            event = rig.hooks.publish("a", data, tenant=_TEXT, summary=_TEXT, dedupe_key=_TEXT)
            assert rig.hooks.get_webhook(webhook.id) == webhook
            assert rig.hooks.get_event(event.id) == event
            assert rig.drain() == 1
            assert next(rig.hooks.deliveries()).request_body["data"] == data

    def test_a_transaction_that_raises_leaves_nothing(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.hooks.publish("a", 1, dedupe_key="key")
            batch = [NewEvent("a", 2), NewEvent("a", 3, dedupe_key="key")]
            assert _raises(ConflictError, lambda: rig.hooks.publish_many(batch))
            assert [event.data for event in rig.hooks.events()] == [1]
            assert rig.drain() == 1

    def test_a_webhook_id_is_used_once(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            webhook = rig.webhook()
            assert _raises(ConflictError, lambda: rig.webhook(id=webhook.id, tenant="other"))
            assert list(rig.hooks.webhooks()) == [webhook]

    def test_events_reach_the_subscribers_of_their_tenant(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            twice = rig.webhook(events=["a.*", "a.b"])
            changed = rig.webhook(events="a.b")
            rig.hooks.update_webhook(changed.id, events="c")
            rig.webhook(tenant="other")
            assert [row.webhook_id for row in rig.hooks.send("a.b", 1)] == [twice.id]
            assert [row.webhook_id for row in rig.hooks.send("c", 1)] == [changed.id]

    def test_racing_publishers_share_one_event_for_a_key(self, storage: Storage) -> None:
        with _rig(storage) as rig, ThreadPoolExecutor(4) as pool:
            rig.webhook()
            events = pool.map(lambda n: rig.hooks.publish("a", 1, dedupe_key=n // 4), range(40))
            assert len({event.id for event in events}) == 10
            assert rig.hooks.publish("a", 2, dedupe_key=0, tenant="other").data == 2
            assert rig.drain() == 10

    def test_racing_workers_send_each_attempt_once(self, storage: Storage) -> None:
        with _rig(storage) as one, _rig(storage) as other, ThreadPoolExecutor(2) as pool:
            for _ in range(3):
                one.webhook()
            one.hooks.publish_many(NewEvent("a", n) for n in range(200))
            assert sum(pool.map(_Rig.drain, [one, other])) == 600
            assert one.log() == [(1, "success")] * 600

    def test_a_retry_waits_for_its_time(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.receiver.respond(500, 200)
            [failed] = rig.hooks.send("a", 1)
            assert failed.next_retry_at is not None
            assert (rig.drain(), rig.log()) == (0, [(1, "failed")])
            rig.clock.advance(failed.next_retry_at - rig.clock())
            assert (rig.drain(), rig.log()) == (1, [(1, "failed"), (2, "success")])
            assert rig.hooks.get_delivery(failed.id).next_retry_at is None

    def test_a_replay_goes_first_and_its_success_ends_the_retry(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook(rate_limit=1)
            rig.receiver.respond(500, 200)
            [failed] = rig.hooks.send("a", 1)
            rig.hooks.publish("b", 2)
            replay = rig.hooks.replay(failed.id)
            rig.clock.advance(1)
            assert rig.drain() == 1
            assert rig.hooks.get_delivery(replay.id).status == "success"
            assert rig.hooks.stats().backlog == 1

    def test_a_line_goes_in_order_through_a_failure(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.receiver.respond(500, 200)
            rig.hooks.publish_many(NewEvent("a", n, order_key="key") for n in range(8))
            assert rig.drain() == 1
            rig.clock.advance(10)
            assert rig.drain() == 8
            sent = [json.loads(request.content)["data"] for request in rig.receiver.requests]
            assert sent == [0, *range(8)]

    def test_disabling_cancels_work_and_recover_brings_it_back(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            webhook = rig.webhook()
            rig.hooks.send("a", 0)
            rig.hooks.update_webhook(webhook.id, state="paused")
            rig.hooks.publish("a", 1)
            assert rig.drain() == 0
            rig.hooks.update_webhook(webhook.id, state="disabled")
            rig.hooks.publish("a", 2)
            assert rig.log() == [(1, "success"), (1, "failed")]
            rig.hooks.update_webhook(webhook.id, state="active")
            assert rig.hooks.recover(webhook.id, since=webhook.created_at) == 2
            assert rig.drain() == 2

    def test_listings_filter_and_page_newest_first(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            first, second = rig.webhook(tenant="t"), rig.webhook(tenant="t")
            rig.hooks.delete_webhook(rig.webhook().id)
            old = rig.hooks.publish_many(NewEvent("a", n, tenant="t") for n in range(120))
            rig.receiver.respond(500, 200)
            rig.drain()
            later = rig.clock.advance(1)
            new = rig.hooks.publish("b", 0, tenant="t")
            assert [w.id for w in rig.hooks.webhooks()] == [second.id, first.id]
            assert list(rig.hooks.events(tenant="t")) == [new, *old[::-1]]
            assert list(rig.hooks.events(type="a", limit=2, before=old[5].id)) == old[4:2:-1]
            rows = list(rig.hooks.for_tenant("t").deliveries(first.id))
            assert [row.system_event_id for row in rows] == [e.id for e in [new, *old[::-1]]]
            assert list(rig.hooks.deliveries(first.id, limit=3, before=rows[0].id)) == rows[1:4]
            assert rig.log(status="failed") == [(1, "failed")]
            assert rig.log(created_at_gte=later) == rig.log(event_id=new.id) == [(1, "pending")] * 2
            assert rig.log(attempt_gte=2) == []
            assert list(rig.hooks.for_tenant(None).deliveries()) == []

    def test_pruning_spares_events_with_work(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.receiver.respond(200, 500)
            rig.hooks.send("a", "done", dedupe_key="key")
            rig.hooks.send("a", "scheduled")
            assert rig.hooks.prune(before=rig.clock.advance(1)) == 1
            assert rig.log() == [(1, "failed")]
            assert len(storage.read(lambda tx: tx.event_sizes(Span(ids.FIRST, ids.LAST, 9)))) == 1
            assert rig.hooks.publish("a", "again", dedupe_key="key").data == "again"

    def test_data_outlives_scrub_and_close(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            webhook = rig.webhook()
            rig.hooks.publish("a", 1)
            storage.scrub(thorough=True)
        with _rig(storage) as rig:
            assert list(rig.hooks.webhooks()) == [webhook]
            assert rig.drain() == 1
