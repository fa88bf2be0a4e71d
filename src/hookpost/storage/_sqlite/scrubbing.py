"""Get old secrets out of the files as soon as can be, at a bounded share of the time."""

import atexit
import contextlib
import threading
import time
from collections.abc import Callable

from hookpost.errors import StorageError

_QUICK_SECONDS = 0.05
_RETRY_SECONDS = 0.25
_RESTS_PER_REWRITE = 10


class Scrubber:
    """`rewrite` clears the webhooks' pages. `empty_log` raises while a reader needs the log."""

    def __init__(self, rewrite: Callable[[], None], empty_log: Callable[[], None]) -> None:
        self._rewrite = rewrite
        self._empty_log = empty_log
        self._working = threading.RLock()
        self._owes_rewrite = False
        self._owes_log = False
        self._next_rewrite_at = 0.0
        self._timer: threading.Timer | None = None

    def request(self) -> None:
        with self._working:
            self._owes_rewrite = self._owes_log = True
            if time.monotonic() >= self._next_rewrite_at:
                self._try()
            self._come_back()

    def finish(self) -> None:
        """Make a last try at what is owed."""
        with self._working:
            self._forget_timer()
            self._try()

    def _try(self) -> None:
        with contextlib.suppress(StorageError):
            if self._owes_rewrite:
                started = time.monotonic()
                self._rewrite()
                self._owes_rewrite = False
                if (took := time.monotonic() - started) > _QUICK_SECONDS:
                    self._next_rewrite_at = time.monotonic() + took * _RESTS_PER_REWRITE
            if self._owes_log:
                self._empty_log()
                self._owes_log = False

    def _come_back(self) -> None:
        if self._owes_log and self._timer is None:
            wait = max(_RETRY_SECONDS, self._next_rewrite_at - time.monotonic())
            self._timer = threading.Timer(wait, self._again)
            self._timer.name, self._timer.daemon = "hookpost-scrub", True
            self._timer.start()
            atexit.register(self.finish)

    def _again(self) -> None:
        with self._working:
            if self._timer is not None:
                self.finish()
                self._come_back()

    def _forget_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
            atexit.unregister(self.finish)
