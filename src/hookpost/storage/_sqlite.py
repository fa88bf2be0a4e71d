"""The backend for one machine."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

from hookpost._values.times import Duration, to_seconds
from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _sqlite_file
from hookpost.storage._protocol import HostConnection, Transaction
from hookpost.storage._sql import in_host_transaction
from hookpost.storage._sqlite_pool import Pool
from hookpost.storage._sqlite_sql import SQLiteTransaction, connect, transact

if sys.platform != "win32":
    import fcntl

T = TypeVar("T")

_READERS = 4
_PRAGMAS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 67108864;
"""


class SQLiteStorage:
    """A SQLite file in WAL mode, with synced commits. Any number of processes may share it.

    Args:
        path: The file, which may be the host's own database. A new one is readable by its
            owner only.
        timeout: How long to wait for a lock before raising `StorageError`.
    """

    def __init__(self, path: str | os.PathLike[str], *, timeout: Duration = 5) -> None:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise InvalidInputError("path", "must name a file")
        if text.strip().startswith((":memory:", "file:")) or "://" in text:
            raise InvalidInputError(
                "path", "must be a file's path, not a URL; for no file, use MemoryStorage()"
            )
        self._path = os.path.realpath(os.path.expanduser(text))
        self.name = os.path.basename(self._path)
        self._timeout = min(to_seconds(timeout, "timeout"), 86_400)
        opener = partial(_open, self._path, self._timeout)
        self._writer = Pool(1, opener, self._timeout)
        self._readers = Pool(_READERS, opener, self._timeout)
        try:
            self._using(self._writer, self._prepare, create=True)
        except StorageError:
            self.close()
            raise

    def __repr__(self) -> str:
        return f"SQLiteStorage({self._path!r})"

    def read(self, work: Callable[[Transaction], T]) -> T:
        return self._using(self._readers, lambda connection: transact(connection, "BEGIN", work))

    def write(self, work: Callable[[Transaction], T], host: HostConnection | None = None) -> T:
        if host is not None:
            return self._write_for_host(work, host)
        return self._using(
            self._writer,
            lambda connection: self._alone(lambda: transact(connection, "BEGIN IMMEDIATE", work)),
        )

    def scrub(self, *, thorough: bool) -> None:
        def rewrite(tx: Transaction) -> None:
            # Page splits leave stale copies of rows. Emptying the table zeroes all its pages.
            assert isinstance(tx, SQLiteTransaction)
            tx.run("CREATE TEMP TABLE kept AS SELECT * FROM hookpost_webhooks", ())
            tx.run("DELETE FROM hookpost_webhooks", ())
            tx.run("INSERT INTO hookpost_webhooks SELECT * FROM temp.kept", ())
            tx.run("DROP TABLE temp.kept", ())

        def empty_wal(connection: sqlite3.Connection) -> None:
            usual = round(self._timeout * 1000)
            connection.execute(f"PRAGMA busy_timeout = {usual if thorough else 0}").close()
            try:
                [(busy, _, _)] = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            finally:
                connection.execute(f"PRAGMA busy_timeout = {usual}").close()
            if busy:
                raise sqlite3.OperationalError("a long transaction keeps old pages; try again")

        if thorough:
            self.write(rewrite)
        self._using(self._writer, lambda connection: self._alone(lambda: empty_wal(connection)))

    def close(self) -> None:
        self._readers.close()
        self._writer.close()

    def _prepare(self, connection: sqlite3.Connection) -> None:
        _sqlite_file.prepare(connection, self._timeout, self._alone)

    def _using(
        self, pool: Pool, work: Callable[[sqlite3.Connection], T], *, create: bool = False
    ) -> T:
        try:
            if create:
                _sqlite_file.create(self._path)
            return pool.use(work)
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"SQLite cannot use {self._path}: {error}") from error

    def _alone(self, work: Callable[[], T]) -> T:
        """Run `work` while no other hookpost connection writes or checkpoints.

        Before 3.51.3, SQLite can corrupt a WAL file when one connection writes as another
        checkpoints. This lock also changes hands faster than SQLite's own, which backs off.
        """
        if sys.platform == "win32":
            return work()
        deadline = time.monotonic() + self._timeout
        descriptor = os.open(f"{self._path}-lock", os.O_CREAT | os.O_RDONLY, self._mode)
        try:
            while True:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if time.monotonic() > deadline:
                        raise sqlite3.OperationalError("database is locked") from None
                    time.sleep(0.0005)
            return work()
        finally:
            os.close(descriptor)

    @cached_property
    def _mode(self) -> int:
        return os.stat(self._path).st_mode & 0o666

    def _write_for_host(self, work: Callable[[Transaction], T], host: HostConnection) -> T:
        theirs = host.dialect == "sqlite" and host.run("PRAGMA database_list", ())[0][2]
        if not (theirs and os.path.exists(theirs) and os.path.samefile(theirs, self._path)):
            raise InvalidInputError(
                "connection", f"leads to another database than {self._path}, where workers look"
            )
        # A write comes first. It makes the driver open its transaction as for the host's own
        # writes, and it waits for the lock, which SQLite will not do once a read has come.
        host.run("DELETE FROM hookpost_subscriptions WHERE 0", ())
        return in_host_transaction(
            host, "BEGIN IMMEDIATE", lambda: work(SQLiteTransaction(host.run))
        )


def _open(path: str, timeout: float) -> sqlite3.Connection:
    # SQLite would make a file that has gone anew: empty, and readable by all.
    os.stat(path)
    connection = connect(path, timeout)
    try:
        connection.executescript(_PRAGMAS)
    except sqlite3.Error:
        connection.close()
        raise
    return connection
