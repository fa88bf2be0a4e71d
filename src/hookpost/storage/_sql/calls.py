"""The small tables: calls that callbacks are owed, receipts, and notes."""

from collections.abc import Collection, Sequence
from itertools import starmap
from typing import Any

from hookpost.storage._protocol import Lock
from hookpost.storage._rows import CallRow, ReceiptRow
from hookpost.storage._sql.base import Sql, columns, replacing


class Calls(Sql):
    def add_calls(self, rows: Sequence[CallRow]) -> None:
        self.insert("hookpost_calls", rows)

    def due_calls(
        self, callback: str, now: int, horizon: int, limit: int, lock: Lock = Lock.NONE
    ) -> list[CallRow]:
        locking = self.dialect.skip_locked if lock is Lock.SKIP else ""
        found: list[Any] = []
        for condition, time in (("due_at <= ?", now), ("due_at > ?", horizon)):
            rest = (
                f"FROM hookpost_calls WHERE callback = ? AND {condition} "
                f"ORDER BY due_at, {self.dialect.sorted_id} LIMIT ? {locking}"
            )
            found += self.select(columns(CallRow), rest, [callback, time, limit - len(found)])
        return list(starmap(CallRow, found))

    def postpone_calls(self, ids: Collection[str], due_at: int, more_tries: int) -> None:
        sql = f"UPDATE hookpost_calls SET due_at = ?, tries = tries + ? WHERE id {self.among()}"
        self.for_keys(sql, zip(ids), due_at, more_tries)

    def delete_calls(self, ids: Collection[str]) -> None:
        self.for_keys(f"DELETE FROM hookpost_calls WHERE id {self.among()}", zip(ids))

    def delete_calls_of_events(self, event_ids: Collection[str]) -> None:
        self.for_keys(f"DELETE FROM hookpost_calls WHERE event_id {self.among()}", zip(event_ids))

    def delete_calls_of_tenant(self, tenant: str) -> None:
        self.run("DELETE FROM hookpost_calls WHERE tenant = ?", [tenant])

    def receipt(self, new: ReceiptRow, expired: int) -> ReceiptRow:
        self.run("DELETE FROM hookpost_receipts WHERE created_at < ?", [expired])
        self.insert("hookpost_receipts", [new], "ON CONFLICT DO NOTHING")
        [stored] = self.by_id(ReceiptRow, "hookpost_receipts", [new.id], Lock.WAIT)
        return stored

    def save_receipt(self, row: ReceiptRow) -> None:
        self.insert("hookpost_receipts", [row], replacing(ReceiptRow))

    def note(self, name: str) -> str | None:
        for (value,) in self.run("SELECT value FROM hookpost_notes WHERE name = ?", [name]):
            return str(value)
        return None

    def set_note(self, name: str, value: str) -> None:
        self.run(
            "INSERT INTO hookpost_notes (name, value) VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            [name, value],
        )
