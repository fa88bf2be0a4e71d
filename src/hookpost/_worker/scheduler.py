"""Decide what to start. One thread at a time uses the scheduler, and it starts none itself."""

import time
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from hookpost._http.messages import Reply
from hookpost._queue import evidence, turn
from hookpost._queue.attempts import Attempt, Result
from hookpost._queue.rules import Rules
from hookpost._queue.turn import Plan, Turn
from hookpost._stored.database import Database
from hookpost._worker.fairness import Slots
from hookpost._worker.lookout import POLL_SECONDS, Lookout, Sight
from hookpost._worker.roster import Profile, Roster
from hookpost.storage import JobState

_CONTENDED_SECONDS = 0.003
# After an outage of the storage, the other workers get this long to record their results.
_RECONNECT_SECONDS = 10
# A step that takes this long counts as such an outage.
_STALL_SECONDS = 5


class Step(NamedTuple):
    turn: Turn | None
    wait: float
    """Seconds until another step is worth taking."""
    is_idle: bool
    """Nothing was due, and nothing needed recording."""
    awaited: Collection[str]
    """Those of the wanted jobs that are in flight, or may start now."""


class Scheduler:
    def __init__(self, database: Database, rules: Rules, concurrency: int) -> None:
        self._database = database
        self._rules = rules
        self.lookout = Lookout(database)
        self._slots = Slots(concurrency)
        self.in_flight: dict[str, tuple[Attempt, Profile]] = {}
        self._finished: dict[str, Result] = {}
        self._closing: set[str] = set()
        self._trust_leases_at = 0.0
        self._answer_noted_at = 0

    @property
    def has_unfinished_work(self) -> bool:
        """Whether an attempt is still to be recorded, or a closed webhook's work to be ended."""
        return bool(self.in_flight or self._finished or self._closing)

    def hand_in(self, job_id: str, reply: Reply, ended_at: int) -> None:
        """The result is kept until a turn has stored it, however many turns fail."""
        attempt, profile = self.in_flight.pop(job_id)
        self._slots.release(attempt.job.webhook_id, profile, reply)
        self._finished[job_id] = Result(attempt, reply, ended_at)
        if attempt.job.order_key:
            # Settling it frees the next in its line, which the same turn can start.
            self.lookout.hint([attempt.job.webhook_id])

    def step(self, wanted: set[str], *, any_job: bool) -> Step:
        """Record what was handed in. Start the `wanted` jobs, and with `any_job` all others."""
        started, failed = time.monotonic(), True
        try:
            step = self._step(wanted, any_job)
            failed = False
            return step
        finally:
            if failed or time.monotonic() - started > _STALL_SECONDS:
                self._trust_leases_at = time.monotonic() + _RECONNECT_SECONDS

    def _step(self, wanted: set[str], any_job: bool) -> Step:
        own = self.in_flight.keys() | self._finished.keys()
        sight = self._look(wanted - own, own, any_job)
        plan = self._plan(sight, any_job)
        awaited = (wanted & own) | {job.id for job in sight.awaited}
        if not (plan.offers or plan.overdue or plan.results or plan.closing):
            if not any_job:
                return Step(None, POLL_SECONDS, True, awaited)
            if not (self.in_flight or self.lookout.has_seen_all):
                return Step(None, 0, False, awaited)
            return Step(None, self.lookout.seconds_to_wait(), True, awaited)

        taken = self._database.write(partial(turn.take, self._rules, self._database.now, plan))
        self._apply(plan, taken)
        wait = 0 if taken.webhooks else _CONTENDED_SECONDS
        return Step(taken, wait, False, awaited - {row.id for row in taken.rows})

    def _look(self, wanted: set[str], own: set[str], any_job: bool) -> Sight:
        lookout = self.lookout
        lookout.end_rests()
        has_nothing_to_do = not (own or lookout.roster.profiles or lookout.has_seen_all)
        if wanted or (any_job and (lookout.is_due or has_nothing_to_do)):
            return lookout.look(wanted, own, any_job=any_job)
        return Sight([], [])

    def _plan(self, sight: Sight, any_job: bool) -> Plan:
        first = [job for job in sight.awaited if job.state != JobState.RUNNING]
        roster = self.lookout.roster if any_job else Roster()
        for job in first:
            roster.add(job.webhook_id, self.lookout.profile(job.webhook_id))
        overdue = sight.overdue
        if time.monotonic() < self._trust_leases_at:
            overdue = [job for job in overdue if job.state != JobState.RUNNING]
        results = list(self._finished.values())
        note_is_old = abs(self._database.now() - self._answer_noted_at) >= evidence.NOTE_EVERY
        return Plan(
            results=results,
            overdue=overdue,
            closing=self._closing,
            offers=self._slots.offer(roster, has_tenants=self.lookout.may_have_tenants),
            first=first,
            any_job=any_job,
            note_answer=note_is_old and any(result.reply.status for result in results),
        )

    def _apply(self, plan: Plan, taken: Turn) -> None:
        lookout, claimed = self.lookout, taken.claimed
        self._closing = taken.closing
        if plan.note_answer:
            self._answer_noted_at = self._database.now()
        self._finished = {
            id: result
            for id, result in self._finished.items()
            if result.attempt.job.webhook_id not in taken.webhooks
        }
        dry = claimed.dry if plan.any_job else claimed.come_back_at
        lookout.after_turn(taken.webhooks, dry, claimed.come_back_at)
        for id in plan.offers:
            if id in lookout.roster.profiles:
                lookout.roster.send_to_back(id, lookout.profile(id))
        lookout.hint([id for id in taken.with_ready_work if id not in claimed.come_back_at])
        for attempt in claimed.attempts:
            self.in_flight[attempt.job.id] = attempt, lookout.profile(attempt.job.webhook_id)
        for id, count in claimed.started.items():
            self._slots.take(id, lookout.profile(id), count)
