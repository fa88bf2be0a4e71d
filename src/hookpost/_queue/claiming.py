"""Choose the jobs that start now, and hold those that cannot start for long."""

from collections import Counter
from collections.abc import Collection, Mapping
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from hookpost._queue import ordering, starting
from hookpost._queue.attempts import Attempt
from hookpost._queue.locked import Locked
from hookpost._queue.signing import CannotSendError
from hookpost._values.times import SECOND
from hookpost._webhooks import pacing, states
from hookpost.records import WebhookState
from hookpost.storage import JobRow, JobState, Lane, WebhookRow

# Bodies are read and signed under the lock, so a turn takes only so much of them.
_BYTES_PER_TURN = 8 * 1024 * 1024
_HELD_PER_TURN = 2000
_SHORT_WAIT = SECOND
_UNSENDABLE_WAIT = 2 * SECOND
_CLAIMABLE = (JobState.READY, JobState.HELD)


class Claimed(NamedTuple):
    attempts: list[Attempt]
    started: Counter[str]
    """How many of them each webhook has."""
    dry: set[str]
    """The webhooks that have no more work that could start now."""
    come_back_at: dict[str, int]
    """For some of those, when they are worth another turn."""


def may_start(webhook: WebhookRow, wanted: int, now: int) -> int:
    """How many of `wanted` attempts its state and its rate limit let start now."""
    return pacing.allowance(webhook, wanted, now) if webhook.state == WebhookState.ACTIVE else 0


def is_claimable(job: JobRow) -> bool:
    return job.state in _CLAIMABLE


def claim(
    locked: Locked, offers: Mapping[str, int], first: Collection[str], *, any_job: bool
) -> Claimed:
    """Start up to `offers` attempts at each webhook: the jobs named in `first`, then any."""
    claimed = Claimed([], Counter(), set(), {})
    quotas = {}
    for id, offer in offers.items():
        if quota := may_start(locked.webhooks[id], offer, locked.now):
            try:
                locked.rules.signer.check_webhook(locked.webhooks[id])
                quotas[id] = quota
            except CannotSendError as error:
                starting.report(locked, id, error)
                claimed.come_back_at[id] = locked.now + _UNSENDABLE_WAIT

    ready = [job for job in locked.tx.jobs(first) if is_claimable(job) and job.lane != Lane.RETRY]
    if any_job and quotas:
        ready += _next_jobs(locked, quotas)
    found = Counter([job.webhook_id for job in ready if job.webhook_id in quotas])
    claimed.dry.update([id for id, offer in offers.items() if found[id] < offer])

    chosen = ordering.admit(locked.tx, _within(ready, dict(quotas)))
    claimed.attempts.extend(starting.start(locked, chosen))
    claimed.started.update([attempt.job.webhook_id for attempt in claimed.attempts])
    for id, count in claimed.started.items():
        locked.webhooks[id] = pacing.charged(locked.webhooks[id], count, locked.now)
    if any_job:
        _put_off(locked, claimed)
    return claimed


def _next_jobs(locked: Locked, quotas: Mapping[str, int]) -> list[JobRow]:
    jobs = locked.tx.next_jobs(JobState.READY, quotas)
    if holding := {id: quota for id, quota in quotas.items() if locked.webhooks[id].has_held}:
        held = locked.tx.next_jobs(JobState.HELD, holding)
        for id in holding.keys() - {job.webhook_id for job in held}:
            locked.webhooks[id] = replace(locked.webhooks[id], has_held=0)
        jobs += held
    return sorted(jobs, key=attrgetter("lane", "id"))


def _within(jobs: list[JobRow], quotas: dict[str, int]) -> list[JobRow]:
    chosen: dict[str, JobRow] = {}
    room = _BYTES_PER_TURN
    for job in jobs:
        if quotas.get(job.webhook_id) and job.id not in chosen and (job.size <= room or not chosen):
            chosen[job.id] = job
            quotas[job.webhook_id] -= 1
            room -= job.size
    return list(chosen.values())


def _put_off(locked: Locked, claimed: Claimed) -> None:
    """Say when to come back after a short wait. Before a long one, hold the ready jobs.

    Held jobs are in no worker's way, however many webhooks have some.
    """
    room = _HELD_PER_TURN
    for id in list(claimed.dry):
        webhook = locked.webhooks[id]
        if not states.is_open(webhook):
            continue
        slot = pacing.next_slot(webhook, locked.now)
        if webhook.state == WebhookState.PAUSED or slot > locked.now + _SHORT_WAIT:
            moved = locked.tx.move_jobs(id, JobState.READY, JobState.HELD, room) if room else 0
            if moved and not webhook.has_held:
                locked.webhooks[id] = replace(webhook, has_held=1)
            if moved == room:
                claimed.dry.remove(id)
            room -= moved
        elif slot > locked.now:
            claimed.come_back_at[id] = slot
