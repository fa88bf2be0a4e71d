"""The worker's life in one process: start, drain, stop and close. Any thread may call it."""

import asyncio
import atexit
import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

from hookpost._http.options import HttpOptions
from hookpost._queue import history, views
from hookpost._queue.context import Context, closed
from hookpost._queue.turns import Turn
from hookpost._telemetry import logs, otel
from hookpost._telemetry.health import Health
from hookpost._values.times import SECOND
from hookpost._worker.callbacks import Callback
from hookpost._worker.courier import Courier
from hookpost._worker.pump import Demand, Pump
from hookpost.errors import StorageError
from hookpost.records import Stats
from hookpost.storage._rows import LogRow, WebhookRow

# How long to wait for callbacks after a drain, for abandoned attempts to be recorded, and at exit.
_GRACE_SECONDS = 1.0


class Worker:
    """Its threads start on first use."""

    def __init__(
        self,
        context: Context,
        http: HttpOptions,
        on_delivery: Callable[[Any], object] | None,
        on_disabled: Callable[[Any], object] | None,
    ) -> None:
        self._context = context
        self._http = http
        self._pid = os.getpid()
        self._timeout = context.timeout / SECOND
        self._health = Health()
        self._otel = otel.Reporter(context.storage.name, self.stats)
        self.on_delivery = Callback[LogRow](
            "on_delivery",
            on_delivery,
            lambda rows: history.as_deliveries(context, rows),
            self._health,
        )
        self._on_disabled = Callback[WebhookRow](
            "on_disabled", on_disabled, lambda rows: map(views.webhook, rows), self._health
        )
        self._callbacks: tuple[Callback[Any], ...] = (self.on_delivery, self._on_disabled)
        self._starting = threading.Lock()
        self._pump: Pump | None = None

    @property
    def running(self) -> bool:
        return self._pump is not None and self._pump.running

    def run_callbacks_on(self, loop: asyncio.AbstractEventLoop) -> None:
        for callback in self._callbacks:
            callback.host_loop = loop

    def wake(self, webhook_ids: Sequence[str]) -> None:
        """Say that these webhooks have new work, so that it does not wait for a poll."""
        if self._pump is not None and self._pump.running:
            self._pump.wake(webhook_ids)

    def start(self) -> None:
        pump = self._started_pump()
        pump.running = True
        pump.wake()

    def drain(self, timeout: float | None) -> int:
        demand = Demand(any_job=True)
        if self._started_pump().wait_for(demand, timeout):
            self._wait_for_callbacks(time.monotonic() + _GRACE_SECONDS)
        if demand.error is not None:
            raise demand.error
        return demand.attempts

    def attempt(self, job_ids: Collection[str]) -> None:
        """See these jobs' attempts made, by this worker or another, unless they are held back."""
        if job_ids:
            # The event is stored, so a close at this moment only leaves its attempts pending.
            with contextlib.suppress(StorageError):
                self._started_pump().wait_for(Demand(jobs=job_ids), None)
            self._wait_for_callbacks(time.monotonic() + _GRACE_SECONDS)

    def finish(self) -> None:
        """Send what is due, then stop. Whatever cannot be sent now is safely stored."""
        try:
            if self.running:
                with contextlib.suppress(StorageError):
                    self.drain(self._timeout)
        finally:
            self.stop(None)

    def stop(self, timeout: float | None) -> None:
        pump = self._pump
        if pump is None:
            return
        timeout = self._timeout + _GRACE_SECONDS if timeout is None else timeout
        deadline = time.monotonic() + timeout
        pump.running = False
        for demand in pump.demands.copy():
            if demand.any_job:
                pump.meet(demand)
        if not pump.wait_for(Demand(), timeout):
            pump.courier.abandon()
            pump.wait_for(Demand(), _GRACE_SECONDS)
        self._wait_for_callbacks(deadline)

    def retire(self) -> None:
        """Close for good. Callers that keep sending meanwhile do not prolong it."""
        with self._starting:
            self._context.closing = True
        self._close(None)

    def _close(self, timeout: float | None) -> None:
        self.stop(timeout)
        deadline = time.monotonic() + (self._timeout if timeout is None else 0)
        self._wait_for_callbacks(deadline, last=True)
        pump, self._pump = self._pump, None
        atexit.unregister(self._at_exit)
        if pump is not None:
            pump.close(_GRACE_SECONDS)
        for callback in self._callbacks:
            callback.close()

    def orphan(self) -> None:
        """The dispatcher is gone, so the threads may end, unless the worker was left running."""
        if not self.running:
            atexit.unregister(self._at_exit)
            if self._pump is not None:
                self._pump.end_when_idle()
            for callback in self._callbacks:
                callback.close()

    def stats(self) -> Stats:
        problems = self._health.problems()
        try:
            return history.with_backlog(self._context, Stats(self.running, not problems, problems))
        except StorageError as error:
            return Stats(self.running, False, (*problems, str(error)))

    def _started_pump(self) -> Pump:
        with self._starting:
            if self._context.closing:
                raise closed()
            if self._pump is None:
                self._pump = Pump(
                    self._context,
                    self._health,
                    lambda hand_in: Courier(self._http, self._context.now, hand_in),
                    self._report,
                )
                atexit.register(self._at_exit)
            return self._pump

    def _at_exit(self) -> None:
        # A forked child inherits this hook, but not the threads.
        if os.getpid() == self._pid:
            self._close(_GRACE_SECONDS)

    def _wait_for_callbacks(self, deadline: float, *, last: bool = False) -> None:
        for callback in self._callbacks:
            callback.wait(deadline, last=last)

    def _report(self, turn: Turn) -> None:
        self.on_delivery.call_with([*turn.finished, *turn.cancelled])
        self._on_disabled.call_with(turn.disabled)
        logs.finished(turn.finished)
        for webhook in turn.disabled:
            logs.disabled(webhook)
        self._otel.finished(turn.results, self._context.now())
