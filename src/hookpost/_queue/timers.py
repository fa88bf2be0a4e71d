"""Jobs whose time has come: a wait is over, or a lease has run out."""

from collections.abc import Collection

from msgspec.structs import replace

from hookpost._http.messages import LOST
from hookpost._queue.attempts import Attempt, Result
from hookpost._queue.locked import Locked
from hookpost._values.times import SKEW
from hookpost._webhooks import states
from hookpost.storage import JobState, Lane

_WAITS = (JobState.WAITING, JobState.SCHEDULED, JobState.TENTATIVE)


def expire(locked: Locked, job_ids: Collection[str]) -> list[Result]:
    """Move on those of these jobs that are due, and return a result for each that was lost."""
    tx, now = locked.tx, locked.now
    changed, dropped, lost = [], [], []
    for job in tx.jobs(job_ids):
        if job.due_at > now:
            if job.updated_at > now + SKEW and job.state in (JobState.RUNNING, JobState.WAITING):
                # A wrong clock wrote it, so how long it has waited is unknown. It starts anew.
                changed.append(
                    replace(job, due_at=now + job.due_at - job.updated_at, updated_at=now)
                )
        elif job.state == JobState.RUNNING:
            lost.append(job)
        elif job.state == JobState.TENTATIVE and not states.is_open(
            locked.webhooks[job.webhook_id]
        ):
            dropped.append(job.id)
            locked.missed(job)
        elif job.state in _WAITS:
            changed.append(replace(job, state=JobState.READY, due_at=job.due_at or now))
            locked.with_ready_work.add(job.webhook_id)
    tx.save_jobs(changed)
    tx.delete_jobs(dropped)
    for job in changed:
        if job.state == JobState.WAITING and job.lane == Lane.RETRY:
            tx.set_next_retry([job.id], job.due_at, now)
    events = {row.id: row for row in tx.events({job.event_id for job in lost}, content=False)}
    return [Result(Attempt(job, events[job.event_id]), LOST, now) for job in lost]
