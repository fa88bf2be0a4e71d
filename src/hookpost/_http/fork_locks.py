"""Locks that a fork waits for.

libcurl, OpenSSL and `getaddrinfo` have locks of their own, and run without the GIL. A child that is
forked while another thread holds one would wait for it for ever, at its first request.
"""

import contextlib
import functools
import math
import os
import threading
import time
import weakref


def new(seconds: float = math.inf) -> "threading.RLock":
    """For so long from now, a fork that Python makes waits while another thread holds it.

    Do not call this while holding such a lock: it waits for a fork that is under way.
    """
    lock = threading.RLock()
    _registry().add(lock, time.monotonic() + seconds)
    return lock


class _Registry:
    def __init__(self) -> None:
        self._empty()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._take_all, after_in_parent=self._give_back, after_in_child=self._empty
            )

    def add(self, lock: "threading.RLock", deadline: float) -> None:
        with self._one_at_a_time:
            self._deadlines[lock] = deadline

    def _take_all(self) -> None:
        self._taken.enter_context(self._one_at_a_time)
        for lock, deadline in list(self._deadlines.items()):
            seconds = -1 if deadline == math.inf else max(deadline - time.monotonic(), 0)
            if lock.acquire(timeout=seconds):
                self._taken.callback(lock.release)

    def _give_back(self) -> None:
        self._taken.pop_all().close()

    def _empty(self) -> None:
        self._one_at_a_time = threading.RLock()
        self._deadlines = weakref.WeakKeyDictionary["threading.RLock", float]()
        self._taken = contextlib.ExitStack()


_registry = functools.cache(_Registry)
