"""What follows an attempt. A chain is one first attempt or replay, with its retries."""

from collections.abc import Callable

from hookpost._rules.attempts import Reply, Result
from hookpost.storage._rows import EventRow, JobRow, JobState, Lane, LogRow

MAX_LOSSES = 10
# Drivers bind plain numbers faster than enums.
_READY, _URGENT, _NORMAL = int(JobState.READY), int(Lane.URGENT), int(Lane.NORMAL)

Delay = Callable[[Result], int | None]
"""The policy's wait after a failure, in microseconds, or `None` to give up."""


def first_job(
    id: str,
    event: EventRow,
    webhook_id: str,
    now: int,
    *,
    replay_of: str | None = None,
    replay_key: str | None = None,
) -> JobRow:
    """Start a chain. Replays and pings go first, and stand in no line."""
    urgent = replay_of is not None or event.is_ping
    return JobRow(
        id=id,
        webhook_id=webhook_id,
        event_id=event.id,
        size=event.size,
        order_key=None if urgent else event.order_key,
        seq=event.seq,
        replay_of=replay_of,
        replay_key=replay_key,
        attempt=1,
        losses=0,
        state=_READY,
        lane=_URGENT if urgent else _NORMAL,
        due_at=now,
        began_at=None,
        updated_at=now,
        request_headers="{}",
    )


def log_row(
    job: JobRow,
    tenant: str,
    status: str,
    reply: Reply,
    *,
    now: int,
    ended_at: int | None,
    next_retry_at: int | None = None,
) -> LogRow:
    return LogRow(
        job.id,
        job.webhook_id,
        job.event_id,
        tenant,
        job.attempt,
        status,
        job.replay_of,
        job.request_headers,
        next_retry_at,
        now,
        ended_at,
        *reply[:7],
    )


def retry_of(result: Result, has_other_work: bool, delay: Delay, now: int) -> JobRow | None:
    """The retry that follows a failure, for an event with no success at its open webhook."""
    job = result.attempt.job
    losses = job.losses + 1 if result.lost else 0
    if 0 < losses <= MAX_LOSSES:
        due_at = now
    else:
        yields = result.attempt.event.is_ping or (job.replay_of and has_other_work)
        if yields or (wait := delay(result)) is None:
            return None
        due_at = result.ended_at + wait
    return job._replace(
        attempt=job.attempt + 1,
        losses=losses,
        state=JobState.READY if due_at <= now else JobState.WAITING,
        lane=Lane.RETRY,
        due_at=due_at,
        updated_at=now,
        request_headers="{}",
    )
