"""Keep a write from restarting the log while another connection begins a checkpoint.

Before 3.51.3, SQLite can lose commits and corrupt the file when those two meet. A write restarts
the log only if all of it has been checkpointed, so such a write here also holds SQLite's own
checkpoint lock. The places in the `-shm` file are those of SQLite's "WAL-mode File Format".

A system without locks of that kind gets no automatic checkpoints. There the log is emptied by a
checkpoint that truncates it, which is as safe but makes every commit grow the file.
"""

import contextlib
import os
import sqlite3
import struct
import sys
import threading

from hookpost._values.process import PerProcess

if sys.platform == "linux":
    import fcntl

_AFFECTED = sqlite3.sqlite_version_info < (3, 51, 3)
_HAS_LOCKS = sys.platform == "linux"
# These are the count of frames in the log, and the count of those that are checkpointed.
_COUNTS = struct.Struct("=16xI76xI")
_CHECKPOINT_LOCK_BYTE = 121
_LONG_LOG_BYTES = 4 * 1024 * 1024


class _Descriptors:
    """Closing a file drops every lock that the process has on it, also those of SQLite.

    So a descriptor stays open until SQLite has deleted its file.
    """

    def __init__(self) -> None:
        self._open: dict[tuple[int, int], int] = {}
        self._changing = threading.RLock()

    def of(self, path: str) -> int:
        found = os.stat(path)
        key = found.st_dev, found.st_ino
        if key not in self._open:
            with self._changing:
                self.close_deleted()
                if key not in self._open:
                    self._open[key] = os.open(path, os.O_RDWR)
        return self._open[key]

    def close_deleted(self) -> None:
        with self._changing:
            for key, descriptor in list(self._open.items()):
                if os.fstat(descriptor).st_nlink == 0:
                    os.close(self._open.pop(key))


_descriptors = PerProcess(_Descriptors)


class LogGuard:
    """It serves one connection, whose user calls `admits` once it holds the write lock."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor: int | None = None
        self._locked: int | None = None
        self.pragma = "PRAGMA wal_autocheckpoint = 0" if _AFFECTED and not _HAS_LOCKS else ""

    def on_new_connection(self) -> None:
        """The `-shm` file lasts only as long as some connection does."""
        self._descriptor = None

    def admits(self) -> bool:
        """Whether the write may go on. If not, roll back and try again shortly."""
        if not (_AFFECTED and _HAS_LOCKS):
            return True
        if self._descriptor is None:
            self._descriptor = _descriptors.get().of(f"{self._path}-shm")
        descriptor = self._descriptor
        frames, checkpointed = _COUNTS.unpack(os.pread(descriptor, _COUNTS.size, 0))
        if frames == 0 or checkpointed < frames:
            return True
        try:
            _set_lock(descriptor, held=True)
        except BlockingIOError:
            return False
        self._locked = descriptor
        return True

    def after_write(self, connection: sqlite3.Connection) -> None:
        if self._locked is not None:
            _set_lock(self._locked, held=False)
            self._locked = None
        elif self.pragma:
            # The commit has its outcome, which a fault here must not hide.
            with contextlib.suppress(sqlite3.Error, OSError):
                if os.path.getsize(f"{self._path}-wal") > _LONG_LOG_BYTES:
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").close()

    def close(self) -> None:
        _descriptors.get().close_deleted()


def _set_lock(descriptor: int, *, held: bool) -> None:
    """This kind of lock belongs to the descriptor, so it also stops this process's connections."""
    if sys.platform == "linux":
        kind = fcntl.F_WRLCK if held else fcntl.F_UNLCK
        request = struct.pack("hhqqi4x", kind, os.SEEK_SET, _CHECKPOINT_LOCK_BYTE, 1, 0)
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, request)
