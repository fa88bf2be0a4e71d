"""SQLite connections that threads take turns on, and that never cross a fork."""

import contextlib
import functools
import os
import queue
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Pool:
    """Up to `size` connections, each opened on first use."""

    def __init__(
        self,
        size: int,
        connect: Callable[[], sqlite3.Connection],
        timeout: float,
        *,
        on_disk: bool = True,
    ) -> None:
        self._size = size
        self._connect = connect
        self._timeout = timeout
        self._on_disk = on_disk
        self._open: dict[int, sqlite3.Connection] = {}
        self._renew()
        weakref.finalize(self, _close_all, self._open).atexit = False
        _fork_guard().pools.add(self)

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        _fork_guard().notice_fork()
        place = self._take()
        try:
            if place not in self._open:
                self._open[place] = self._connect()
            return work(self._open[place])
        finally:
            self._free.put(place)

    def close(self) -> None:
        self._give_back(self._take_all())

    def _take(self) -> int:
        """Only the first in line takes a place, or a busy thread would keep retaking its own."""
        deadline = time.monotonic() + self._timeout
        if self._first_in_line.acquire(timeout=self._timeout):
            try:
                with contextlib.suppress(queue.Empty):
                    return self._free.get(timeout=max(deadline - time.monotonic(), 0))
            finally:
                self._first_in_line.release()
        raise sqlite3.OperationalError("database is locked")

    def _renew(self) -> None:
        self._first_in_line = threading.Lock()
        self._free: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._give_back(list(range(self._size)))

    def _take_all(self) -> list[int]:
        with _fork_guard().one_taker:
            places = [self._free.get() for _ in range(self._size)]
        self._close_files()
        return places

    def _close_files(self) -> None:
        if self._on_disk:
            _close_all(self._open)

    def _give_back(self, places: list[int]) -> None:
        for place in places:
            self._free.put(place)


def _close_all(connections: dict[int, sqlite3.Connection]) -> None:
    while connections:
        connections.popitem()[1].close()


class _ForkGuard:
    """Closes every connection before a fork.

    A child that inherits an open one believes that it holds its parent's file locks, and loses
    commits even on connections of its own.
    """

    def __init__(self) -> None:
        self.pools: weakref.WeakSet[Pool] = weakref.WeakSet()
        self.one_taker = threading.RLock()
        self._taken: list[tuple[Pool, list[int]]] = []
        self._pid = os.getpid()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before, after_in_parent=self._in_parent, after_in_child=self._in_child
            )

    def notice_fork(self) -> None:
        """A fork made in C, as by uWSGI, runs no hook, so its child closes what it inherited."""
        if self._pid != os.getpid():
            with self.one_taker:
                if self._pid != os.getpid():
                    for pool in list(self.pools):
                        pool._close_files()
                        pool._renew()
                    self._pid = os.getpid()

    def _before(self) -> None:
        self.one_taker.acquire()
        self._taken = [(pool, pool._take_all()) for pool in list(self.pools)]

    def _in_parent(self) -> None:
        while self._taken:
            pool, places = self._taken.pop()
            pool._give_back(places)
        self.one_taker.release()

    def _in_child(self) -> None:
        self.one_taker = threading.RLock()
        self._pid = os.getpid()
        while self._taken:
            self._taken.pop()[0]._renew()


_fork_guard = functools.cache(_ForkGuard)
