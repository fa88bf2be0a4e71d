"""The worker's life in one process: start, drain, stop and close. Any thread may call it."""

import asyncio
import concurrent.futures
import contextlib
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import attrs

from hookpost._history import backlog
from hookpost._http.options import HttpOptions
from hookpost._queue.rules import Rules
from hookpost._stored.database import Database, closed
from hookpost._telemetry.health import Health
from hookpost._values.threads import in_new_thread
from hookpost._webhooks.credentials import Vault
from hookpost._worker.callbacks import Callback
from hookpost._worker.demands import Demand
from hookpost._worker.loop import Loop
from hookpost._worker.owed import Owed
from hookpost._worker.reporting import Reporter
from hookpost.errors import HookpostError, StorageError
from hookpost.records import Stats

GRACE_SECONDS = 1.0
"""How long to wait for callbacks after a drain, for last attempts to be recorded, and at exit."""


@attrs.frozen(kw_only=True)
class WorkerOptions:
    database: Database
    rules: Rules
    http: HttpOptions
    vault: Vault
    retention: int | None
    callbacks: Mapping[str, Callable[..., object]]


class Worker:
    """Its threads start on first use."""

    def __init__(self, options: WorkerOptions) -> None:
        self._options = options
        self._database = database = options.database
        self._timeout = options.http.timeout
        self._health = Health()
        self._callbacks = [
            Callback(function, Owed(name, database, options.vault), database, self._health)
            for name, function in options.callbacks.items()
        ]
        self._starting = threading.Lock()
        self._loop: Loop | None = None
        self._starts = 0
        """A stop that still waits, as after its task was cancelled, yields to a later start."""

    @property
    def running(self) -> bool:
        return self._loop is not None and self._loop.running

    def check_may_send(self) -> None:
        _check_real_threads()
        if self._database.borrowed is not None:
            self._database.borrowed.check_may_send()

    def offer_loop(self, *, firmly: bool = False) -> None:
        """Let async callbacks run on the caller's event loop."""
        for callback in self._callbacks:
            callback.host_loop.offer(firmly=firmly)

    def wake(self, webhook_ids: Sequence[str]) -> None:
        """Say that these webhooks have new work, so that it does not wait for a poll."""
        if self._loop is not None and self._loop.running:
            self._loop.wake(webhook_ids)

    def wake_callbacks(self) -> None:
        for callback in self._callbacks:
            callback.wake(stay=self.running)

    def start(self) -> None:
        loop = self._started_loop()
        self._starts += 1
        loop.running = True
        # A worker that is left running goes on, and stops at exit, though its dispatcher is gone.
        _running.add(self)
        loop.wake()

    def wait_for(self, demand: Demand, timeout: float | None) -> None:
        """Return once the demand is met, and the calls that it gave rise to are made."""
        if self._wait(self._started_loop(), demand, timeout):
            self._catch_up_on_calls()

    async def await_for(self, demand: Demand, timeout: float | None) -> None:
        """The same with no thread, so that a caller that is cancelled leaves nothing behind."""
        loop = self._started_loop()
        loop.submit(demand)
        try:
            await asyncio.wait([asyncio.wrap_future(demand.met)], timeout=timeout)
        finally:
            loop.demands.discard(demand)
        if self._callbacks and demand.met.done():
            await in_new_thread("hookpost-call", self._catch_up_on_calls)

    def finish(self) -> None:
        """Send what is due, then stop. Whatever cannot be sent now is safely stored."""
        starts = self._starts
        try:
            if self.running:
                with contextlib.suppress(StorageError):
                    self.wait_for(Demand(any_job=True), self._timeout)
        finally:
            if starts == self._starts:
                self.stop(None)

    def stop(self, timeout: float | None) -> None:
        timeout = self._timeout + GRACE_SECONDS if timeout is None else timeout
        deadline, starts = time.monotonic() + timeout, self._starts
        _running.discard(self)
        if (loop := self._loop) is not None:
            loop.running = False
            for demand in loop.demands.copy():
                if demand.any_job:
                    loop.meet(demand)
            if not self._wait(loop, Demand(), timeout) and starts == self._starts:
                self._wait(loop, Demand(abandon=True), GRACE_SECONDS)
        for callback in self._callbacks:
            if starts == self._starts:
                callback.leave(deadline)

    def close(self, timeout: float | None = None) -> None:
        """Close for good. Callers that keep sending meanwhile do not prolong it."""
        with self._starting:
            self._database.closing = True
        for callback in self._callbacks:
            callback.host_loop.give_up_if_blocked()
        self.stop(timeout)
        loop, self._loop = self._loop, None
        if loop is not None:
            loop.close(GRACE_SECONDS)

    def stats(self, database: Database) -> Stats:
        return backlog.stats(database, running=self.running, problems=self._health.problems())

    def _wait(self, loop: Loop, demand: Demand, timeout: float | None) -> bool:
        """Return whether the demand was met in time."""
        loop.submit(demand)
        try:
            if self._database.is_private():
                loop.work_here(demand, timeout)
            else:
                concurrent.futures.wait([demand.met], timeout)
        finally:
            loop.demands.discard(demand)
        return demand.met.done()

    def _catch_up_on_calls(self) -> None:
        self.wake_callbacks()
        deadline = time.monotonic() + GRACE_SECONDS
        for callback in self._callbacks:
            callback.wait(deadline)

    def _started_loop(self) -> Loop:
        _check_real_threads()
        with self._starting:
            if self._database.closing:
                raise closed()
            if self._loop is None:
                options = self._options
                reporter = Reporter(self._database, self._health, self._callbacks)
                self._loop = Loop(
                    self._database, options.rules, options.http, options.retention, reporter
                )
                # A finaliser also runs at exit, and unlike a hook it keeps nothing alive.
                weakref.finalize(self, partial(_stop_at_exit, weakref.ref(self), os.getpid()))
            if not self._database.is_private():
                self._loop.start_thread()
            return self._loop


_running: set[Worker] = set()


def _stop_at_exit(reference: "weakref.ref[Worker]", pid: int) -> None:
    worker = reference()
    # A forked child inherits this, but not the threads.
    if worker is not None and os.getpid() == pid and not worker._database.is_private():
        worker.close(GRACE_SECONDS)


def _check_real_threads() -> None:
    """A greenlet that waits inside libcurl or SQLite stops every other one in the process."""
    for library, module, ask, patched in (
        ("gevent", "gevent.monkey", "is_module_patched", "threading"),
        ("eventlet", "eventlet.patcher", "is_monkey_patched", "thread"),
    ):
        if module in sys.modules and getattr(sys.modules[module], ask)(patched):
            raise HookpostError(
                f"the worker cannot run in a process that {library} has patched; publish here, "
                "and run the worker apart, in a process of its own that calls run()"
            )
