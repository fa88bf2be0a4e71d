"""A worker's turn: a cheap look for work, then one transaction that settles and claims."""

import time
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from hookpost._queue import cancelling
from hookpost._queue.claiming import Claimed, Claimer
from hookpost._queue.context import Context
from hookpost._queue.roster import Roster
from hookpost._queue.settling import Settled, Settler
from hookpost._queue.webhooks import subscribe
from hookpost._rules.attempts import LOST, Attempt, Result
from hookpost._rules.slots import Slots
from hookpost._telemetry.health import Health
from hookpost._values.times import SECOND
from hookpost._webhooks import states
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import JobRow, JobState, Lane, LogRow, WebhookRow

_POLL_SECONDS = 0.06
_LONGEST_POLL_SECONDS = 0.16
_IDLE_SHARE_OF_A_CORE = 0.007
_CONTENDED_SECONDS = 0.003
_OVERDUE_BATCH = 500
_SLOW_MS = 50
_SLOW_PER_TURN = 12


class Turn(NamedTuple):
    next_in: float
    """Seconds until another turn is worth taking."""
    idle: bool
    """Nothing was due, and nothing needed recording."""
    awaited: Collection[str]
    """Those of the wanted jobs that are in flight, or may start now."""
    started: Sequence[Attempt] = ()
    results: Sequence[Result] = ()
    finished: Sequence[LogRow] = ()
    cancelled: Sequence[LogRow] = ()
    disabled: Sequence[WebhookRow] = ()


class _Plan(NamedTuple):
    any_job: bool
    overdue: Sequence[JobRow] = ()
    awaited: Sequence[JobRow] = ()
    offers: Mapping[str, int] = {}


class _Written(NamedTuple):
    locked: Mapping[str, WebhookRow]
    settled: Settled
    claimed: Claimed
    cancelled: list[LogRow]
    disabled: list[WebhookRow]
    closing: set[str]


