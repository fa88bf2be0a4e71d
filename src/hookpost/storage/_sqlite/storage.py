"""The backend for one machine."""

import os
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from hookpost._values import checks
from hookpost._values.process import PerProcess
from hookpost._values.times import Duration, to_seconds
from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _migrations
from hookpost.storage._causes import explained
from hookpost.storage._dialects import SQLITE
from hookpost.storage._hosts import in_host_transaction, lock_sqlite
from hookpost.storage._protocol import HostConnection, Transaction
from hookpost.storage._sqlite.file import File
from hookpost.storage._sqlite.pool import Pool
from hookpost.storage._sqlite.scrubbing import Scrubber
from hookpost.storage._sqlite.transaction import SQLiteTransaction, runner, transact
from hookpost.storage._sqlite.wal import LogGuard

T = TypeVar("T")

_READERS = 4
_POLL_SECONDS = 0.0005
_UPGRADE_SECONDS = 600


class SQLiteStorage:
    """A SQLite file in WAL mode, with synced commits. Any number of processes may share it.

    Args:
        path: The file, which may be the host's own database. A new one is readable by its
            owner only.
        timeout: How long to wait for a lock before raising `StorageError`.
        auto_migrate: Create the file, and create or upgrade the tables. With `False`, a file
            that would need any of that is a `StorageError`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, timeout: Duration = 5, auto_migrate: bool = True
    ) -> None:
        self._may_migrate = checks.flag(auto_migrate, "auto_migrate")
        self._file = File(path)
        self.name = os.path.basename(self._file.path)
        self._timeout = min(to_seconds(timeout, "timeout"), 86_400)
        self._guard = LogGuard(self._file.path)
        self._readers = Pool(_READERS, partial(self._file.open, self._timeout), self._timeout)
        self._writer = Pool(1, self._open_writer, self._timeout)
        self._scrubbers = PerProcess(lambda: Scrubber(self._rewrite, partial(self._empty_log, 0)))
        try:
            self._using(self._writer, self._prepare, create=self._may_migrate)
        finally:
            # A server may fork next, and a connection that crosses a fork loses commits.
            self.close()

    def __repr__(self) -> str:
        return f"SQLiteStorage({self._file.path!r})"

    def read(self, work: Callable[[Transaction], T]) -> T:
        def read(connection: sqlite3.Connection) -> T:
            self._file.check_same()
            return transact(connection, work)

        return self._using(self._readers, read)

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        if host is not None:
            return self._write_for_host(work, host, one_event)
        return self._using(self._writer, partial(self._write, work, self._timeout))

    def scrub(self, *, thorough: bool) -> None:
        if thorough:
            self._rewrite()
            self._empty_log(self._timeout)
        else:
            self._scrubbers.get().request()

    def close(self) -> None:
        if scrubber := self._scrubbers.take():
            scrubber.finish()
        self._readers.close()
        self._writer.close()
        self._guard.close()

    def _using(
        self, pool: Pool, work: Callable[[sqlite3.Connection], T], *, create: bool = False
    ) -> T:
        try:
            if create:
                self._file.create()
            return pool.use(work)
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StorageError:
        return StorageError(f"SQLite cannot use {self._file.path}: {explained(error)}")

    def _open_writer(self) -> sqlite3.Connection:
        connection = self._file.open(self._timeout)
        # SQLite's own wait backs off, so a busy process would keep the lock from the others.
        connection.executescript(f"PRAGMA busy_timeout = 0; {self._guard.pragma}")
        self._file.forget_log()
        self._guard.on_new_connection()
        return connection

    def _prepare(self, connection: sqlite3.Connection) -> None:
        """Bring the file up to date. One that is corrupt or too new is refused before any write."""
        read_pending = partial(transact, connection, lambda tx: _migrations.pending(tx.run, SQLITE))
        pending = _when_free(read_pending, self._timeout)
        if pending and not self._may_migrate:
            raise StorageError(f"{self._file.path} is not migrated; run its migrations first")
        _when_free(partial(runner(connection), "PRAGMA journal_mode = WAL", ()), self._timeout)
        if pending:
            # Another process may be upgrading a large file, which takes a while.
            patience = self._timeout if "0001_tables" in pending else _UPGRADE_SECONDS
            self._write(lambda tx: _migrations.apply(tx.run, SQLITE), patience, connection)

    def _write(
        self, work: Callable[[SQLiteTransaction], T], timeout: float, connection: sqlite3.Connection
    ) -> T:
        def begin() -> None:
            connection.execute("BEGIN IMMEDIATE")
            # A commit to a file that has lost its name would go nowhere.
            self._file.check_same()
            self._file.check_log()
            if not self._guard.admits():
                connection.rollback()
                raise sqlite3.OperationalError("database is locked")

        try:
            return transact(connection, work, partial(_when_free, begin, timeout))
        finally:
            self._guard.after_write(connection)

    def _write_for_host(
        self, work: Callable[[Transaction], T], host: HostConnection, one_event: bool
    ) -> T:
        theirs = host.dialect == "sqlite" and host.run("PRAGMA database_list", ())[0][2]
        ours = self._file.path
        try:
            self._file.check_same()
            leads_here = theirs and os.path.exists(theirs) and os.path.samefile(theirs, ours)
        except OSError as error:
            raise self._failure(error) from error
        if not leads_here:
            raise InvalidInputError(
                "connection", f"leads to another database than {ours}, where workers look"
            )
        lock_sqlite(host)
        return in_host_transaction(
            host, lambda: work(SQLiteTransaction(host.run)), one_event=one_event
        )

    def _rewrite(self) -> None:
        def rewrite(tx: SQLiteTransaction) -> None:
            # Page splits leave stale copies of rows. Emptying the table zeroes all its pages.
            tx.run("CREATE TEMP TABLE kept AS SELECT * FROM hookpost_webhooks", ())
            tx.run("DELETE FROM hookpost_webhooks", ())
            tx.run("INSERT INTO hookpost_webhooks SELECT * FROM temp.kept", ())
            tx.run("DROP TABLE temp.kept", ())

        self._using(self._writer, partial(self._write, rewrite, self._timeout))

    def _empty_log(self, timeout: float) -> None:
        def truncate(connection: sqlite3.Connection) -> None:
            [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            if busy:
                raise sqlite3.OperationalError("a long transaction keeps old pages locked")

        self._using(self._writer, lambda one: _when_free(partial(truncate, one), timeout))


def _when_free(step: Callable[[], T], timeout: float) -> T:
    deadline = time.monotonic() + timeout
    while True:
        try:
            return step()
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
        time.sleep(_POLL_SECONDS)
