"""Run the scheduler for as long as anyone wants work done, and pass its requests on."""

import contextlib
import queue
import threading
import time
import weakref
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hookpost._http.messages import Reply
from hookpost._http.options import HttpOptions
from hookpost._http.request_loop import RequestLoop
from hookpost._queue.rules import Rules
from hookpost._stored.database import Database
from hookpost._worker.demands import Demand
from hookpost._worker.reporting import Reporter
from hookpost._worker.retention import Retention
from hookpost._worker.scheduler import Scheduler, Step

_AFTER_A_FAULT_SECONDS = 0.25
_SECONDS_TO_SEND = 0.00015
_LONGEST_LINGER_SECONDS = 0.03
_QUICK_MS = 50


class _News(NamedTuple):
    replies: Sequence[tuple[str, Reply]] = ()
    ended_at: int = 0
    webhook_ids: Sequence[str] = ()


class Loop:
    """Its threads refer to it only while it is busy, so they end once its dispatcher is dropped."""

    def __init__(
        self,
        database: Database,
        rules: Rules,
        http: HttpOptions,
        retention: int | None,
        reporter: Reporter,
    ) -> None:
        self.running = False
        """Whether to keep sending with no demand."""
        self.demands: set[Demand] = set()
        self._database = database
        self._scheduler = Scheduler(database, rules, http.concurrency)
        self._retention = Retention(database, retention)
        self._reporter = reporter
        self._inbox: queue.SimpleQueue[_News] = queue.SimpleQueue()
        self._wait = 0.0
        self._closed = False
        self._thread: threading.Thread | None = None
        self._stepping = threading.RLock()
        self._requests = RequestLoop(http, partial(_hand_in, weakref.ref(self)))
        weakref.finalize(self, _end_threads, self._inbox, self._requests).atexit = False

    def start_thread(self) -> None:
        if self._thread is None:
            work = partial(_work, weakref.ref(self), self._inbox)
            self._thread = threading.Thread(target=work, name="hookpost-queue", daemon=True)
            self._thread.start()

    def wake(self, webhook_ids: Sequence[str] = ()) -> None:
        """Make it take a step. `webhook_ids` are those known to have new work."""
        self._inbox.put(_News(webhook_ids=webhook_ids))

    def submit(self, demand: Demand) -> None:
        self.demands.add(demand)
        self.wake()
        if self._closed:
            demand.meet()

    def meet(self, demand: Demand, error: Exception | None = None) -> None:
        self.demands.discard(demand)
        demand.meet(error)

    def work_here(self, demand: Demand, timeout: float | None) -> None:
        """Take the steps on the calling thread, for a storage that no other thread can see."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while not demand.met.done() and (left := deadline - time.monotonic()) >= 0:
            self._step(min(self._wait, left))

    def close(self, timeout: float) -> None:
        self._closed = True
        self.wake()
        if self._thread is not None:
            self._thread.join(timeout)
        for demand in self.demands.copy():
            demand.meet()
        self._requests.close()

    def _work_while_wanted(self, news: _News) -> bool:
        """Return whether there may be more to do later."""
        self._take_in(news)
        self._wait = 0
        while not self._closed and (
            self.running or self.demands or self._scheduler.has_unfinished_work
        ):
            self._step(self._wait)
        return not self._closed

    def _step(self, wait: float) -> None:
        with self._stepping:
            self._collect(wait)
            demands = self.demands.copy()
            try:
                self._wait = self._serve(demands)
            except Exception as error:
                self._reporter.held_up(error)
                for demand in demands:
                    if demand.any_job or demand.jobs:
                        self.meet(demand, error)
                self._wait = _AFTER_A_FAULT_SECONDS

    def _serve(self, demands: set[Demand]) -> float:
        """Take one step, and return how long to wait for the next."""
        scheduler = self._scheduler
        any_job = self.running or any(demand.any_job for demand in demands)
        for demand in demands:
            if demand.is_new and (demand.any_job or demand.jobs):
                scheduler.lookout.start_afresh()
            if demand.is_new and demand.abandon:
                self._requests.abandon()
            demand.is_new = False
        step = scheduler.step({id for demand in demands for id in demand.jobs}, any_job=any_job)
        attempts = step.turn.claimed.attempts if step.turn else []
        if attempts:
            self._requests.send([attempt.request for attempt in attempts if attempt.request])
        self._reporter.stepped(step.turn, running=self.running)
        is_pruning = any_job and self._retention.step()
        for demand in demands:
            demand.attempts += len(attempts)
            if self._is_met(demand, step) and not (demand.any_job and is_pruning):
                self.meet(demand)
        results = step.turn.results if step.turn else ()
        if all((result.reply.duration_ms or 0) < _QUICK_MS for result in results):
            self._linger(len(attempts))
        return 0 if is_pruning else step.wait

    def _is_met(self, demand: Demand, step: Step) -> bool:
        if demand.jobs:
            return demand.jobs.isdisjoint(step.awaited) and not (step.turn and step.turn.closing)
        return not self._scheduler.has_unfinished_work and (step.is_idle or not demand.any_job)

    def _collect(self, wait: float) -> None:
        """Wait for news, then take in all that has come."""
        with contextlib.suppress(queue.Empty):
            if wait and self._inbox.empty():
                self._take_in(self._inbox.get(timeout=wait))
            for _ in range(self._inbox.qsize()):
                self._take_in(self._inbox.get_nowait())

    def _linger(self, started: int) -> None:
        """Leave the GIL to the request loop while it sends. Quick answers then share a turn."""
        deadline = time.monotonic() + min(started * _SECONDS_TO_SEND, _LONGEST_LINGER_SECONDS)
        with contextlib.suppress(queue.Empty):
            while self._scheduler.in_flight and (left := deadline - time.monotonic()) > 0:
                self._take_in(self._inbox.get(timeout=left))

    def _take_in(self, news: _News) -> None:
        for job_id, reply in news.replies:
            self._scheduler.hand_in(job_id, reply, news.ended_at)
        self._scheduler.lookout.hint(news.webhook_ids)


def _work(reference: "weakref.ref[Loop]", inbox: "queue.SimpleQueue[_News]") -> None:
    while True:
        news = inbox.get()
        loop = reference()
        if loop is None or not loop._work_while_wanted(news):
            return
        del loop, news


def _hand_in(reference: "weakref.ref[Loop]", replies: list[tuple[str, Reply]]) -> None:
    if (loop := reference()) is not None:
        loop._inbox.put(_News(replies, loop._database.now()))


def _end_threads(inbox: "queue.SimpleQueue[_News]", requests: RequestLoop) -> None:
    inbox.put(_News())
    requests.end()
