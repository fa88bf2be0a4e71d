"""The backend for tests. It is SQLite in memory, so it cannot drift from the real thing."""

import sqlite3
from collections.abc import Callable
from typing import TypeVar

from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _migrations
from hookpost.storage._causes import explained
from hookpost.storage._dialects import SQLITE
from hookpost.storage._protocol import HostConnection, Transaction
from hookpost.storage._sqlite.pool import Pool
from hookpost.storage._sqlite.transaction import connect, runner, transact

T = TypeVar("T")

_TIMEOUT = 60


def _open() -> sqlite3.Connection:
    connection = connect(":memory:", _TIMEOUT)
    _migrations.apply(runner(connection), SQLITE)
    return connection


class MemoryStorage:
    """Keeps everything in this process's memory, for as long as the object lives."""

    name = "memory"

    def __init__(self) -> None:
        self._pool = Pool(1, _open, _TIMEOUT, on_disk=False)

    def read(self, work: Callable[[Transaction], T]) -> T:
        return self.write(work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        if host is not None:
            raise InvalidInputError(
                "connection",
                "cannot lead to a MemoryStorage; store in the host's own database or, in a test, "
                "use hookpost.testing.storage_on(connection)",
            )
        try:
            return self._pool.use(lambda connection: transact(connection, work))
        except sqlite3.Error as error:
            raise StorageError(f"the memory storage failed: {explained(error)}") from error

    def scrub(self, *, thorough: bool) -> None:
        """There are no files to erase."""

    def close(self) -> None:
        """The data stays until the object is dropped."""
