"""A worker's turn: a cheap look for work, then one transaction that settles and claims."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from hookpost._base import ids
from hookpost._base.rows import JobRow, JobState, Lane, LogRow, WebhookRow
from hookpost._base.times import SECOND
from hookpost._queue import cancelling
from hookpost._queue.claiming import Claimer
from hookpost._queue.context import Context
from hookpost._queue.settling import Settler
from hookpost._queue.webhooks import subscribe
from hookpost._rules import states
from hookpost._rules.attempts import LOST, Attempt, Result
from hookpost._rules.slots import Slots
from hookpost._telemetry.health import Health
from hookpost.storage import Lock, Transaction

POLL_SECONDS = 0.06
_CONTENDED_SECONDS = 0.003
_OVERDUE_BATCH = 500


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


class _Outlook(NamedTuple):
    overdue: list[JobRow]
    ready: list[tuple[str, int]]
    awaited: list[JobRow]


class Turns:
    """One worker's side of the queue. One thread uses it."""

    def __init__(self, context: Context, health: Health) -> None:
        self._context = context
        self._settler = Settler(context, health)
        self._claimer = Claimer(context, health)
        self._slots = Slots(context.concurrency)
        self._cursor = ids.FIRST
        self._closing: set[str] = set()
        self._unsaved: list[Result] = []
        self._unfinished: set[str] = set()

    @property
    def unfinished(self) -> int:
        """Attempts that this worker has started and not yet recorded."""
        return len(self._unfinished)

    @property
    def in_flight(self) -> int:
        return len(self._unfinished) - len(self._unsaved)

    def hand_in(self, results: list[Result]) -> None:
        """They are kept until a turn has stored them, however many turns fail."""
        self._unsaved += results
        for result in results:
            self._slots.release(result.attempt.job.webhook_id, result.reply)

    def take(self, *, any_job: bool, wanted: Collection[str]) -> Turn:
        """Record what was handed in. Start the `wanted` jobs, and with `any_job` all others."""
        now = self._context.now()
        outlook = _Outlook([], [], [])
        if any_job or wanted:
            outlook = self._context.read(partial(self._look, any_job, wanted, now))
        candidates = [job.webhook_id for job in outlook.awaited if job.state == JobState.READY]
        if any_job:
            candidates += [id for id, held_until in outlook.ready if held_until <= now]
            # Settling these, or waking those, may make a job ready in this same turn.
            candidates += [
                r.attempt.job.webhook_id for r in self._unsaved if r.attempt.job.order_key
            ]
            candidates += [job.webhook_id for job in outlook.overdue]
        offers = self._slots.offer(dict.fromkeys(candidates))
        waits = [(held - now) / SECOND for _, held in outlook.ready if held > now]
        turn = Turn(min([POLL_SECONDS, *waits]), True, {job.id for job in outlook.awaited})
        if not (offers or outlook.overdue or self._unsaved or self._closing):
            return turn

        turn, locked, self._closing = self._context.write(
            partial(self._write, turn._replace(idle=False), outlook, offers, any_job)
        )
        self._unfinished -= {r.attempt.job.id for r in self._unsaved if _webhook_of(r) in locked}
        self._unsaved = [result for result in self._unsaved if _webhook_of(result) not in locked]
        self._unfinished.update([attempt.job.id for attempt in turn.started])
        self._slots.take([attempt.job.webhook_id for attempt in turn.started])
        # The next walk starts behind the last webhook that got a slot, so that all get a turn.
        self._cursor = next((id for id, _ in outlook.ready[::-1] if id in offers), self._cursor)
        return turn

    def _look(self, any_job: bool, wanted: Collection[str], now: int, tx: Transaction) -> _Outlook:
        overdue = [
            job
            for job in tx.overdue_jobs(now, _OVERDUE_BATCH + self.unfinished)
            if job.id not in self._unfinished and (any_job or job.state == JobState.RUNNING)
        ]
        ready: list[tuple[str, int]] = []
        if any_job and self._slots.free:
            # Busy webhooks may have no room, so the walk looks past them.
            limit = self._slots.free + self._slots.busy_webhooks
            soon = now + round(POLL_SECONDS * SECOND)
            ready = tx.ready_webhooks(self._cursor, soon, limit)
            if len(ready) < limit and self._cursor != ids.FIRST:
                again = tx.ready_webhooks(ids.FIRST, soon, limit - len(ready))
                ready += [one for one in again if one[0] <= self._cursor]
            if not ready:
                self._cursor = ids.FIRST
        jobs = [job for job in tx.jobs(wanted) if job.lane != Lane.RETRY]
        held = {w.id for w in tx.webhooks({job.webhook_id for job in jobs}) if w.held_until > now}
        awaited = [
            job
            for job in jobs
            if job.state == JobState.RUNNING
            or (job.state == JobState.READY and job.webhook_id not in held)
        ]
        return _Outlook(overdue, ready, awaited)

    def _write(
        self, turn: Turn, outlook: _Outlook, offers: dict[str, int], any_job: bool, tx: Transaction
    ) -> tuple[Turn, Collection[str], set[str]]:
        """Changes nothing in `self`, since the transaction may fail or be run again."""
        needed = {*offers, *self._closing, *map(_webhook_of, self._unsaved)}
        needed.update(job.webhook_id for job in outlook.overdue)
        # No worker waits for another: what one holds, the others leave for their next turn.
        before = {row.id: row for row in tx.webhooks(needed, Lock.SKIP)}
        webhooks = dict(before)
        now = self._context.now()

        overdue = [job.id for job in outlook.overdue if job.webhook_id in webhooks]
        results = [result for result in self._unsaved if _webhook_of(result) in webhooks]
        settled = self._settler.settle(tx, results + _wake_or_lose(tx, overdue, now), webhooks, now)

        cancelled: list[LogRow] = []
        closing = self._closing - webhooks.keys()
        for webhook in webhooks.values():
            if not states.is_open(webhook):
                rows, more = cancelling.cancel_some(tx, webhook, now)
                cancelled += rows
                closing |= {webhook.id} if more else set()

        first = [job.id for job in outlook.awaited if job.webhook_id in offers]
        claimed = self._claimer.claim(tx, offers, webhooks, now, first=first, any_job=any_job)

        changed = [row for id, row in webhooks.items() if row is not before[id]]
        tx.save_webhooks(changed)
        disabled = [row for row in changed if row.state != before[row.id].state]
        for row in disabled:
            subscribe(tx, row)

        progressed = (
            results or overdue or cancelled or claimed.found_work or closing & before.keys()
        )
        turn = turn._replace(
            next_in=0 if progressed else _CONTENDED_SECONDS,
            started=claimed.attempts,
            results=settled.results,
            finished=settled.rows,
            cancelled=cancelled,
            disabled=disabled,
        )
        return turn, webhooks.keys(), closing


def _webhook_of(result: Result) -> str:
    return result.attempt.job.webhook_id


def _wake_or_lose(tx: Transaction, job_ids: list[str], now: int) -> list[Result]:
    """Make ready the jobs whose wait is over, and give up those whose lease is."""
    jobs = [job for job in tx.jobs(job_ids) if job.due_at <= now]
    tx.save_jobs([j._replace(state=JobState.READY) for j in jobs if j.state == JobState.WAITING])
    lost = [job for job in jobs if job.state == JobState.RUNNING]
    events = {row.id: row for row in tx.events({job.event_id for job in lost}, content=False)}
    return [Result(Attempt(job, events[job.event_id], None, {}), LOST, now) for job in lost]
