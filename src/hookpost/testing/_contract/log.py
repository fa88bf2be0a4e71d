"""Finished attempts, and their counts by the hour."""

from msgspec.structs import replace

from hookpost._values.times import HOUR
from hookpost.storage import ActivityRow, Storage
from hookpost.testing._contract.samples import NOW, A, B, C, filled, ids_of, logged, stocked
from hookpost.testing._contract.tools import bag, unordered

_FIRST, _SECOND, _THIRD = (NOW // HOUR * HOUR + HOUR * n for n in range(3))


class LogChecks:
    def test_a_log_row_keeps_every_field(self, storage: Storage) -> None:
        read, write = stocked(storage)
        full = filled(logged(1, webhook_id=B, event_id=C, attempt=3, status="success"))
        write.add_log([full, logged(2), logged(3)])
        write.add_log([])
        assert unordered(read.log(ids_of(1, 2, 9))) == bag(full, logged(2))
        assert read.log([]) == []

    def test_log_rows_are_found_by_event_and_webhook(self, storage: Storage) -> None:
        read, write = stocked(storage)
        wanted = [
            filled(logged(1, event_id=A, webhook_id=B), but=("response_headers", "response_body")),
            logged(2, event_id=A, webhook_id=B, attempt=2, status="success"),
            logged(3, event_id=B, webhook_id=C),
        ]
        write.add_log([*wanted, logged(4, webhook_id=C), logged(5, event_id=B, webhook_id=B)])
        assert unordered(read.log_of([(A, B), (B, C), (C, A)])) == bag(*wanted)
        assert read.log_of([]) == []

    def test_the_next_retry_is_set_and_cleared_on_those_rows(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.add_log(rows := [filled(logged(1)), logged(2, next_retry_at=5), logged(3)])
        write.set_next_retry([A], NOW + 9, NOW + 1)
        write.set_next_retry(ids_of(2, 9), None, NOW + 2, cut_short=True)
        write.set_next_retry([], None, NOW + 3)
        assert unordered(read.log([A, B, C])) == bag(
            replace(rows[0], next_retry_at=NOW + 9, updated_at=NOW + 1, cut_short=0),
            logged(2, updated_at=NOW + 2, cut_short=1),
            logged(3),
        )

    def test_activity_adds_up_by_webhook_and_hour(self, storage: Storage) -> None:
        read, write = stocked(storage)
        first, third = ActivityRow(A, _FIRST, 1, 0), ActivityRow(A, _THIRD, 0, 1)
        write.add_activity([third, ActivityRow(A, _SECOND, 1, 2), ActivityRow(B, _SECOND, 7, 7)])
        write.add_activity([ActivityRow(A, _SECOND, 10, 20), first])
        write.add_activity([])
        second = ActivityRow(A, _SECOND, 11, 22)
        assert read.activity(A, 0) == [first, second, third]
        assert read.activity(A, _SECOND) == [second, third]

    def test_earlier_activity_is_deleted_so_much_at_a_time(self, storage: Storage) -> None:
        read, write = stocked(storage)
        hours = (_FIRST, _SECOND, _THIRD)
        write.add_activity([ActivityRow(id, hour, 1, 1) for id in (A, B, C) for hour in hours])
        assert write.delete_activity(A, _THIRD, 9) == 2
        assert [len(read.activity(id, 0)) for id in (A, B, C)] == [1, 3, 3]
        assert [write.delete_activity(None, _THIRD, 3) for _ in range(3)] == [3, 1, 0]
        for id in (A, B, C):
            assert read.activity(id, 0) == [ActivityRow(id, _THIRD, 1, 1)]
