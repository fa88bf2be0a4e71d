"""A dispatcher's storage and its clock."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hookpost.errors import StorageError
from hookpost.storage import BorrowedStorage, HostConnection, Storage, Transaction

T = TypeVar("T")

_LONGEST_REST_SECONDS = 0.05


class Database:
    def __init__(self, storage: Storage, now: Callable[[], int]) -> None:
        self.storage = storage
        self.borrowed = storage if isinstance(storage, BorrowedStorage) else None
        self.now = now
        self.closing = False
        """No worker may start, though the storage stays open for the last results."""
        self.closed = False
        self.for_worker = self
        """It differs where the host's calls use the host's connection, and the worker its own."""
        if self.borrowed is not None:
            self.for_worker = copy.copy(self)
            self.for_worker.storage = self.borrowed.for_worker()

    def read(self, work: Callable[[Transaction], T]) -> T:
        self.check_open()
        return self.storage.read(work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        self.check_open()
        return self.storage.write(work, host, one_event=one_event)

    def is_private(self) -> bool:
        """Whether only the host's own thread can see what is stored."""
        return self.borrowed is not None and self.borrowed.is_private()

    def close(self) -> None:
        for database in {self, self.for_worker}:
            database.closed = True
            database.storage.close()

    def check_open(self) -> None:
        if self.closed:
            raise closed()


def closed() -> StorageError:
    return StorageError("this Dispatcher is closed; make a new one")


@contextmanager
def then_rest() -> Iterator[None]:
    """Follow one batch of a long task with a rest, in which other writers get the lock."""
    started = time.monotonic()
    yield
    time.sleep(min((time.monotonic() - started) / 2, _LONGEST_REST_SECONDS))
