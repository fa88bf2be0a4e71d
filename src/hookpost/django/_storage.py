"""The storage for the host's own calls, which is the calling thread's Django connection."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from asgiref.sync import sync_to_async
from django.db import connections, transaction

from hookpost import ConflictError, StorageError
from hookpost.django import _connection, _under_test
from hookpost.django._worker_storage import WorkerStorage
from hookpost.storage import HostConnection, Storage, Transaction
from hookpost.storage._borrowed import Tables, check_same, tables_on
from hookpost.storage._hosts import lock_sqlite

T = TypeVar("T")


class DjangoStorage:
    def __init__(self, alias: str) -> None:
        connection = _connection.supported(alias)
        self.name = self._alias = alias
        self._is_private = _under_test.is_on() or _connection.is_in_memory(connection)
        self._checked_tables: Tables | None = None
        self._worker_storage = WorkerStorage(alias, self)

    def read(self, work: Callable[[Transaction], T]) -> T:
        own = self._own()
        return self._tables(own).read(own, work)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        own = self._own()
        if host is not None:
            check_same(own, host, f'leave it out, and use atomic(using="{self._alias}")')
        if self._checked_tables is None and own.dialect == "sqlite" and own.in_transaction():
            # The check of the tables is a read, after which SQLite would not wait for the lock.
            with suppress(StorageError):
                lock_sqlite(own)
        return self._tables(own).write(own, work, one_event)

    def scrub(self, *, thorough: bool) -> None:
        """It needs the write lock and the committed rows, so it waits for the host's commit."""
        connection = connections[self._alias]
        if self._is_private or connection.vendor != "sqlite":
            return
        if connection.in_atomic_block or connection.get_autocommit():
            scrub = partial(self._worker_storage.scrub, thorough=thorough)
            transaction.on_commit(scrub, using=self._alias)

    def close(self) -> None:
        """The connections are Django's to close."""

    def is_private(self) -> bool:
        return self._is_private

    def check_may_send(self) -> None:
        if _under_test.is_on():
            _under_test.refuse_the_real_database(connections[self._alias])
        elif self._own().in_transaction():
            raise ConflictError(
                "send and drain cannot run inside atomic() or ATOMIC_REQUESTS, since what they "
                "sent could still roll back; call publish, or use transaction.on_commit()"
            )

    def for_worker(self) -> Storage:
        return self if self._is_private else self._worker_storage

    async def arun(self, work: Callable[[], T]) -> T:
        return await sync_to_async(work)()

    def _own(self) -> HostConnection:
        connection = connections[self._alias]
        if self._is_private:
            _under_test.refuse_the_real_database(connection)
        return _connection.host_of(connection)

    def _tables(self, own: HostConnection) -> Tables:
        if self._checked_tables is None:
            tables = tables_on(own)
            if tables.pending(own):
                raise StorageError(
                    "hookpost's tables are missing or out of date; run "
                    f"manage.py migrate --database {self._alias}"
                )
            self._checked_tables = tables
        return self._checked_tables
