"""Create, check and migrate a SQLite file."""

import contextlib
import os
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import tenacity

from hookpost.errors import StorageError
from hookpost.storage import _schema
from hookpost.storage._sqlite_sql import SQLiteTransaction, transact

if TYPE_CHECKING:
    from sqlite_utils import Database


def create(path: str) -> None:
    # SQLite gives the -wal and -shm files the mode that this file has when they are made.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    if not os.access(path, os.W_OK) or not os.stat(path).st_mode & 0o222:
        raise StorageError(f"{path} is read-only; hookpost must be able to write it")


def prepare(
    connection: sqlite3.Connection, timeout: float, write: Callable[[Callable[[], None]], None]
) -> None:
    """Bring the file up to date. One that is corrupt or too new is refused before any write."""
    needs_migration = bool(_pending(connection))
    # The switch to WAL ignores the busy timeout.
    tenacity.Retrying(
        retry=tenacity.retry_if_exception_message(match=".*locked"),
        wait=tenacity.wait_random(0.002, 0.02),
        stop=tenacity.stop_after_delay(timeout),
        reraise=True,
    )(connection.execute, "PRAGMA journal_mode = WAL").close()
    if needs_migration:
        write(lambda: transact(connection, "BEGIN IMMEDIATE", lambda _: _migrate(connection)))


def _pending(connection: sqlite3.Connection) -> dict[str, list[str]]:
    applied = []
    if connection.execute("PRAGMA table_info(hookpost_migrations)").fetchall():
        applied = [name for (name,) in connection.execute("SELECT name FROM hookpost_migrations")]
    return _schema.pending(applied, SQLiteTransaction.types)


def _migrate(connection: sqlite3.Connection) -> None:
    # sqlite-utils is slow to import, and most starts have nothing to migrate.
    from sqlite_utils import Database, Migrations

    def apply(statements: list[str], database: "Database") -> None:
        for statement in statements:
            database.execute(statement)

    migrations = Migrations("hookpost")
    migrations.migrations_table = "hookpost_migrations"
    for name, statements in _pending(connection).items():
        migrations(name=name)(partial(apply, statements))  # type: ignore[type-var]
    migrations.apply(Database(connection, execute_plugins=False, recursive_triggers=False))
