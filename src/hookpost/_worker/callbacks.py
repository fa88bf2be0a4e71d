"""Call one of the host's callbacks, in order, on a thread that no delivery waits for."""

import asyncio
import concurrent.futures
import contextvars
import inspect
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, Generic, TypeVar

from hookpost._telemetry.health import Health
from hookpost.errors import StorageError

Row = TypeVar("Row")

_BATCH = 50
_inside = contextvars.ContextVar("hookpost_callback", default=False)


class Callback(Generic[Row]):
    """Rows wait here without their bodies. `load` turns a batch of them into records."""

    def __init__(
        self,
        name: str,
        function: Callable[[Any], object] | None,
        load: Callable[[list[Row]], Iterable[object]],
        health: Health,
    ) -> None:
        self.host_loop: asyncio.AbstractEventLoop | None = None
        self._name = name
        self._function = function
        self._load = load
        self._health = health
        self._changed = threading.Condition()
        self._waiting: deque[Row] = deque()
        self._given = 0
        self._called = 0
        self._thread: threading.Thread | None = None
        self._closed = False
        self._at_host_loop = False

    def call_with(self, rows: Sequence[Row]) -> None:
        if self._function is None or not rows:
            return
        with self._changed:
            self._waiting += rows
            self._given += len(rows)
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._run, name=f"hookpost-{self._name}", daemon=True
                )
                self._thread.start()

    def wait(self, deadline: float, *, last: bool = False) -> None:
        """Wait until the calls so far have returned, unless a callback is the caller.

        A caller that blocks the host's loop cannot wait for calls on that loop. They run when it
        is free again or, if this is their `last` chance, on a loop of this thread's own.
        """
        given = self._given
        if self._called == given or _inside.get():
            return
        blocking = self.host_loop is not None and asyncio._get_running_loop() is self.host_loop
        if blocking and last:
            self.host_loop, blocking = None, False
        with self._changed:
            self._changed.wait_for(
                lambda: self._called >= given or (blocking and self._at_host_loop),
                deadline - time.monotonic(),
            )

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        _inside.set(True)
        runner = asyncio.Runner()
        while rows := self._next_rows():
            for record in self._records(rows):
                self._call(record, runner)
            with self._changed:
                self._called += len(rows)
                self._changed.notify_all()
        runner.close()

    def _next_rows(self) -> list[Row]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            return [self._waiting.popleft() for _ in range(min(_BATCH, len(self._waiting)))]

    def _records(self, rows: list[Row]) -> Iterable[object]:
        while True:
            try:
                return self._load(rows)
            except StorageError as error:
                self._health.report(self._name, f"{self._name} cannot be called: {error}")
            if self._closed:
                return ()
            time.sleep(0.5)

    def _call(self, record: object, runner: asyncio.Runner) -> None:
        assert self._function is not None
        try:
            outcome = self._function(record)
            if inspect.isawaitable(outcome):
                self._finish(outcome, runner)
        except BaseException as error:
            problem = f"{self._name} raised {type(error).__name__}"
            self._health.report(self._name, problem, trace=True)
        else:
            self._health.clear(self._name)

    def _finish(self, outcome: Awaitable[object], runner: asyncio.Runner) -> None:
        """An async host's clients belong to its loop, so its callback runs there."""

        taken = threading.Lock()

        async def awaited() -> None:
            await outcome

        async def once() -> None:
            if taken.acquire(blocking=False):
                await outcome

        loop = self.host_loop
        if loop is not None and loop.is_running() and self._offer(loop, once):
            return
        if not taken.acquire(blocking=False):
            raise asyncio.CancelledError("the host's loop ended while the callback ran")
        runner.run(awaited())

    def _offer(
        self, loop: asyncio.AbstractEventLoop, call: Callable[[], Coroutine[Any, Any, None]]
    ) -> bool:
        """Return whether the loop saw the call through."""
        future = asyncio.run_coroutine_threadsafe(call(), loop)
        with self._changed:
            self._at_host_loop = True
            self._changed.notify_all()
        while not future.done() and loop.is_running() and self.host_loop is not None:
            concurrent.futures.wait([future], 0.05)
        self._at_host_loop = False
        if not future.done() or future.cancelled():
            return False
        future.result()
        return True
