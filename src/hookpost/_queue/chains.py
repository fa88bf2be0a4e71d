"""What follows an attempt. A chain is one first attempt or replay, with its retries."""

from msgspec.structs import replace

from hookpost._queue.attempts import Result
from hookpost._queue.retries import RetryPolicy, retry_after
from hookpost._values.times import SECOND
from hookpost.storage import EventRow, JobRow, JobState, Lane

_MOST_EXCUSED_IN_A_ROW = 10
"""So many attempts in a row may end by the sender's fault before they use up retries."""


def first_job(
    id: str, event: EventRow, webhook_id: str, now: int, *, is_open: bool = True
) -> JobRow:
    """Start an event's own chain. A ping goes first.

    A closed webhook gets a tentative job. It may be opened and recovered before the transaction
    that publishes commits, and nothing else would then queue the event.
    """
    due_at = max(now, event.deliver_at or 0)
    if not is_open:
        state: int = JobState.TENTATIVE
        # A clock that is ahead must not make it look scheduled when the webhook is opened.
        due_at = event.deliver_at or 0
    else:
        state = JobState.SCHEDULED if due_at > now else JobState.READY
    return JobRow(
        id=id,
        tenant=event.tenant,
        webhook_id=webhook_id,
        event_id=event.id,
        size=event.size,
        state=state,
        lane=Lane.URGENT if event.is_ping else Lane.NORMAL,
        due_at=due_at,
        updated_at=now,
        order_key=event.order_key,
        seq=event.seq,
    )


def retry_of(
    result: Result, policy: RetryPolicy, now: int, *, has_other_work: bool
) -> JobRow | None:
    """The retry that follows a failure, for an event with no success at its open webhook."""
    job = result.attempt.job
    losses = job.losses + 1 if result.is_senders_fault else 0
    is_excused = 0 < losses <= _MOST_EXCUSED_IN_A_ROW
    if is_excused and result.lost:
        due_at = now
    elif result.attempt.event.is_ping or (job.replay_of and has_other_work):
        return None
    else:
        # The waits between excused attempts grow as usual, so a lasting fault floods no log.
        number = job.attempt - job.excused + (losses - 1 if is_excused else 0)
        wait = policy.delay(
            attempt=number,
            elapsed=(result.ended_at - (job.began_at or result.ended_at)) / SECOND,
            status=result.reply.status,
            at_least=retry_after(result.reply.retry_after, result.ended_at / SECOND),
            may_stop=not is_excused,
        )
        if wait is None:
            return None
        due_at = result.ended_at + round(wait * SECOND)
    return replace(
        job,
        attempt=job.attempt + 1,
        excused=job.excused + is_excused,
        losses=losses,
        state=JobState.READY if due_at <= now else JobState.WAITING,
        lane=Lane.RETRY,
        due_at=due_at,
        updated_at=now,
        sent_format=None,
        request_headers="{}",
    )
