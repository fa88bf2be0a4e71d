"""The thread that takes turns at the queue for as long as anyone wants work done."""

import contextlib
import threading
import time
from collections.abc import Callable, Collection, Sequence
from queue import Empty, SimpleQueue

from hookpost._queue.context import Context
from hookpost._queue.turns import Turn, Turns
from hookpost._rules.attempts import Result
from hookpost._telemetry.health import Health
from hookpost._worker.courier import Courier
from hookpost._worker.retention import Retention
from hookpost.errors import StorageError

_AFTER_A_FAULT = 0.25
_SECONDS_TO_SEND = 0.00015
_LONGEST_LINGER = 0.03

MakeCourier = Callable[[Callable[[list[Result]], None]], Courier]


class Demand:
    """A caller's wish. With no `any_job` and no `jobs`, it is to see all in flight recorded."""

    def __init__(self, *, any_job: bool = False, jobs: Collection[str] = ()) -> None:
        self.any_job = any_job
        self.jobs = frozenset(jobs)
        self.attempts = 0
        self.error: Exception | None = None
        self.met = threading.Event()


class Pump:
    def __init__(
        self,
        context: Context,
        health: Health,
        make_courier: MakeCourier,
        report: Callable[[Turn], None],
    ) -> None:
        self.running = False
        """Whether to keep sending with no demand."""
        self.demands: set[Demand] = set()
        self._health = health
        self._report = report
        self._turns = Turns(context, health)
        self._retention = Retention(context)
        self._inbox: SimpleQueue[tuple[Sequence[Result], Sequence[str]]] = SimpleQueue()
        self._closed = False
        self._orphaned = False
        self.courier = make_courier(lambda results: self._inbox.put((results, ())))
        self._thread = threading.Thread(target=self._run, name="hookpost-queue", daemon=True)
        self._thread.start()

    def wake(self, webhook_ids: Sequence[str] = ()) -> None:
        """Make it take a turn. `webhook_ids` are those known to have new work."""
        self._inbox.put(((), webhook_ids))

    def wait_for(self, demand: Demand, timeout: float | None) -> bool:
        """Return whether the demand was met, or has no more to wait for, in time."""
        self.demands.add(demand)
        self.wake()
        try:
            return self._closed or demand.met.wait(timeout)
        finally:
            self.demands.discard(demand)

    def end_when_idle(self) -> None:
        """Safe to call from a finaliser."""
        self._orphaned = True
        self.wake()

    def close(self, timeout: float) -> None:
        self._closed = True
        self.wake()
        self._thread.join(timeout)

    def _run(self) -> None:
        wait: float | None = None
        while not self._closed:
            self._collect(wait)
            demands = self.demands.copy()
            if self.running or demands or self._turns.unfinished or self._turns.closing:
                wait = self._serve(demands)
            elif self._orphaned:
                break
            else:
                wait = None
        for demand in self.demands.copy():
            self.meet(demand)
        self.courier.close()

    def _collect(self, wait: float | None) -> None:
        """Wait for news, then take in all that has come."""
        with contextlib.suppress(Empty):
            if not self._inbox.qsize():
                self._take_in(wait)
            for _ in range(self._inbox.qsize()):
                self._take_in(0)

    def _linger(self, started: int) -> None:
        """Leave the GIL to the courier while it sends. Quick answers then share the next turn."""
        deadline = time.monotonic() + min(started * _SECONDS_TO_SEND, _LONGEST_LINGER)
        with contextlib.suppress(Empty):
            while self._turns.expects_quick_answers and (left := deadline - time.monotonic()) > 0:
                self._take_in(left)

    def _take_in(self, wait: float | None) -> None:
        results, webhook_ids = self._inbox.get(timeout=wait)
        self._turns.hand_in(results)
        self._turns.hint(webhook_ids)

    def _serve(self, demands: set[Demand]) -> float:
        """Take one turn, and return how long to wait for the next."""
        any_job = self.running or any(demand.any_job for demand in demands)
        wanted = {id for demand in demands for id in demand.jobs}
        try:
            turn = self._turns.take(any_job=any_job, wanted=wanted)
            if turn.started:
                self.courier.send(turn.started)
            for demand in demands:
                demand.attempts += len(turn.started)
            self._report(turn)
            pruning = any_job and self._retention.step()
        except Exception as error:
            expected = isinstance(error, StorageError)
            self._health.report("the worker", f"the worker is held up: {error}", trace=not expected)
            for demand in demands:
                if demand.any_job or demand.jobs:
                    self.meet(demand, error)
            return _AFTER_A_FAULT
        self._health.clear("the worker")
        for demand in demands:
            if demand.jobs:
                met = demand.jobs.isdisjoint(turn.awaited)
            else:
                met = not self._turns.unfinished and (
                    not demand.any_job or (turn.idle and not pruning)
                )
            if met and not self._turns.closing:
                self.meet(demand)
        self._linger(len(turn.started))
        return 0 if pruning else turn.next_in

    def meet(self, demand: Demand, error: Exception | None = None) -> None:
        self.demands.discard(demand)
        demand.error = error
        demand.met.set()
