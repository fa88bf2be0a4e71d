"""Find work: keep the roster filled, and notice the jobs whose time has come."""

import time
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import NamedTuple

from hookpost._queue import claiming
from hookpost._stored.database import Database
from hookpost._values import ids
from hookpost._values.times import SECOND, SKEW
from hookpost._worker.roster import Profile, Roster
from hookpost.storage import JobRow, JobState, Transaction, WebhookRow

POLL_SECONDS = 0.06
_LONGEST_POLL_SECONDS = 0.16
_IDLE_SHARE_OF_A_CORE = 0.007
_STRETCH = 500
_OVERDUE_BATCH = 500
_CLOCK_CHECK_SECONDS = 2
_LONGEST_REST = 5 * SECOND
_REMEMBERED = 200_000


class Sight(NamedTuple):
    overdue: list[JobRow]
    awaited: list[JobRow]
    """Those of the wanted jobs that are in flight elsewhere, or may start now."""


class Lookout:
    """A look walks one stretch of the webhooks with work, at one seek each however deep that is."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.roster = Roster()
        self.may_have_tenants = True
        """Whether the host has any. Only a busy worker asks, and the others assume so."""
        self._profiles: dict[str, Profile] = {}
        self._unknown: set[str] = set()
        self._resting: dict[str, int] = {}
        self._cursor = ids.FIRST
        self._look_at = 0.0
        self._check_clock_at = 0.0
        self._cpu_at_look: float | None = None
        self._undisturbed = False

    @property
    def has_seen_all(self) -> bool:
        """Whether a whole walk has ended since the last turn."""
        return self._undisturbed and self._cursor == ids.FIRST

    @property
    def is_due(self) -> bool:
        return bool(self._unknown) or time.monotonic() >= self._look_at

    def seconds_to_wait(self) -> float:
        wait = self._look_at - time.monotonic()
        if self._resting:
            wait = min(wait, (min(self._resting.values()) - self._database.now()) / SECOND)
        return max(wait, 0.001)

    def profile(self, webhook_id: str) -> Profile:
        return self._profiles[webhook_id]

    def hint(self, webhook_ids: Iterable[str]) -> None:
        """These webhooks have new work, which spares a look for it."""
        for id in webhook_ids:
            self._resting.pop(id, None)
            if id in self._profiles:
                self.roster.add(id, self._profiles[id])
            else:
                self._unknown.add(id)

    def start_afresh(self) -> None:
        """A caller is waiting, and all that it has done so far must be seen."""
        self.hint(list(self._resting))
        self._undisturbed = False
        self._check_clock_at = 0

    def end_rests(self) -> None:
        if self._resting:
            now = self._database.now()
            # A rest that is too long began under a wrong clock.
            self.hint(
                [id for id, end in self._resting.items() if not 0 < end - now <= _LONGEST_REST]
            )

    def after_turn(
        self, webhooks: Mapping[str, WebhookRow], dry: Collection[str], rests: Mapping[str, int]
    ) -> None:
        self._undisturbed, self._cpu_at_look = False, None
        self._learn(webhooks.values())
        for id in dry:
            self.roster.drop(id)
        self._resting.update(rests)

    def look(self, wanted: set[str], own: Collection[str], *, any_job: bool) -> Sight:
        """`own` are the ids of this worker's attempts, which it never takes for lost."""
        return self._database.read(partial(self._look, wanted, own, any_job))

    def _look(
        self, wanted: set[str], own: Collection[str], any_job: bool, tx: Transaction
    ) -> Sight:
        now = self._database.now()
        jobs = [job for job in tx.jobs(wanted) if job.is_listed]
        webhooks = {row.id: row for row in tx.webhooks({job.webhook_id for job in jobs})}
        self._learn(webhooks.values())
        awaited = []
        for job in jobs:
            is_free = job.webhook_id not in self._resting and claiming.is_claimable(job)
            if job.state == JobState.RUNNING or (
                is_free and claiming.may_start(webhooks[job.webhook_id], 1, now)
            ):
                awaited.append(job)
        overdue = [job for job in awaited if job.state == JobState.RUNNING and job.due_at <= now]
        if any_job:
            timed = self._timed_jobs(tx, now, _OVERDUE_BATCH + len(own))
            overdue += [job for job in timed if job.id not in own]
            has_news = self._walk(tx, now)
            is_behind = has_news or len(overdue) >= _OVERDUE_BATCH
            self._look_at = time.monotonic() + (0 if is_behind else self._poll_seconds())
        self.may_have_tenants = not (any_job and self.roster.profiles) or tx.has_tenants()
        return Sight(overdue, awaited)

    def _timed_jobs(self, tx: Transaction, now: int, limit: int) -> list[JobRow]:
        jobs = tx.overdue_jobs(now, limit)
        if time.monotonic() >= self._check_clock_at:
            misdated = tx.jobs_written_after(now + SKEW, limit)
            if len(misdated) < limit:
                self._check_clock_at = time.monotonic() + _CLOCK_CHECK_SECONDS
            jobs += misdated
        return jobs

    def _walk(self, tx: Transaction, now: int) -> bool:
        """List the next stretch, and return whether the one after it is worth reading at once."""
        if self._cursor == ids.FIRST:
            self._undisturbed = True
        found = tx.ready_webhooks(
            self._cursor, now + round(_LONGEST_POLL_SECONDS * SECOND), _STRETCH
        )
        self._cursor = found[-1] if len(found) == _STRETCH else ids.FIRST
        new = [id for id in found if id not in self.roster.profiles and id not in self._resting]
        if len(self._profiles) > _REMEMBERED:
            self._profiles = dict(self.roster.profiles)
        unknown, self._unknown = self._unknown.union(new) - self._profiles.keys(), set()
        webhooks = tx.webhooks(unknown)
        self._learn(webhooks)
        self.hint([id for id in [*new, *unknown] if id in self._profiles])
        return self._cursor != ids.FIRST and bool(new)

    def _learn(self, webhooks: Iterable[WebhookRow]) -> None:
        for webhook in webhooks:
            self._profiles[webhook.id] = profile = Profile.of(webhook)
            if webhook.id in self.roster.profiles or webhook.id in self._unknown:
                self._unknown.discard(webhook.id)
                self.roster.add(webhook.id, profile)

    def _poll_seconds(self) -> float:
        """An idle worker looks less often where a look costs more, as over a network."""
        before, self._cpu_at_look = self._cpu_at_look, time.thread_time()
        affordable = 0 if before is None else (self._cpu_at_look - before) / _IDLE_SHARE_OF_A_CORE
        return min(max(affordable, POLL_SECONDS), _LONGEST_POLL_SECONDS)
