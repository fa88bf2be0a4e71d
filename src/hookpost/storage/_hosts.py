"""Adapt the host's database connection, whatever its driver, to a `HostConnection`.

No driver is imported here: if the host has such a connection, its module is already loaded.
"""

import contextlib
import inspect
import sqlite3
import sys
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, NamedTuple, TypeVar

from hookpost.errors import ConflictError, HookpostError, InvalidInputError, StorageError
from hookpost.storage._causes import explained
from hookpost.storage._protocol import HostConnection
from hookpost.storage._sql.marks import with_marks

T = TypeVar("T")

Wait = Callable[[Coroutine[Any, Any, Any]], Any]
"""Runs a coroutine on the host's loop, from another thread, and returns its result."""

_ASYNC_ALCHEMY = "sqlalchemy.ext.asyncio"
_Params = tuple[Any, ...]


def _itself(connection: Any) -> Any:
    return connection


class _Kind(NamedTuple):
    dialect: str
    execute: Callable[[Any, str, _Params], Any]
    """Runs one statement, and returns its rows. It may be async."""
    driver_of: Callable[[Any], Any] = _itself
    """It may be async."""


def _is(value: object, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and any(
        isinstance(value, getattr(loaded, name, ())) for name in names
    )


def is_django(connection: object) -> bool:
    return _is(connection, "django.utils.connection", "ConnectionProxy") or _is(
        connection, "django.db.backends.base.base", "BaseDatabaseWrapper"
    )


def is_async(connection: Any) -> bool:
    return inspect.iscoroutinefunction(_recognise(_unscoped(connection)).execute)


def bound_connection(connection: Any) -> Any:
    """The SQLAlchemy connection that a session is bound to, or else what was given."""
    connection = _unscoped(connection)
    bind = getattr(connection, "bind", None)
    if _is(bind, "sqlalchemy.engine", "Connection") or _is(bind, _ASYNC_ALCHEMY, "AsyncConnection"):
        return bind
    return connection


def _unscoped(connection: Any) -> Any:
    if _is(connection, "sqlalchemy.orm", "scoped_session") or _is(
        connection, _ASYNC_ALCHEMY, "async_scoped_session"
    ):
        return connection()
    return connection


def adapt(connection: Any, wait: Wait | None = None) -> HostConnection:
    """Call this on the host's thread or task. With `wait`, use the result on another thread."""
    connection = _unscoped(connection)
    kind = _with_storage_errors(_recognise, connection)
    if inspect.iscoroutinefunction(kind.execute) and wait is None:
        raise InvalidInputError("connection", "is async; use apublish or apublish_many")

    may_give_views = kind.dialect == "postgresql" and "psycopg2" in sys.modules

    def call(function: Callable[..., Any], *arguments: object) -> Any:
        outcome = _with_storage_errors(function, connection, *arguments)
        if wait and inspect.iscoroutine(outcome):
            return _with_storage_errors(wait, outcome)
        return outcome

    def driver() -> Any:
        return call(kind.driver_of)

    def run(sql: str, params: Sequence[Any]) -> list[Any]:
        rows = list(call(kind.execute, sql, tuple(params)))
        return [_with_bytes(row) for row in rows] if may_give_views else rows

    return HostConnection(kind.dialect, run, driver, lambda: _in_transaction(driver()))


def lock_sqlite(host: HostConnection) -> None:
    """Begin with a write that changes nothing.

    It makes the driver open its transaction as for the host's own writes, and it waits for the
    lock, which SQLite will not do once a read has come.
    """
    host.run("DELETE FROM hookpost_notes WHERE 0", ())


def in_host_transaction(
    host: HostConnection, work: Callable[[], T], *, begin: str = "", one_event: bool = False
) -> T:
    """Run `work` whole or not at all: under a savepoint, or else as a transaction of its own.

    `begin` starts the latter. By default it is one for writing. `one_event` is as for `write`.
    """
    if host.in_transaction():
        begin, commit = "SAVEPOINT hookpost", "RELEASE SAVEPOINT hookpost"
        undo = ["ROLLBACK TO SAVEPOINT hookpost", commit]
    else:
        begin = begin or ("BEGIN IMMEDIATE" if host.dialect == "sqlite" else "BEGIN")
        commit, undo = "COMMIT", ["ROLLBACK"]
    try:
        host.run(begin, ())
    except StorageError as error:
        # A driver that has a thread of its own carries out a statement that was cancelled.
        if commit == "COMMIT" and isinstance(error.__cause__, CancelledError):
            _end(host, undo)
        raise
    try:
        result = work()
        host.run(commit, ())
    except BaseException as error:
        # A rollback would also undo what other tasks have done on this connection meanwhile.
        has_written_nothing = one_event and isinstance(error, ConflictError)
        _end(host, [commit] if has_written_nothing else undo)
        raise
    return result


def _end(host: HostConnection, statements: list[str]) -> None:
    # A full disk or a dropped connection has already ended the transaction.
    with contextlib.suppress(StorageError):
        for statement in statements:
            host.run(statement, ())


def _with_storage_errors(function: Callable[..., T], *arguments: object) -> T:
    try:
        return function(*arguments)
    except HookpostError:
        raise
    except Exception as error:
        # SQLAlchemy's own message lists the parameters, and so the payload.
        cause = explained(getattr(error, "orig", None) or error)
        raise StorageError(f"the host's connection failed: {cause}") from error


def _recognise(connection: Any) -> _Kind:
    if isinstance(connection, sqlite3.Connection):
        return _Kind("sqlite", _sqlite3)
    if _is(connection, "psycopg", "BaseConnection"):
        if connection.pgconn.pipeline_status:
            raise InvalidInputError("connection", "is in pipeline mode; publish outside that block")
        is_async = _is(connection, "psycopg", "AsyncConnection")
        return _Kind("postgresql", _async_psycopg if is_async else _psycopg)
    if is_django(connection):
        return _Kind(connection.vendor, _django, _django_driver)
    if _is(connection, "sqlalchemy.engine", "Connection"):
        return _Kind(connection.dialect.name, _alchemy, _alchemy_driver)
    if _is(connection, "sqlalchemy.orm", "Session"):
        return _Kind(_session_dialect(connection), _alchemy, _alchemy_driver)
    if _is(connection, _ASYNC_ALCHEMY, "AsyncConnection"):
        return _Kind(connection.dialect.name, _async_alchemy, _async_alchemy_driver)
    if _is(connection, _ASYNC_ALCHEMY, "AsyncSession"):
        return _Kind(_session_dialect(connection), _async_alchemy, _async_alchemy_driver)
    if _is(connection, "asyncpg", "Connection"):
        return _Kind("postgresql", _asyncpg)
    if _is(connection, "aiosqlite", "Connection"):
        return _Kind("sqlite", _aiosqlite)
    raise InvalidInputError(
        "connection",
        "must be a sqlite3, psycopg or Django connection, or a SQLAlchemy Connection or Session, "
        f"or one of their async kinds, not {type(connection).__name__}",
    )


def _with_bytes(row: Sequence[Any]) -> _Params:
    """psycopg2 gives binary values as views."""
    return tuple([bytes(value) if type(value) is memoryview else value for value in row])


def _session_dialect(session: Any) -> str:
    try:
        return str(session.get_bind().dialect.name)
    except sys.modules["sqlalchemy.exc"].UnboundExecutionError:
        raise InvalidInputError(
            "connection",
            "is a Session with no single bind; pass the connection of one of its models, as in "
            'session.connection(bind_arguments={"mapper": Order})',
        ) from None


def _in_transaction(driver: Any) -> bool:
    if hasattr(driver, "is_in_transaction"):
        return bool(driver.is_in_transaction())
    if hasattr(driver, "in_transaction"):
        return bool(driver.in_transaction)
    if hasattr(driver, "info"):
        # These are libpq's states for an open transaction and for a failed one.
        return driver.info.transaction_status in (2, 3)
    # pg8000 does not tell, but it opens a transaction at the first statement.
    return not driver.autocommit


def _text_as_str(driver: Any) -> contextlib.AbstractContextManager[None]:
    """A host may have told its SQLite driver to give text as bytes."""
    is_str = getattr(driver, "text_factory", str) is str
    return contextlib.nullcontext() if is_str else _text_factory_replaced(driver)


@contextlib.contextmanager
def _text_factory_replaced(driver: Any) -> Iterator[None]:
    theirs = driver.text_factory
    driver.text_factory = str
    try:
        yield
    finally:
        driver.text_factory = theirs


def _sqlite3(connection: sqlite3.Connection, sql: str, params: _Params) -> Sequence[Any]:
    cursor = connection.cursor()
    cursor.row_factory = None
    with _text_as_str(connection):
        return cursor.execute(sql, params).fetchall()


async def _aiosqlite(connection: Any, sql: str, params: _Params) -> Any:
    async with connection.cursor() as cursor:
        cursor.row_factory = None
        with _text_as_str(connection):
            await cursor.execute(sql, params)
            return await cursor.fetchall()


def _django(connection: Any, sql: str, params: _Params) -> Any:
    with connection.cursor() as cursor, _text_as_str(connection.connection):
        cursor.execute(with_marks(sql, "format"), params)
        return cursor.fetchall() if cursor.description else []


def _django_driver(connection: Any) -> Any:
    connection.ensure_connection()
    return connection.connection


def _alchemy_connection(source: Any) -> Any:
    return source.connection() if _is(source, "sqlalchemy.orm", "Session") else source


def _alchemy(source: Any, sql: str, params: _Params) -> Any:
    connection = _alchemy_connection(source)
    # A streaming connection would wrap each statement in a cursor, which only a query can fill.
    options = {"stream_results": False, "yield_per": None}
    with _text_as_str(connection.connection.driver_connection):
        sql = with_marks(sql, connection.dialect.paramstyle)
        result = connection.exec_driver_sql(sql, params, options)
        return result.fetchall() if result.returns_rows else []


def _alchemy_driver(source: Any) -> Any:
    return _alchemy_connection(source).connection.driver_connection


async def _async_alchemy(source: Any, sql: str, params: _Params) -> Any:
    return await source.run_sync(_alchemy, sql, params)


async def _async_alchemy_driver(source: Any) -> Any:
    return await source.run_sync(_alchemy_driver)


def _psycopg(connection: Any, sql: str, params: _Params) -> Any:
    psycopg = sys.modules["psycopg"]
    with psycopg.Cursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
        cursor.execute(with_marks(sql, "format"), params, prepare=False)
        return cursor.fetchall() if cursor.pgresult.nfields else []


async def _async_psycopg(connection: Any, sql: str, params: _Params) -> Any:
    psycopg = sys.modules["psycopg"]
    async with psycopg.AsyncCursor(connection, row_factory=psycopg.rows.tuple_row) as cursor:
        await cursor.execute(with_marks(sql, "format"), params, prepare=False)
        return await cursor.fetchall() if cursor.pgresult.nfields else []


async def _asyncpg(connection: Any, sql: str, params: _Params) -> Any:
    return await connection.fetch(with_marks(sql, "numeric_dollar"), *params)
