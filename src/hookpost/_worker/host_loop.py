"""Where async callbacks run. An async host's clients belong to its loop, so they run there."""

import asyncio
import concurrent.futures
import inspect
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

_POLL_SECONDS = 0.05


class LoopEndedError(Exception):
    """The host's loop ended, or cancelled its tasks, while a callback ran."""


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


async def _awaited(outcome: Awaitable[object]) -> None:
    """A cancellation that the callback raises itself is its failure, and no end of the loop."""
    try:
        await outcome
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("the callback raised CancelledError") from error


class HostLoop:
    """It serves one callback."""

    def __init__(self) -> None:
        self._host: asyncio.AbstractEventLoop | None = None
        self._own: asyncio.AbstractEventLoop | None = None
        self._is_waiting = False

    def offer(self, *, firmly: bool) -> None:
        """Use the caller's loop. Unless `firmly`, a loop that still runs keeps its place."""
        if firmly or self._host is None or not self._host.is_running():
            self._host = asyncio.get_running_loop()

    def is_blocked_by_caller(self) -> bool:
        return self._is_waiting and _running_loop() is self._host

    def give_up_if_blocked(self) -> None:
        """The caller is about to block its loop for the last time, so calls must go elsewhere."""
        if _running_loop() is self._host:
            self._host = None

    def finish(self, outcome: object) -> None:
        """See what a callback returned through, if it is awaitable."""
        if not inspect.isawaitable(outcome):
            return
        taken = threading.Lock()

        async def once() -> None:
            if taken.acquire(blocking=False):
                await _awaited(outcome)

        if self._run_at_host(once):
            return
        if not taken.acquire(blocking=False):
            raise LoopEndedError("the host's loop ended while the callback ran")
        self._run_here(outcome)

    def _run_at_host(self, call: Callable[[], Coroutine[Any, Any, None]]) -> bool:
        """Return whether the host's loop saw the call through."""
        loop = self._host
        if loop is None or not loop.is_running():
            return False
        future = asyncio.run_coroutine_threadsafe(call(), loop)
        self._is_waiting = True
        while not future.done() and loop.is_running() and self._host is not None:
            concurrent.futures.wait([future], _POLL_SECONDS)
        self._is_waiting = False
        if not future.done() or future.cancelled():
            return False
        future.result()
        return True

    def _run_here(self, outcome: Awaitable[object]) -> None:
        # The loop outlives the callback's threads, since the callback's clients may belong to it.
        if self._own is None:
            self._own = asyncio.new_event_loop()
            weakref.finalize(self, self._own.close).atexit = False
        self._own.run_until_complete(outcome)
