"""A storage inside a test's own transaction."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, TypeVar

from hookpost._api.relay import Relay
from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import BorrowedStorage, HostConnection, Storage, Transaction, _hosts
from hookpost.storage._borrowed import Tables, check_same, tables_on

T = TypeVar("T")

_LOCK_SECONDS = 20


def storage_on(connection: Any) -> BorrowedStorage:
    """A storage that lives on this one connection or session, inside the test's transaction.

    It begins a transaction if none is open, makes the tables there if they are missing, and
    never commits. It takes what `publish` takes as `connection`. With an async one, call the
    dispatcher's async twins, such as `adrain`.
    """
    return _TestStorage(_hosts.bound_connection(connection))


class _TestStorage:
    name = "test"

    def __init__(self, connection: Any) -> None:
        self._relay: Relay | None = None
        self._in_use = threading.RLock()
        self._is_async = _hosts.is_async(connection)
        host = _hosts.adapt(connection, self._wait)
        self._host = HostConnection(
            host.dialect,
            lambda sql, params: self._at_home(lambda: host.run(sql, params)),
            lambda: self._at_home(host.driver),
            lambda: self._at_home(host.in_transaction),
        )
        if not self._is_async:
            self._open()

    def read(self, work: Callable[[Transaction], T]) -> T:
        with self._taking_a_turn():
            return self._open().read(self._host, work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        with self._taking_a_turn():
            tables = self._open()
            if host is not None:
                check_same(self._host, host, "bind the session to the test's connection")
            return tables.write(host or self._host, work, one_event)

    def scrub(self, *, thorough: bool) -> None:
        """Nothing is ever committed to a file."""

    def close(self) -> None:
        """The connection is the test's to close."""

    def is_private(self) -> bool:
        return True

    def check_may_send(self) -> None:
        """A test sends what it will roll back."""

    def for_worker(self) -> Storage:
        return self

    async def arun(self, work: Callable[[], T]) -> T:
        self._relay = relay = Relay(asyncio.get_running_loop())
        return await relay.run(work)

    def _open(self) -> Tables:
        """This is done for each call, since a rollback takes the tables with it."""
        host = self._host
        # Most drivers begin at their first statement.
        host.run("SELECT 1", ())
        if not host.in_transaction():
            host.run("BEGIN", ())
        tables = tables_on(host)
        if tables.pending(host):
            tables.migrate(host)
        return tables

    @contextlib.contextmanager
    def _taking_a_turn(self) -> Iterator[None]:
        if not self._in_use.acquire(timeout=_LOCK_SECONDS):
            raise StorageError("another call keeps the test's connection; await that one first")
        try:
            yield
        finally:
            self._in_use.release()

    def _at_home(self, call: Callable[[], T]) -> T:
        """A sync driver may belong to the thread of the test, which is that of its loop."""
        relay = Relay.current.get(None)
        if self._is_async or relay is None or not relay.can_wait():
            return call()

        async def on_the_loop() -> T:
            return call()

        return relay.wait(on_the_loop())

    def _wait(self, statement: Coroutine[Any, Any, T]) -> T:
        # A handler in a server's thread pool has no relay of its own.
        relay = Relay.current.get(self._relay)
        if relay is None or not relay.can_wait():
            statement.close()
            raise InvalidInputError(
                "connection", "is async; await the method's twin, such as adrain for drain"
            )
        return relay.wait(statement)
