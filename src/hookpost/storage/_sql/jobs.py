"""Jobs, as the queue changes them."""

from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import starmap

from hookpost.storage._rows import JobRow, JobState, Line, Pair
from hookpost.storage._sql.base import Sql, columns, replacing

JOB = columns(JobRow)
FIRM_STATES = (
    *(JobState.READY, JobState.RUNNING, JobState.WAITING),
    *(JobState.PARKED, JobState.HELD, JobState.SCHEDULED),
)
"""Every state but tentative. Only these are counted and listed."""
_REPLACING = replacing(
    JobRow,
    but=("tenant", "webhook_id", "event_id", "size", "lane", "order_key", "seq", "replay_of"),
)


class Jobs(Sql):
    @abstractmethod
    def next_jobs(self, state: int, counts: Mapping[str, int]) -> list[JobRow]: ...

    def save_jobs(self, rows: Sequence[JobRow]) -> None:
        self.insert("hookpost_jobs", rows, _REPLACING)

    def move_jobs(self, webhook_id: str, source: int, target: int, limit: int) -> int:
        moved = self.run(
            f"UPDATE hookpost_jobs SET state = {target} WHERE id IN (SELECT id FROM hookpost_jobs "
            f"WHERE state = {source} AND webhook_id = ? LIMIT ?) RETURNING 1",
            [webhook_id, limit],
        )
        return len(moved)

    def delete_jobs(self, ids: Collection[str]) -> None:
        self.for_each("DELETE FROM hookpost_jobs WHERE id IN (VALUES {})", zip(ids))

    def drop_tentative(self, webhook_id: str, due_by: int, limit: int) -> int:
        dropped = self.run(
            "DELETE FROM hookpost_jobs WHERE id IN (SELECT id FROM hookpost_jobs WHERE "
            f"state = {JobState.TENTATIVE} AND webhook_id = ? AND +due_at <= ? LIMIT ?) "
            "RETURNING 1",
            [webhook_id, due_by, limit],
        )
        return len(dropped)

    def finish_jobs(self, ids: Collection[str]) -> set[str]:
        sql = (
            f"DELETE FROM hookpost_jobs WHERE +state = {JobState.RUNNING} "
            "AND id IN (VALUES {}) RETURNING id"
        )
        return {id for (id,) in self.for_each(sql, zip(ids))}

    def _jobs(self, rest: str, keys: Iterable[Sequence[str]]) -> list[JobRow]:
        return list(starmap(JobRow, self.for_each(rest, keys, names=JOB)))

    def jobs(self, ids: Collection[str]) -> list[JobRow]:
        return self._jobs("FROM hookpost_jobs WHERE id IN (VALUES {})", zip(ids))

    def jobs_of(self, pairs: Collection[Pair]) -> list[JobRow]:
        return self._jobs(
            "FROM (VALUES {}) v CROSS JOIN hookpost_jobs "
            "WHERE event_id = column1 AND webhook_id = column2",
            pairs,
        )

    def jobs_of_events(self, event_ids: Collection[str]) -> list[JobRow]:
        return self._jobs("FROM hookpost_jobs WHERE event_id IN (VALUES {})", zip(event_ids))

    def line_heads(self, lines: Collection[Line]) -> list[JobRow]:
        return self._jobs(
            "FROM hookpost_jobs WHERE id IN (SELECT (SELECT id FROM hookpost_jobs WHERE "
            "webhook_id = column1 AND order_key = column2 ORDER BY seq LIMIT 1) "
            "FROM (VALUES {}) v)",
            lines,
        )

    def park(self, line: Line, seq: int, limit: int) -> None:
        self.run(
            f"UPDATE hookpost_jobs SET state = {JobState.PARKED} "
            f"WHERE +state IN ({JobState.READY}, {JobState.HELD}) AND id IN (SELECT id FROM "
            "hookpost_jobs WHERE webhook_id = ? AND order_key = ? AND seq >= ? "
            "ORDER BY seq LIMIT ?)",
            [*line, seq, limit],
        )
