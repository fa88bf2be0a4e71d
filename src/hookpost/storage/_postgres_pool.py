"""Connections to PostgreSQL: every wait is bounded, and no error shows the password."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import tenacity

from hookpost._values import checks
from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage._marks import with_marks
from hookpost.storage._protocol import Run

try:
    import psycopg
    from psycopg.abc import PQGen
    from psycopg_pool import ConnectionPool, PoolTimeout
except ImportError as error:
    raise ImportError(
        'PostgresStorage needs the postgres extra: pip install "hookpost[postgres]"'
    ) from error

T = TypeVar("T")

_MAX_CONNECTIONS = 16
_CONNECT_SECONDS = 5
_LOCK_SECONDS = 20
_ANSWER_SECONDS = 25
_DEFAULTS = {
    "connect_timeout": str(_CONNECT_SECONDS),
    "client_encoding": "utf8",
    "fallback_application_name": "hookpost",
    "keepalives_idle": "30",
    "tcp_user_timeout": "10000",
}


def parse_conninfo(conninfo: object) -> dict[str, str]:
    # SQLAlchemy's URLs also name the driver.
    text = re.sub(
        r"^(postgres\w*)\+\w+:", r"\1:", checks.text(conninfo, "conninfo", 10_000).strip()
    )
    try:
        options = {k: str(v) for k, v in psycopg.conninfo.conninfo_to_dict(text).items()}
    except psycopg.Error:
        options = None
    # An unescaped character in a password spills it into the host or the port, which errors show.
    if (
        options is None
        or re.search(r".@", options.get("host", ""))
        or not re.fullmatch(r"[\d,]*", options.get("port", ""))
        or ("://" in text and "@" in options.get("dbname", ""))
    ):
        raise InvalidInputError(
            "conninfo",
            "must be like postgresql://user:password@host/name, with the password percent-encoded",
        )
    return _DEFAULTS | options


class _Connection(psycopg.Connection[Any]):
    def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        return super().wait(self._bounded(gen), *args, **kwargs)

    def _bounded(self, gen: PQGen[T]) -> PQGen[T]:
        """A frozen server keeps its sockets alive, so only a deadline here ends the wait."""
        deadline = time.monotonic() + _ANSWER_SECONDS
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
    """The transaction certainly did not commit, and another try may work."""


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
            # Prepared statements would outlive the transaction, and a pooler may swap the session.
            kwargs={**options, "autocommit": True, "prepare_threshold": None},
            min_size=0,
            max_size=_MAX_CONNECTIONS,
            max_idle=60,
            reconnect_timeout=1,
            name="hookpost",
            open=False,
        )
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_TryAgainError),
            # After a restart, every pooled connection may be dead.
            stop=tenacity.stop_after_attempt(_MAX_CONNECTIONS + 2) | tenacity.stop_after_delay(5),
            reraise=True,
        )
        self._waiters = threading.Semaphore(_MAX_CONNECTIONS // 4)
        self._waiting = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(psycopg.errors.LockNotAvailable),
            wait=tenacity.wait_random_exponential(0.05, 0.5),
            stop=tenacity.stop_after_delay(_LOCK_SECONDS),
            reraise=True,
        )

    def transact(self, begin: str, work: Callable[[Run], T]) -> T:
        try:
            try:
                result: T = self._retrying(self._transact_once, begin, work)
            except psycopg.errors.LockNotAvailable:
                result = self._waiting(self._transact_as_waiter, begin, work)
            return result
        except (psycopg.Error, _TryAgainError) as error:
            cause = str(error)
            if isinstance(error, PoolTimeout):
                cause = self._refusals[0] or f"no connection within {_CONNECT_SECONDS} s"
        # Raised out here, so that it is not chained to an error that holds the connection.
        cause = cause.strip().partition("\n")[0]
        raise StorageError(f"PostgreSQL failed: {cause}")

    def close(self) -> None:
        self._pool.close()

    def _transact_as_waiter(self, begin: str, work: Callable[[Run], T]) -> T:
        with self._waiters:
            result: T = self._retrying(self._transact_once, begin, work)
        return result

    def _transact_once(self, begin: str, work: Callable[[Run], T]) -> T:
        self._pool.open()
        connection = self._pool.getconn(_CONNECT_SECONDS)
        cursor = psycopg.RawCursor(connection)

        def run(sql: str, params: Sequence[Any]) -> list[Any]:
            cursor.execute(with_marks(sql, "numeric_dollar"), params or None)
            return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

        try:
            try:
                cursor.execute(begin)
                result = work(run)
            except psycopg.Error as error:
                dropped = connection.closed and not isinstance(error, _NoAnswerError)
                if dropped or isinstance(error, psycopg.errors.DeadlockDetected):
                    raise _TryAgainError(str(error)) from None
                raise
            connection.commit()
            return result
        except BaseException:
            try:
                connection.rollback()
            except psycopg.Error:
                connection.close()
            raise
        finally:
            self._pool.putconn(connection)
