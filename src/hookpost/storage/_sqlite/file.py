"""The database's file: making it, opening it, and noticing that it was replaced."""

import contextlib
import os
import sqlite3

from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage._sqlite.transaction import connect

_PRAGMAS = """
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = 67108864;
"""
_HAS_EFFECTIVE_IDS = os.access in os.supports_effective_ids


class File:
    def __init__(self, path: object) -> None:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not isinstance(text, str) or not text.strip() or "\0" in text:
            raise InvalidInputError("path", "must name a file")
        if text.strip().startswith((":memory:", "file:")) or "://" in text:
            raise InvalidInputError(
                "path", "must be a file's path, not a URL; for no file, use MemoryStorage()"
            )
        self.path = os.path.realpath(os.path.expanduser(text))
        self._inodes: dict[str, int] = {}

    def create(self) -> None:
        # SQLite gives the -wal and -shm files the mode that this file has when they are made.
        with contextlib.suppress(FileExistsError):
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if not os.access(self.path, os.W_OK) or not os.stat(self.path).st_mode & 0o222:
            raise StorageError(f"{self.path} is read-only; hookpost must be able to write it")

    def open(self, timeout: float) -> sqlite3.Connection:
        # SQLite would make a file that has gone anew: empty, and readable by all.
        self.check_same()
        connection = connect(self.path, timeout)
        try:
            connection.executescript(_PRAGMAS)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def check_same(self, suffix: str = "") -> None:
        """Raise unless the name still leads to the file that it led to at the first check."""
        inode = os.stat(self.path + suffix).st_ino
        if self._inodes.setdefault(suffix, inode) != inode:
            raise StorageError(
                f"{self.path}{suffix} was replaced while in use; stop every process that uses it, "
                "put the right files in place, and start them again"
            )

    def check_log(self) -> None:
        """Raise if the log was deleted under the connection that writes."""
        self.check_same("-shm")
        # A `stat` of the log would make Linux record a finer time for it, at every commit.
        if not os.access(f"{self.path}-wal", os.F_OK, effective_ids=_HAS_EFFECTIVE_IDS):
            raise StorageError(f"{self.path}-wal was deleted while in use; start the process again")

    def forget_log(self) -> None:
        self._inodes.pop("-shm", None)
