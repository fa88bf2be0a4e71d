"""End work before its time: that of a closed webhook, or of a cancelled event."""

from collections.abc import Sequence

from msgspec.structs import replace

from hookpost._queue import ordering
from hookpost._queue.locked import Locked
from hookpost._queue.rules import Rules
from hookpost._stored import views
from hookpost._stored.database import Database, then_rest
from hookpost._values import limits
from hookpost._webhooks import states
from hookpost.storage import DELETED, JobRow, JobState, Lane, Lock, LogRow, Transaction

EVENT_CANCELLED = "the event was cancelled"

_BATCH = 500


def end_jobs(locked: Locked, jobs: Sequence[JobRow], why: str) -> None:
    """End jobs that are not in flight. One that the log showed as pending gets a failed row."""
    if not jobs:
        return
    rows = [_cancelled_row(job, why, locked.now) for job in jobs if job.is_listed]
    locked.tx.delete_jobs([job.id for job in jobs])
    locked.tx.add_log(rows)
    retries = [job.id for job in jobs if job.lane == Lane.RETRY]
    locked.tx.set_next_retry(retries, None, locked.now, cut_short=True)
    locked.calls.finished(rows)
    ordering.move_on(locked.tx, jobs)


def end_some(locked: Locked, webhook_id: str) -> bool:
    """End a batch of a closed webhook's work, and return whether more may remain.

    Work for a later time only turns tentative, since the webhook may be open again by then.
    """
    tx, webhook = locked.tx, locked.webhooks[webhook_id]
    # Ready jobs go last: if this is cut short, they lead a worker back to the rest.
    to_end: list[int] = [JobState.PARKED, JobState.WAITING, JobState.HELD, JobState.READY]
    room = _BATCH
    jobs: list[JobRow] = []
    if webhook.state == DELETED:
        to_end = [JobState.TENTATIVE, JobState.SCHEDULED, *to_end]
    else:
        room -= _drop_tentative(locked, webhook_id, room)
        scheduled = tx.next_jobs(JobState.SCHEDULED, {webhook_id: room})
        jobs += [job for job in scheduled if job.due_at <= locked.now]
        later = [job for job in scheduled if job.due_at > locked.now]
        tx.save_jobs([replace(job, state=JobState.TENTATIVE) for job in later])
        room -= len(later)
    for state in to_end:
        jobs += tx.next_jobs(state, {webhook_id: room - len(jobs)})
    end_jobs(locked, jobs, f"the webhook was {webhook.state}")
    for job in _owed(tx, jobs):
        locked.missed(job)
    if len(jobs) < room and webhook.has_held:
        locked.webhooks[webhook_id] = replace(locked.webhooks[webhook_id], has_held=0)
    return len(jobs) == room


def end_all(database: Database, rules: Rules, webhook_id: str) -> None:
    """End all work of a webhook, in short batches, for as long as it is closed."""

    def work(tx: Transaction) -> bool:
        locked = Locked(tx, rules, [webhook_id], Lock.WAIT, database.now)
        webhook = locked.webhooks.get(webhook_id)
        if webhook is None or states.is_open(webhook):
            return False
        more = end_some(locked, webhook_id)
        locked.save()
        return more

    more = True
    while more:
        with then_rest():
            more = database.write(work)


def reopen(tx: Transaction, webhook_id: str, now: int) -> None:
    """What was published while it was closed stays unsent. What is scheduled for later is kept."""
    tx.drop_tentative(webhook_id, now, limits.NONE)
    tx.move_jobs(webhook_id, JobState.TENTATIVE, JobState.SCHEDULED, limits.NONE)


def _owed(tx: Transaction, jobs: Sequence[JobRow]) -> list[JobRow]:
    """Leave out pings, and replays of what has arrived. Both are in the urgent lane."""
    urgent = [job for job in jobs if job.lane == Lane.URGENT]
    events = tx.events({job.event_id for job in urgent}, content=False)
    settled = {event.id for event in events if event.is_ping}
    settled.update(row.event_id for row in tx.log_of({job.pair for job in urgent}) if row.succeeded)
    return [job for job in jobs if job.event_id not in settled]


def _drop_tentative(locked: Locked, webhook_id: str, limit: int) -> int:
    # A publisher that waited for a lock, or whose clock is behind, dates its event too early.
    for job in locked.tx.next_jobs(JobState.TENTATIVE, {webhook_id: limit}):
        if job.due_at <= locked.now:
            locked.missed(job)
    return locked.tx.drop_tentative(webhook_id, locked.now, limit)


def _cancelled_row(job: JobRow, why: str, now: int) -> LogRow:
    row = views.log_row(job, "failed", now)
    return replace(row, delivered_at=now, cut_short=1, error=f"cancelled: {why}")
