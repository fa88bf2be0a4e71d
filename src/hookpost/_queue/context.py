"""What every part of the queue works with."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import attrs

from hookpost._queue.retries import RetryPolicy
from hookpost._webhooks.addresses import AddressPolicy
from hookpost._webhooks.credentials import Vault
from hookpost.errors import StorageError
from hookpost.formats import WireFormat
from hookpost.storage import HostConnection, Storage, Transaction

T = TypeVar("T")


@attrs.define(kw_only=True)
class Context:
    """The storage and the dispatcher's checked options. Spans of time are microseconds."""

    storage: Storage
    now: Callable[[], int]
    format: WireFormat
    signed_names: frozenset[str]
    vault: Vault
    addresses: AddressPolicy
    retry: RetryPolicy
    timeout: int
    concurrency: int
    max_payload_bytes: int
    retention: int | None
    disable_after: int | None
    closing: bool = False
    """No worker may start, though the storage stays open for the last results."""
    closed: bool = False

    def read(self, work: Callable[[Transaction], T]) -> T:
        self.check_open()
        return self.storage.read(work)

    def write(self, work: Callable[[Transaction], T], host: HostConnection | None = None) -> T:
        self.check_open()
        return self.storage.write(work, host)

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
    time.sleep(min((time.monotonic() - started) / 2, 0.05))
