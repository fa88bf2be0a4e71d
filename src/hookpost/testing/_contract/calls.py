"""Calls that callbacks are owed, receipts, and notes."""

from msgspec.structs import replace

from hookpost.storage import CallRow, ReceiptRow, Storage, Transaction
from hookpost.testing._contract.samples import NOW, ODD_TEXT, A, B, C, call, filled, ids_of, stocked
from hookpost.testing._contract.tools import read_and_write


def _stored(read: Transaction) -> list[CallRow]:
    return sorted(read.due_calls("on_alert", 2 * NOW, 2 * NOW, 99), key=lambda row: row.id)


class CallChecks:
    def test_a_call_keeps_every_field(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.add_calls(calls := [filled(call(1, event_id=B), but=("event_id",)), call(2)])
        write.add_calls([])
        assert _stored(read) == calls

    def test_due_calls_come_by_time_and_id_and_then_those_past_the_horizon(
        self, storage: Storage
    ) -> None:
        read, write = stocked(storage)
        due = [call(3), call(4), call(2, due_at=NOW), call(1, due_at=NOW + 10)]
        others = [call(5, due_at=NOW + 1), call(6, due_at=NOW + 9), call(7, callback="on_delivery")]
        write.add_calls(others + due[::-1])
        for limit in (1, 3, 4, 9):
            assert read.due_calls("on_alert", NOW, NOW + 9, limit) == due[:limit]

    def test_postponing_sets_the_time_and_adds_to_the_tries(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.add_calls([call(1, tries=2), call(2, tries=2), call(3)])
        write.postpone_calls(ids_of(1, 9), NOW, 1)
        write.postpone_calls([B], NOW + 1, 0)
        write.postpone_calls([], NOW + 2, 1)
        postponed = [call(1, tries=3, due_at=NOW), call(2, tries=2, due_at=NOW + 1)]
        assert _stored(read) == [*postponed, call(3)]

    def test_calls_are_deleted_by_id_by_event_and_by_tenant(self, storage: Storage) -> None:
        read, write = stocked(storage)
        calls = [call(1), call(2, event_id=A), call(3, event_id=A), call(4, tenant="")]
        calls += [call(5, event_id=C), call(6)]
        write.add_calls(calls)
        write.delete_calls([])
        write.delete_calls(ids_of(1, 9))
        assert _stored(read) == calls[1:]
        write.delete_calls_of_events([])
        write.delete_calls_of_events([A, B])
        assert _stored(read) == calls[3:]
        write.delete_calls_of_tenant("")
        assert _stored(read) == calls[4:]

    def test_a_receipt_stands_until_it_has_expired(self, storage: Storage) -> None:
        _, write = read_and_write(storage)
        first, other, later = ReceiptRow(A, NOW), ReceiptRow(B, NOW), ReceiptRow(A, NOW + 9)
        assert write.receipt(first, 0) == first
        assert write.receipt(other, 0) == other
        assert write.receipt(later, 0) == first
        write.save_receipt(finished := replace(first, result=ODD_TEXT, finished=1))
        assert write.receipt(later, NOW) == finished
        assert write.receipt(ReceiptRow(B, NOW + 9), NOW) == other
        assert write.receipt(later, NOW + 1) == later

    def test_a_note_holds_its_last_value(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        for name, value in (("a", "1"), ("A", ""), ("a", ODD_TEXT)):
            write.set_note(name, value)
        assert [read.note(name) for name in ("a", "A", "b")] == [ODD_TEXT, "", None]
