"""What the storages that live on a host's connection share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _migrations
from hookpost.storage._dialects import POSTGRESQL, SQLITE
from hookpost.storage._hosts import in_host_transaction, lock_sqlite
from hookpost.storage._postgres import schema as schemas
from hookpost.storage._postgres import settings
from hookpost.storage._postgres.transaction import PostgresTransaction
from hookpost.storage._protocol import HostConnection, Run, Transaction
from hookpost.storage._sqlite.transaction import SQLiteTransaction

T = TypeVar("T")


class SQLiteTables:
    """hookpost's tables, reached through a host's connection and inside its transaction, if any.

    A driver that opens its transactions unasked must have opened one already.
    """

    def __init__(self, host: HostConnection) -> None:
        """SQLite has no schema to find."""

    def pending(self, host: HostConnection) -> list[str]:
        return _migrations.pending(host.run, SQLITE)

    def migrate(self, host: HostConnection) -> None:
        in_host_transaction(host, lambda: _migrations.apply(host.run, SQLITE))

    def drop(self, host: HostConnection) -> None:
        in_host_transaction(host, lambda: _migrations.drop(host.run, SQLITE))

    def read(self, host: HostConnection, work: Callable[[Transaction], T]) -> T:
        return in_host_transaction(host, lambda: work(SQLiteTransaction(host.run)), begin="BEGIN")

    def write(self, host: HostConnection, work: Callable[[Transaction], T], one_event: bool) -> T:
        if host.in_transaction():
            lock_sqlite(host)
        tx = SQLiteTransaction(host.run)
        if one_event:
            return in_host_transaction(host, lambda: work(tx))
        with _zeroing_what_is_deleted(host.run):
            return in_host_transaction(host, lambda: work(tx))


@contextmanager
def _zeroing_what_is_deleted(run: Run) -> Iterator[None]:
    [(theirs,)] = run("PRAGMA secure_delete", ())
    run("PRAGMA secure_delete = ON", ())
    try:
        yield
    finally:
        run(f"PRAGMA secure_delete = {('OFF', 'ON', 'FAST')[theirs]}", ())


class PostgresTables:
    """The same on PostgreSQL. The host's transaction keeps the settings that it had."""

    def __init__(self, host: HostConnection) -> None:
        self._schema = schemas.find(host.run)

    def pending(self, host: HostConnection) -> list[str]:
        return _migrations.pending(host.run, POSTGRESQL, self._schema)

    def migrate(self, host: HostConnection) -> None:
        def migrate() -> None:
            schemas.migrate(host.run, self._schema)
            schemas.check(host.run, self._schema)

        in_host_transaction(host, migrate, begin=settings.BEGIN_WRITE)

    def drop(self, host: HostConnection) -> None:
        in_host_transaction(host, lambda: _migrations.drop(host.run, POSTGRESQL, self._schema))

    def read(self, host: HostConnection, work: Callable[[Transaction], T]) -> T:
        return self._transact(host, work, settings.BEGIN_READ)

    def write(self, host: HostConnection, work: Callable[[Transaction], T], one_event: bool) -> T:
        if one_event:
            return work(PostgresTransaction(host.run, self._schema))
        return self._transact(host, work, settings.BEGIN_WRITE)

    def _transact(self, host: HostConnection, work: Callable[[Transaction], T], begin: str) -> T:
        def planned() -> T:
            with settings.changed(host.run, settings.PLANNER):
                return work(PostgresTransaction(host.run, self._schema))

        return in_host_transaction(host, planned, begin=begin)


Tables = SQLiteTables | PostgresTables
TABLES_BY_DIALECT: dict[str, type[Tables]] = {
    SQLITE.name: SQLiteTables,
    POSTGRESQL.name: PostgresTables,
}


def tables_on(host: HostConnection) -> Tables:
    if host.dialect not in TABLES_BY_DIALECT:
        raise StorageError(f"hookpost stores in SQLite or PostgreSQL, and not in {host.dialect}")
    return TABLES_BY_DIALECT[host.dialect](host)


def check_same(own: HostConnection, given: HostConnection, way_out: str) -> None:
    """Any other connection has a transaction of its own, and perhaps another database."""
    if given.driver() is not own.driver():
        raise InvalidInputError("connection", f"is not the one that the storage is on; {way_out}")
