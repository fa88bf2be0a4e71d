"""What a `Dispatcher` promises, from end to end on the backend."""

import contextlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hookpost import ConflictError, Dispatcher, NewEvent, Webhook
from hookpost.storage import Storage
from hookpost.testing import FakeClock, FakeReceiver
from hookpost.testing._contract.samples import ODD_TEXT
from hookpost.testing._contract.tools import raises

_URL = "https://example.com/in"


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


class PromiseChecks:
    def test_records_come_back_as_they_went_in(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            webhook = rig.webhook(
                tenant=ODD_TEXT, description=ODD_TEXT, metadata={"a": "\0"}, rate_limit=1 / 3
            )
            data = {"text": ODD_TEXT + "\0", "big": 2**70, "none": None}
            event = rig.hooks.publish(
                "a", data, tenant=ODD_TEXT, summary=ODD_TEXT, dedupe_key=ODD_TEXT
            )
            assert rig.hooks.get_webhook(webhook.id) == webhook
            assert rig.hooks.get_event(event.id) == event
            assert rig.drain() == 1
            assert next(rig.hooks.deliveries()).request_body["data"] == data

    def test_a_transaction_that_raises_leaves_nothing(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.hooks.publish("a", 1, dedupe_key="key")
            batch = [NewEvent("a", 2), NewEvent("a", 3, dedupe_key="key")]
            assert raises(ConflictError, lambda: rig.hooks.publish_many(batch))
            assert [event.data for event in rig.hooks.events()] == [1]
            assert rig.drain() == 1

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

    def test_pruning_spares_events_with_work(self, storage: Storage) -> None:
        with _rig(storage) as rig:
            rig.webhook()
            rig.receiver.respond(200, 500)
            rig.hooks.send("a", "done", dedupe_key="key")
            rig.hooks.send("a", "scheduled")
            assert rig.hooks.prune(before=rig.clock.advance(1)) == 1
            assert rig.log() == [(1, "failed")]
            assert [event.data for event in rig.hooks.events()] == ["scheduled"]
            assert rig.hooks.publish("a", "again", dedupe_key="key").data == "again"
