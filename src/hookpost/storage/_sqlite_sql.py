"""SQLite's own SQL, and one transaction on a `sqlite3` connection."""

import json
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any, TypeVar

from hookpost.errors import StorageError
from hookpost.storage._protocol import Transaction
from hookpost.storage._rows import JobRow, JobState
from hookpost.storage._schema import Types
from hookpost.storage._sql import JOB, SqlTransaction

T = TypeVar("T")

_OLDEST = (3, 35)


class SQLiteTransaction(SqlTransaction):
    types = Types(
        key="TEXT",
        blob="BLOB",
        serial="INTEGER PRIMARY KEY",
        sorted_id="id",
        clustered="WITHOUT ROWID",
        churning="",
        by_due_at="INDEXED BY hookpost_jobs_due",
    )

    def select(self, columns: str, rest: str, params: Sequence[Any]) -> list[Any]:
        # sqlite3 gives up the GIL for each row, and waits to get it back. This makes one row.
        sql = f"SELECT json_group_array(json_array({columns})) FROM (SELECT {columns} {rest})"
        rows: list[Any] = json.loads(self.run(sql, params)[0][0])
        return rows

    def next_jobs(self, state: JobState, counts: Mapping[str, int]) -> list[JobRow]:
        # A limit cannot vary within a statement, but few limits differ.
        by_count: dict[int, list[str]] = {}
        for webhook_id, count in counts.items():
            by_count.setdefault(count, []).append(webhook_id)
        rest = (
            "FROM (SELECT value FROM json_each(?)) CROSS JOIN hookpost_jobs WHERE id IN (SELECT id "
            f"FROM hookpost_jobs WHERE state = {state} AND webhook_id = value "
            "ORDER BY lane, id LIMIT ?)"
        )
        rows = [self.select(JOB, rest, [json.dumps(ids), n]) for n, ids in by_count.items()]
        return sorted(map(JobRow._make, chain(*rows)), key=attrgetter("lane", "id"))


def connect(target: str, timeout: float) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old; 3.35 or later is needed")
    return sqlite3.connect(target, timeout=timeout, isolation_level=None, check_same_thread=False)


def transact(connection: sqlite3.Connection, begin: str, work: Callable[[Transaction], T]) -> T:
    def run(sql: str, params: Sequence[Any]) -> list[Any]:
        return connection.execute(sql, params).fetchall()

    try:
        connection.execute(begin)
        result = work(SQLiteTransaction(run))
        connection.commit()
    except BaseException:
        connection.rollback()
        raise
    return result
