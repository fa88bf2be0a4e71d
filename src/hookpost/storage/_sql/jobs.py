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
        some = f"SELECT id FROM hookpost_jobs WHERE state = {source} AND webhook_id = ? LIMIT ?"
        moved = self.run(
            f"UPDATE hookpost_jobs SET state = {target} WHERE id {self.among(some)} RETURNING 1",
            [webhook_id, limit],
        )
        return len(moved)

    def delete_jobs(self, ids: Collection[str]) -> None:
        self.for_keys(f"DELETE FROM hookpost_jobs WHERE id {self.among()}", zip(ids))

    def drop_tentative(self, webhook_id: str, due_by: int, limit: int) -> int:
        some = (
            f"SELECT id FROM hookpost_jobs WHERE state = {JobState.TENTATIVE} "
            "AND webhook_id = ? AND +due_at <= ? LIMIT ?"
        )
        dropped = self.run(
            f"DELETE FROM hookpost_jobs WHERE id {self.among(some)} RETURNING 1",
            [webhook_id, due_by, limit],
        )
        return len(dropped)

    def finish_jobs(self, ids: Collection[str]) -> set[str]:
        sql = (
            f"DELETE FROM hookpost_jobs WHERE +state = {JobState.RUNNING} "
            f"AND id {self.among()} RETURNING id"
        )
        return {id for (id,) in self.for_keys(sql, zip(ids))}

    def _jobs(self, condition: str, keys: Iterable[Sequence[str]]) -> list[JobRow]:
        rest = f"FROM {self.keyed_rows('hookpost_jobs', condition)}"
        return list(starmap(JobRow, self.for_keys(rest, keys, names=JOB)))

    def jobs(self, ids: Collection[str]) -> list[JobRow]:
        return self._jobs("id = column1", zip(set(ids)))

    def jobs_of(self, pairs: Collection[Pair]) -> list[JobRow]:
        return self._jobs("event_id = column1 AND webhook_id = column2", pairs)

    def jobs_of_events(self, event_ids: Collection[str]) -> list[JobRow]:
        return self._jobs("event_id = column1", zip(set(event_ids)))

    def line_heads(self, lines: Collection[Line]) -> list[JobRow]:
        return self._jobs(
            "id = (SELECT id FROM hookpost_jobs "
            "WHERE webhook_id = column1 AND order_key = column2 ORDER BY seq LIMIT 1)",
            set(lines),
        )

    def park(self, line: Line, seq: int, limit: int) -> None:
        some = (
            "SELECT id FROM hookpost_jobs WHERE webhook_id = ? AND order_key = ? AND seq >= ? "
            "ORDER BY seq LIMIT ?"
        )
        self.run(
            f"UPDATE hookpost_jobs SET state = {JobState.PARKED} "
            f"WHERE +state IN ({JobState.READY}, {JobState.HELD}) AND id {self.among(some)}",
            [*line, seq, limit],
        )
