"""Connections to PostgreSQL: every wait is bounded, and no error shows the password."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import psycopg
import tenacity
from psycopg.abc import PQGen
from psycopg_pool import ConnectionPool, PoolTimeout

from hookpost.errors import StorageError
from hookpost.storage._causes import explained
from hookpost.storage._postgres.conninfo import CONNECT_SECONDS
from hookpost.storage._postgres.settings import BEGIN_READ, BEGIN_WRITE, PLANNER
from hookpost.storage._sql.marks import with_marks

T = TypeVar("T")

_MAX_CONNECTIONS = 16
_LOCK_SECONDS = 20
_ANSWER_SECONDS = 25
_LOST_A_RACE = (psycopg.errors.DeadlockDetected, psycopg.errors.SerializationFailure)
_READ_ONLY_SIGNS = (b"in_hot_standby", b"default_transaction_read_only")

# The idle limit frees the locks of a worker that froze. A wait for a lock is cut short and tried
# again, so that waiters cannot take up the whole pool.
_LOCK_WAIT = "100ms"
_LIMITS = {
    "statement_timeout": "20s",
    "idle_in_transaction_session_timeout": "15s",
    "lock_timeout": _LOCK_WAIT,
}
# Settings are local to the transaction, so a pooler may hand the session on.
_SETTINGS = "; ".join(f"SET LOCAL {name} = '{to}'" for name, to in (PLANNER | _LIMITS).items())
SHORT_LOCK_WAIT = f"set_config('lock_timeout', '{_LOCK_WAIT}', true)"


class Mode(NamedTuple):
    """How work is run."""

    begin: str | None
    answer_seconds: float = _ANSWER_SECONDS


READ = Mode(f"{BEGIN_READ}; {_SETTINGS}")
WRITE = Mode(f"{BEGIN_WRITE}; {_SETTINGS}")
AUTOCOMMIT = Mode(None)
MIGRATE = Mode(BEGIN_WRITE, math.inf)


class Session:
    """A connection, for as long as one piece of work has it."""

    def __init__(self, connection: "_Connection") -> None:
        self._cursor = psycopg.RawCursor(connection)
        self._is_direct = connection.is_direct()

    def run(self, sql: str, params: Sequence[Any], *, prepare: bool = False) -> list[Any]:
        cursor = self._cursor
        cursor.execute(with_marks(sql, "numeric_dollar"), params or None, prepare=prepare)
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def run_prepared(self, sql: str, params: Sequence[Any]) -> list[Any]:
        # A prepared statement outlives the transaction, after which a pooler may swap the session.
        return self.run(sql, params, prepare=self._is_direct)


class _Connection(psycopg.Connection[Any]):
    answer_seconds: float = _ANSWER_SECONDS
    _servers_pid: int | None = None

    def is_direct(self) -> bool:
        """Whether no pooler is between. One greets its clients with a process id of its own."""
        if self._servers_pid is None:
            [(self._servers_pid,)] = self.execute("SELECT pg_backend_pid()").fetchall()
        return self._servers_pid == self.pgconn.backend_pid

    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, gen: PQGen[T]) -> PQGen[T]:
        """A frozen server keeps its sockets alive, so only a deadline here ends the wait."""
        deadline = time.monotonic() + self.answer_seconds
        try:
            state = next(gen)
            while (ready := (yield state)) or time.monotonic() < deadline:
                state = gen.send(ready)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        self.pgconn.finish()
        raise _NoAnswerError(f"the server did not answer within {_ANSWER_SECONDS} s")


class _NoAnswerError(psycopg.OperationalError):
    pass


class _TryAgainError(Exception):
    """Another try may work, and cannot store anything twice."""


class Pool:
    def __init__(self, options: dict[str, str]) -> None:
        self._refusals = refusals = [""]

        class Connection(_Connection):
            @classmethod
            def connect(cls, *args: Any, **kwargs: Any) -> Self:
                # The pool connects in the background, and would report only a timeout.
                refusals[0] = ""
                try:
                    return super().connect(*args, **kwargs)
                except psycopg.Error as error:
                    refusals[0] = str(error)
                    raise

        self._pool = ConnectionPool(
            connection_class=Connection,
            kwargs={**options, "autocommit": True},
            min_size=0,
            max_size=_MAX_CONNECTIONS,
            max_idle=60,
            reconnect_timeout=1,
            name="hookpost",
            open=False,
        )
        self._waiters = threading.Semaphore(_MAX_CONNECTIONS // 4)
        self._waiting = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(psycopg.errors.LockNotAvailable),
            wait=tenacity.wait_random_exponential(0.05, 0.5),
            stop=tenacity.stop_after_delay(_LOCK_SECONDS),
            reraise=True,
        )

    def transact(self, mode: Mode, work: Callable[[Session], T]) -> T:
        try:
            try:
                return self._on_a_live_connection(mode, work)
            except psycopg.errors.LockNotAvailable:
                result: T = self._waiting(self._as_waiter, mode, work)
                return result
        except (psycopg.Error, _TryAgainError) as error:
            cause = str(error)
            if isinstance(error, PoolTimeout):
                cause = self._refusals[0] or f"no connection within {CONNECT_SECONDS} s"
        # Raised out here, it is not chained to an error that holds the connection.
        raise StorageError(f"PostgreSQL failed: {explained(cause)}")

    def close(self) -> None:
        self._pool.close()

    def _as_waiter(self, mode: Mode, work: Callable[[Session], T]) -> T:
        with self._waiters:
            return self._on_a_live_connection(mode, work)

    def _on_a_live_connection(self, mode: Mode, work: Callable[[Session], T]) -> T:
        """After a restart or a failover, every connection in the pool may be useless."""
        deadline = time.monotonic() + CONNECT_SECONDS
        for _ in range(_MAX_CONNECTIONS + 1):
            try:
                return self._once(mode, work)
            except _TryAgainError:
                if time.monotonic() > deadline:
                    raise
        return self._once(mode, work)

    def _once(self, mode: Mode, work: Callable[[Session], T]) -> T:
        if self._pool.closed:
            self._pool.open()
        connection = self._pool.getconn(CONNECT_SECONDS)
        connection.answer_seconds = mode.answer_seconds
        try:
            try:
                session = Session(connection)
                if mode.begin:
                    session.run(mode.begin, ())
                result = work(session)
            except psycopg.Error as error:
                if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
                    connection.close()
                dropped = connection.closed and not isinstance(error, _NoAnswerError)
                if dropped or isinstance(error, _LOST_A_RACE):
                    raise _TryAgainError(str(error)) from None
                raise
            if mode.begin:
                connection.commit()
            return result
        except BaseException:
            try:
                connection.rollback()
            except psycopg.Error:
                connection.close()
            raise
        finally:
            # A standby also serves reads, which would stay stale once the failover has moved on.
            if not connection.closed and b"on" in map(
                connection.pgconn.parameter_status, _READ_ONLY_SIGNS
            ):
                connection.close()
            self._pool.putconn(connection)
