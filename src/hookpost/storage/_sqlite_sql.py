"""SQLite's own SQL, and one transaction on a `sqlite3` connection."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from hookpost._base.rows import JobRow, JobState
from hookpost.errors import StorageError
from hookpost.storage._protocol import Transaction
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

    def next_jobs(self, state: JobState, counts: Mapping[str, int]) -> list[JobRow]:
        rest = (
            f"FROM hookpost_jobs WHERE state = {state} AND webhook_id = ? ORDER BY lane, id LIMIT ?"
        )
        return [
            JobRow._make(row) for item in counts.items() for row in self.select(JOB, rest, item)
        ]


def connect(target: str, timeout: float) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST:
        raise StorageError(f"SQLite {sqlite3.sqlite_version} is too old; 3.35 or later is needed")
    return sqlite3.connect(target, timeout, isolation_level=None, check_same_thread=False)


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
