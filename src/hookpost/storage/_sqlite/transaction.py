"""SQLite's own SQL, and one transaction on a `sqlite3` connection."""

import sqlite3
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import starmap
from typing import Any, TypeVar

import msgspec

from hookpost.errors import StorageError
from hookpost.storage._dialects import SQLITE
from hookpost.storage._protocol import Run
from hookpost.storage._rows import JobRow, TagRow
from hookpost.storage._sql import SqlTransaction
from hookpost.storage._sql.jobs import JOB

T = TypeVar("T")

_OLDEST = (3, 35)


class SQLiteTransaction(SqlTransaction):
    dialect = SQLITE

    def select(self, names: str, rest: str, params: Sequence[Any]) -> list[Any]:
        # sqlite3 gives up the GIL for each row, and waits to get it back. This makes one row.
        sql = f"SELECT json_group_array(json_array({names})) FROM (SELECT {names} {rest})"
        rows: list[Any] = msgspec.json.decode(self.run(sql, params)[0][0])
        return rows

    def next_jobs(self, state: int, counts: Mapping[str, int]) -> list[JobRow]:
        # A limit cannot vary within a statement, but few limits differ.
        by_count: dict[int, list[str]] = {}
        for webhook_id, count in counts.items():
            by_count.setdefault(count, []).append(webhook_id)
        rest = (
            "FROM (SELECT value FROM json_each(?)) CROSS JOIN hookpost_jobs WHERE id IN (SELECT id "
            f"FROM hookpost_jobs WHERE state = {state} AND webhook_id = value "
            "ORDER BY lane, id LIMIT ?)"
        )
        rows = []
        for count, ids in by_count.items():
            rows += self.select(JOB, rest, [msgspec.json.encode(ids).decode(), count])
        return list(starmap(JobRow, rows))

    def delete_events(self, ids: Collection[str], tags: Sequence[TagRow]) -> int:
        before = self.last_seq()
        count = super().delete_events(ids, tags)
        # SQLite gives out the highest numbers again once they are free.
        if (last := self.last_seq()) < before:
            self.lower_after_seq(last)
        return count


def connect(target: str, timeout: float) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old; 3.35 or later is needed")
    return sqlite3.connect(
        target,
        timeout=timeout,
        isolation_level=None,
        check_same_thread=False,
        cached_statements=512,
    )


def runner(connection: sqlite3.Connection) -> Run:
    return lambda sql, params: connection.execute(sql, params).fetchall()


def transact(
    connection: sqlite3.Connection,
    work: Callable[[SQLiteTransaction], T],
    begin: Callable[[], object] | None = None,
) -> T:
    try:
        if begin is None:
            connection.execute("BEGIN")
        else:
            begin()
        result = work(SQLiteTransaction(runner(connection)))
        connection.commit()
    except BaseException:
        connection.rollback()
        raise
    return result
