"""Adapt the host's database connection, whatever its driver, to a `HostConnection`.

No driver is imported here: if the host has such a connection, its module is already loaded.
"""

import inspect
import sqlite3
import sys
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage._marks import with_marks
from hookpost.storage._protocol import HostConnection

Wait = Callable[[Coroutine[Any, Any, Any]], Any]
"""Runs a coroutine on the host's loop, from another thread, and returns its result."""

_ASYNC_ALCHEMY = "sqlalchemy.ext.asyncio"


def _is(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return any(isinstance(value, getattr(loaded, name, ())) for name in names)


def is_django(connection: object) -> bool:
    return _is(connection, "django.utils.connection", "ConnectionProxy") or _is(
        connection, "django.db.backends.base.base", "BaseDatabaseWrapper"
    )


def adapt(connection: Any, wait: Wait | None = None) -> HostConnection:
    """Call this on the host's thread or task. With `wait`, use the result on another thread."""
    if _is(connection, "sqlalchemy.orm", "scoped_session") or _is(
        connection, _ASYNC_ALCHEMY, "async_scoped_session"
    ):
        connection = connection()
    try:
        dialect, execute = _recognise(connection)
    except InvalidInputError:
        raise
    except Exception as error:
        raise _failure(error) from error
    is_async = inspect.iscoroutinefunction(execute)
    if is_async and wait is None:
        raise InvalidInputError("connection", "is async; use apublish or apublish_many")
    driver = None

    def run(sql: str, params: Sequence[Any]) -> list[Any]:
        nonlocal driver
        try:
            outcome = execute(connection, sql, tuple(params))
            rows, driver = wait(outcome) if wait and is_async else outcome
        except Exception as error:
            raise _failure(error) from error
        return list(rows)

    return HostConnection(dialect, run, lambda: _in_transaction(driver))


def _failure(error: Exception) -> StorageError:
    # SQLAlchemy's own message lists the parameters, and so the payload.
    cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
    return StorageError(f"the host's connection failed: {cause}")


def _recognise(connection: Any) -> tuple[str, Callable[..., Any]]:
    if isinstance(connection, sqlite3.Connection):
        return "sqlite", _sqlite3
    if is_django(connection):
        return connection.vendor, _django
    if _is(connection, "sqlalchemy.engine", "Connection"):
        return connection.dialect.name, _alchemy
    if _is(connection, "sqlalchemy.orm", "Session"):
        return connection.get_bind().dialect.name, _alchemy
    if _is(connection, _ASYNC_ALCHEMY, "AsyncConnection"):
        return connection.dialect.name, _async_alchemy
    if _is(connection, _ASYNC_ALCHEMY, "AsyncSession"):
        return connection.get_bind().dialect.name, _async_alchemy
    if _is(connection, "psycopg", "BaseConnection") and connection.pgconn.pipeline_status:
        raise InvalidInputError("connection", "is in pipeline mode; publish outside that block")
    if _is(connection, "psycopg", "Connection"):
        return "postgresql", _psycopg
    if _is(connection, "psycopg", "AsyncConnection"):
        return "postgresql", _async_psycopg
    if _is(connection, "asyncpg", "Connection"):
        return "postgresql", _asyncpg
    if _is(connection, "aiosqlite", "Connection"):
        return "sqlite", _aiosqlite
    raise InvalidInputError(
        "connection",
        "must be a sqlite3, psycopg or Django connection, or a SQLAlchemy Connection or Session, "
        f"or one of their async kinds, not {type(connection).__name__}",
    )


def _in_transaction(driver: Any) -> bool:
    if hasattr(driver, "is_in_transaction"):
        return bool(driver.is_in_transaction())
    if hasattr(driver, "in_transaction"):
        return bool(driver.in_transaction)
    # libpq's states for an open transaction and for a failed one.
    return driver.info.transaction_status in (2, 3)


# Each of these runs one statement, and returns its rows and the driver's own connection.
_Params = tuple[Any, ...]
_Outcome = tuple[Sequence[Any], Any]


def _sqlite3(connection: sqlite3.Connection, sql: str, params: _Params) -> _Outcome:
    cursor = connection.cursor()
    cursor.row_factory = None
    theirs, connection.text_factory = connection.text_factory, str
    try:
        return cursor.execute(sql, params).fetchall(), connection
    finally:
        connection.text_factory = theirs


async def _aiosqlite(connection: Any, sql: str, params: _Params) -> _Outcome:
    async with connection.cursor() as cursor:
        cursor.row_factory = None
        await cursor.execute(sql, params)
        return await cursor.fetchall(), connection


def _django(connection: Any, sql: str, params: _Params) -> _Outcome:
    with connection.cursor() as cursor:
        cursor.execute(with_marks(sql, "format"), params)
        return cursor.fetchall() if cursor.description else [], connection.connection


def _alchemy(source: Any, sql: str, params: _Params) -> _Outcome:
    connection = source.connection() if _is(source, "sqlalchemy.orm", "Session") else source
    result = connection.exec_driver_sql(with_marks(sql, connection.dialect.paramstyle), params)
    return result.fetchall() if result.returns_rows else [], connection.connection.driver_connection


async def _async_alchemy(source: Any, sql: str, params: _Params) -> _Outcome:
    outcome: _Outcome = await source.run_sync(_alchemy, sql, params)
    return outcome


def _psycopg(connection: Any, sql: str, params: _Params) -> _Outcome:
    psycopg = sys.modules["psycopg"]
    with psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
        cursor.execute(with_marks(sql, "format"), params, prepare=False)
        return cursor.fetchall() if cursor.description else [], connection


async def _async_psycopg(connection: Any, sql: str, params: _Params) -> _Outcome:
    psycopg = sys.modules["psycopg"]
    async with psycopg.AsyncCursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
        await cursor.execute(with_marks(sql, "format"), params, prepare=False)
        return await cursor.fetchall() if cursor.description else [], connection


async def _asyncpg(connection: Any, sql: str, params: _Params) -> _Outcome:
    return await connection.fetch(with_marks(sql, "numeric_dollar"), *params), connection
