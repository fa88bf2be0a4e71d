"""Finished attempts, and their counts by the hour."""

from collections.abc import Collection, Sequence
from itertools import starmap

from hookpost.storage._protocol import Lock
from hookpost.storage._rows import ActivityRow, LogRow, Pair
from hookpost.storage._sql.base import Sql, Where, columns


class Log(Sql):
    def add_log(self, rows: Sequence[LogRow]) -> None:
        self.insert("hookpost_log", rows)

    def log(self, ids: Collection[str]) -> list[LogRow]:
        return self.by_id(LogRow, "hookpost_log", ids, Lock.NONE)

    def log_of(self, pairs: Collection[Pair]) -> list[LogRow]:
        short = columns(LogRow, response_headers="NULL", response_body="NULL")
        rows = self.keyed_rows("hookpost_log", "event_id = column1 AND webhook_id = column2")
        rest = f"FROM (SELECT {short} FROM {rows}) shortened"
        return list(starmap(LogRow, self.for_keys(rest, pairs, names=columns(LogRow))))

    def set_next_retry(
        self, ids: Collection[str], at: int | None, now: int, *, cut_short: bool = False
    ) -> None:
        sql = (
            "UPDATE hookpost_log SET next_retry_at = ?, updated_at = ?, cut_short = ? "
            f"WHERE id {self.among()}"
        )
        self.for_keys(sql, zip(ids), at, now, int(cut_short))

    def add_activity(self, rows: Sequence[ActivityRow]) -> None:
        self.insert(
            "hookpost_activity",
            rows,
            "ON CONFLICT (webhook_id, hour) DO UPDATE SET "
            "successes = hookpost_activity.successes + excluded.successes, "
            "failures = hookpost_activity.failures + excluded.failures",
        )

    def activity(self, webhook_id: str, since: int) -> list[ActivityRow]:
        rows = self.run(
            f"SELECT {columns(ActivityRow)} FROM hookpost_activity "
            "WHERE webhook_id = ? AND hour >= ? ORDER BY hour",
            [webhook_id, since],
        )
        return list(starmap(ActivityRow, rows))

    def delete_activity(self, webhook_id: str | None, before: int, limit: int) -> int:
        where = Where()
        where.given("webhook_id = ?", webhook_id)
        where.add("hour < ?", before)
        deleted = self.run(
            "DELETE FROM hookpost_activity WHERE (webhook_id, hour) IN (SELECT webhook_id, hour "
            f"FROM hookpost_activity WHERE {where} LIMIT {limit:d}) RETURNING 1",
            where.params,
        )
        return len(deleted)
