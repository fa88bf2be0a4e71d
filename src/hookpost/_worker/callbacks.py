"""Call one of the host's callbacks, in order, on a thread that no delivery waits for."""

import asyncio
import concurrent.futures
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
        self._unfinished = 0
        self._thread: threading.Thread | None = None
        self._closed = False
        self._at_host_loop = False

    def call_with(self, rows: Sequence[Row]) -> None:
        if self._function is None or not rows:
            return
        with self._changed:
            self._waiting += rows
            self._unfinished += len(rows)
            self._changed.notify_all()
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._run, name=f"hookpost-{self._name}", daemon=True
                )
                self._thread.start()

    def wait(self, deadline: float, *, last: bool = False) -> None:
        """Wait until every call has returned, unless this is one of them.

        A caller that blocks the host's loop cannot wait for calls on that loop. They run when it
        is free again or, if this is their `last` chance, on a loop of this thread's own.
        """
        if not self._unfinished or threading.current_thread() is self._thread:
            return
        blocking = self.host_loop is not None and asyncio._get_running_loop() is self.host_loop
        if blocking and last:
            self.host_loop, blocking = None, False
        with self._changed:
            self._changed.wait_for(
                lambda: not self._unfinished or (blocking and self._at_host_loop),
                deadline - time.monotonic(),
            )

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _run(self) -> None:
        runner = asyncio.Runner()
        while rows := self._next_rows():
            for record in self._records(rows):
                self._call(record, runner)
            with self._changed:
                self._unfinished -= len(rows)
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

        async def once() -> None:
            if taken.acquire(blocking=False):
                await outcome

        if self.host_loop is not None and self.host_loop.is_running():
            self._offer(self.host_loop, once)
        # The host's loop may have ended before the call began.
        if not taken.locked():
            runner.run(once())

    def _offer(
        self, loop: asyncio.AbstractEventLoop, call: Callable[[], Coroutine[Any, Any, None]]
    ) -> None:
        future = asyncio.run_coroutine_threadsafe(call(), loop)
        with self._changed:
            self._at_host_loop = True
            self._changed.notify_all()
        while not future.done() and loop.is_running() and self.host_loop is not None:
            concurrent.futures.wait([future], 0.05)
        self._at_host_loop = False
        if future.done() and not future.cancelled():
            future.result()
