"""Two transactions at once. A backend that makes the second wait for the first passes too."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from hookpost.storage import Batch, BorrowedStorage, Lock, ReceiptRow, Storage, Transaction
from hookpost.testing._contract.samples import NOW, A, B, call, event, job, stocked, webhook
from hookpost.testing._contract.tools import read_and_write

T = TypeVar("T")

# A slow machine can only hide a fault behind the short wait. It cannot make one up.
_SHORT_WAIT = 0.1
_LONG_WAIT = 5

Pause = Callable[[], object]


class _Overlap(NamedTuple, Generic[T]):
    result: T
    """That of the second transaction."""
    ended_meanwhile: bool


def _overlap(
    storage: Storage, first: Callable[[Pause], object], second: Callable[[], T], seconds: float
) -> _Overlap[T]:
    """When `first` pauses, start `second` on another thread, and give it so long to end."""
    if isinstance(storage, BorrowedStorage):
        # It has one connection, and so one transaction at a time.
        first(lambda: None)
        return _Overlap(second(), False)
    started: list[Future[T]] = []
    ended: set[Future[T]] = set()
    with ThreadPoolExecutor(1) as pool:

        def pause() -> None:
            if not started:
                started.append(pool.submit(second))
                ended.update(wait(started, seconds).done)

        first(pause)
    return _Overlap(started[0].result(), bool(ended))


def _twice_at_once(storage: Storage, work: Callable[[Transaction, Pause], T]) -> T:
    """Run the work twice, the second time while the first pauses, and return the second result."""
    return _overlap(
        storage,
        lambda pause: storage.write(lambda tx: work(tx, pause)),
        lambda: storage.write(lambda tx: work(tx, lambda: None)),
        _SHORT_WAIT,
    ).result


def _while_holding(
    storage: Storage,
    hold: Callable[[Transaction], object],
    second: Callable[[Transaction], T],
    seconds: float,
) -> _Overlap[T]:
    return _overlap(
        storage,
        lambda pause: storage.write(lambda tx: (hold(tx), pause())),
        lambda: storage.write(second),
        seconds,
    )


class LockChecks:
    def test_a_read_sees_one_snapshot(self, storage: Storage) -> None:
        _, write = stocked(storage)

        def look_twice(tx: Transaction, pause: Pause) -> None:
            assert tx.jobs([A]) == []
            pause()
            assert tx.jobs([A]) == []

        _overlap(
            storage,
            lambda pause: storage.read(lambda tx: look_twice(tx, pause)),
            lambda: write.save_jobs([job(1)]),
            _SHORT_WAIT,
        )

    def test_nobody_sees_a_write_before_it_commits(self, storage: Storage) -> None:
        read, _ = read_and_write(storage)

        def write_twice(tx: Transaction, pause: Pause) -> None:
            tx.set_note("name", "half done")
            pause()
            tx.set_note("name", "done")

        seen = _overlap(
            storage,
            lambda pause: storage.write(lambda tx: write_twice(tx, pause)),
            lambda: read.note("name"),
            _SHORT_WAIT,
        )
        assert seen.result in (None, "done")

    def test_a_locked_webhook_is_changed_by_one_at_a_time(self, storage: Storage) -> None:
        def count_a_failure(tx: Transaction, pause: Pause) -> None:
            [row] = tx.webhooks([A], Lock.WAIT)
            pause()
            tx.save_webhooks([replace(row, failures=row.failures + 1)])

        read, _ = stocked(storage)
        _twice_at_once(storage, count_a_failure)
        assert read.webhooks([A]) == [webhook(1, failures=2)]

    def test_a_locked_event_is_changed_by_one_at_a_time(self, storage: Storage) -> None:
        def cancel(tx: Transaction, pause: Pause) -> int | None:
            [row] = tx.events([A], content=False, lock=Lock.WAIT)
            pause()
            tx.cancel_events([A], NOW)
            return row.cancelled_at

        stocked(storage)
        assert _twice_at_once(storage, cancel) == NOW

    def test_a_count_of_webhooks_holds_until_its_transaction_ends(self, storage: Storage) -> None:
        def add_the_next(tx: Transaction, pause: Pause) -> int:
            count = tx.count_webhooks("t")
            pause()
            tx.add_webhook(webhook(count))
            return count

        assert _twice_at_once(storage, add_the_next) == 1

    def test_a_receipt_is_held_by_one_at_a_time(self, storage: Storage) -> None:
        def finish(tx: Transaction, pause: Pause) -> int:
            row = tx.receipt(ReceiptRow(A, NOW), 0)
            pause()
            tx.save_receipt(replace(row, finished=1))
            return row.finished

        storage.write(lambda tx: tx.receipt(ReceiptRow(A, NOW), 0))
        assert _twice_at_once(storage, finish) == 1

    def test_a_key_that_another_is_adding_is_taken(self, storage: Storage) -> None:
        added = _while_holding(
            storage,
            lambda tx: tx.add_events(Batch([event(1, dedupe_key="k")])),
            lambda tx: tx.add_events(Batch([event(2, dedupe_key="k"), event(3)])),
            _SHORT_WAIT,
        )
        assert added.result == {event(3).id}

    def test_skipping_leaves_out_locked_rows_and_does_not_wait(self, storage: Storage) -> None:
        def hold(tx: Transaction) -> None:
            assert tx.webhooks([A], Lock.SKIP)
            assert tx.events([A], content=False, lock=Lock.SKIP)
            assert tx.due_calls("on_alert", NOW, NOW, 1, Lock.SKIP)

        def take_the_rest(tx: Transaction) -> list[list[str]]:
            return [
                sorted(row.id for row in tx.webhooks([A, B], Lock.SKIP)),
                sorted(row.id for row in tx.events([A, B], content=False, lock=Lock.SKIP)),
                sorted(row.id for row in tx.due_calls("on_alert", NOW, NOW, 9, Lock.SKIP)),
            ]

        _, write = stocked(storage)
        write.add_calls([call(1), call(2)])
        assert storage.write(take_the_rest) == [[A, B]] * 3
        unrelated = _while_holding(storage, hold, lambda tx: tx.set_note("a", "b"), _SHORT_WAIT)
        if unrelated.ended_meanwhile:
            assert _while_holding(storage, hold, take_the_rest, _LONG_WAIT) == ([[B]] * 3, True)