class Turns:
    """One worker's side of the queue. One thread uses it."""

    def __init__(self, context: Context, health: Health) -> None:
        self._context = context
        self._settler = Settler(context, health)
        self._claimer = Claimer(context, health)
        self._slots = Slots(context.concurrency)
        self._roster = Roster(2 * context.concurrency + 100)
        self._look_at = 0.0
        self._poll = _POLL_SECONDS
        self._cpu_at_look: float | None = None
        self._closing: set[str] = set()
        self._slow: deque[Result] = deque()
        self._unsaved: list[Result] = []
        self._unfinished: set[str] = set()

    @property
    def unfinished(self) -> int:
        """Attempts that this worker has started and not yet recorded."""
        return len(self._unfinished)

    @property
    def expects_quick_answers(self) -> bool:
        return not self._slow and len(self._unfinished) > len(self._unsaved)

    @property
    def closing(self) -> bool:
        """Whether a disabled webhook has more work to cancel."""
        return bool(self._closing)

    def hand_in(self, results: Sequence[Result]) -> None:
        """They are kept until a turn has stored them, however many turns fail."""
        for result in results:
            if (result.reply.duration_ms or 0) >= _SLOW_MS:
                self._slow.append(result)
            else:
                self._accept(result)

    def hint(self, webhook_ids: Iterable[str]) -> None:
        """These webhooks have new work, which spares a look for it."""
        self._roster.add(webhook_ids)

    def take(self, *, any_job: bool, wanted: set[str]) -> Turn:
        """Record what was handed in. Start the `wanted` jobs, and with `any_job` all others."""
        # Slow answers go a few at a time. In one lump, each slot would stand empty for the whole
        # of a long turn, and they would all come back as one lump again.
        for _ in range(max(min(len(self._slow), _SLOW_PER_TURN), len(self._slow) // 2)):
            self._accept(self._slow.popleft())
        # Settling a job in a line wakes the next, which this same turn can start.
        self.hint([_webhook_of(r) for r in self._unsaved if r.attempt.job.order_key])
        plan = _Plan(any_job)
        unknown = wanted - self._unfinished
        whole = not self._roster.mid_walk
        if unknown or (any_job and self._needs_look()):
            self._pace_polls()
            plan = self._context.read(partial(self._look, any_job, unknown))
        plan = plan._replace(offers=self._offer(plan))
        awaited = (wanted - unknown) | {job.id for job in plan.awaited}
        if not (plan.offers or plan.overdue or self._unsaved or self._closing):
            if any_job and self._slots.free and (self._roster.runs_low or not whole):
                return Turn(0, False, awaited)
            wait = self._look_at - time.monotonic() if any_job else _POLL_SECONDS
            return Turn(max(wait, 0), True, awaited)

        written = self._context.write(partial(self._write, plan))
        self._apply(plan, written)
        settled, claimed = written.settled, written.claimed
        return Turn(
            0 if written.locked else _CONTENDED_SECONDS,
            False,
            awaited - {row.id for row in settled.rows},
            claimed.attempts,
            settled.results,
            settled.rows,
            written.cancelled,
            written.disabled,
        )

    def _accept(self, result: Result) -> None:
        self._unsaved.append(result)
        self._slots.release(_webhook_of(result), result.reply)

    def _pace_polls(self) -> None:
        """An idle worker looks less often where a look costs more, as over a network."""
        before, self._cpu_at_look = self._cpu_at_look, time.thread_time()
        affordable = 0 if before is None else (self._cpu_at_look - before) / _IDLE_SHARE_OF_A_CORE
        self._poll = min(max(affordable, _POLL_SECONDS), _LONGEST_POLL_SECONDS)

    def _needs_look(self) -> bool:
        if self._roster.runs_low or time.monotonic() >= self._look_at:
            return True
        return not (self._unfinished or self._offer(_Plan(any_job=True)))

    def _look(self, any_job: bool, wanted: set[str], tx: Transaction) -> _Plan:
        now = self._context.now()
        overdue = [
            job
            for job in tx.overdue_jobs(now, _OVERDUE_BATCH + self.unfinished)
            if job.id not in self._unfinished and (any_job or job.state == JobState.RUNNING)
        ]
        if any_job:
            wait = self._roster.walk(tx, now, now + round(self._poll * SECOND)) - now
            wait = 0 if len(overdue) >= _OVERDUE_BATCH else max(wait, 1000)
            self._look_at = time.monotonic() + wait / SECOND
            self.hint(job.webhook_id for job in overdue)
        jobs = [job for job in tx.jobs(wanted) if job.lane != Lane.RETRY]
        held = {w.id for w in tx.webhooks({job.webhook_id for job in jobs}) if w.held_until > now}
        awaited = [
            job
            for job in jobs
            if job.state == JobState.RUNNING
            or (job.state == JobState.READY and job.webhook_id not in held)
        ]
        overdue += [job for job in awaited if job.state == JobState.RUNNING and job.due_at <= now]
        return _Plan(any_job, overdue, awaited)

    def _offer(self, plan: _Plan) -> dict[str, int]:
        candidates = [job.webhook_id for job in plan.awaited if job.state == JobState.READY]
        if plan.any_job and self._slots.free:
            # Busy webhooks may have no room, so it takes this many to be sure of filling the slots.
            candidates += self._roster.first(self._slots.free + self._slots.busy_webhooks)
        return self._slots.offer(dict.fromkeys(candidates))

    def _write(self, plan: _Plan, tx: Transaction) -> _Written:
        """Changes nothing in `self`, since the transaction may fail or be run again."""
        needed = {*plan.offers, *self._closing, *map(_webhook_of, self._unsaved)}
        needed.update(job.webhook_id for job in plan.overdue)
        # No worker waits for another: what one holds, the others leave for their next turn.
        before = {row.id: row for row in tx.webhooks(needed, Lock.SKIP)}
        webhooks = dict(before)
        now = self._context.now()

        overdue = {job.id for job in plan.overdue if job.webhook_id in webhooks}
        results = [result for result in self._unsaved if _webhook_of(result) in webhooks]
        settled = self._settler.settle(tx, results + _wake_or_lose(tx, overdue, now), webhooks, now)

        cancelled: list[LogRow] = []
        closing = self._closing - webhooks.keys()
        for webhook in webhooks.values():
            if not states.is_open(webhook):
                rows, more = cancelling.cancel_some(tx, webhook, now)
                cancelled += rows
                closing |= {webhook.id} if more else set()

        first = [job.id for job in plan.awaited if job.webhook_id in plan.offers]
        claimed = self._claimer.claim(tx, plan.offers, webhooks, now, first, any_job=plan.any_job)

        changed = [row for id, row in webhooks.items() if row is not before[id]]
        tx.save_webhooks(changed)
        disabled = [row for row in changed if row.state != before[row.id].state]
        for row in disabled:
            subscribe(tx, row)
        return _Written(webhooks, settled, claimed, cancelled, disabled, closing)

    def _apply(self, plan: _Plan, written: _Written) -> None:
        locked, attempts = written.locked, written.claimed.attempts
        self._closing = written.closing
        self._cpu_at_look = None
        self._unfinished -= {r.attempt.job.id for r in self._unsaved if _webhook_of(r) in locked}
        self._unsaved = [result for result in self._unsaved if _webhook_of(result) not in locked]
        self._unfinished.update([attempt.job.id for attempt in attempts])
        served = [attempt.job.webhook_id for attempt in attempts]
        self._slots.take(served)
        if plan.any_job:
            self._roster.send_to_back({*served, *(plan.offers.keys() - locked.keys())})
            self._roster.drop(written.claimed.dry)
        now = self._context.now()
        for id in written.claimed.dry:
            if (held_for := locked[id].held_until - now) > 0:
                self._look_at = min(self._look_at, time.monotonic() + held_for / SECOND)


def _webhook_of(result: Result) -> str:
    return result.attempt.job.webhook_id


def _wake_or_lose(tx: Transaction, job_ids: set[str], now: int) -> list[Result]:
    """Make ready the jobs whose wait is over, and give up those whose lease is."""
    jobs = [job for job in tx.jobs(job_ids) if job.due_at <= now]
    tx.save_jobs([j._replace(state=JobState.READY) for j in jobs if j.state == JobState.WAITING])
    lost = [job for job in jobs if job.state == JobState.RUNNING]
    events = {row.id: row for row in tx.events({job.event_id for job in lost}, content=False)}
    return [Result(Attempt(job, events[job.event_id], None, {}), LOST, now) for job in lost]
