"""What became of an event at each webhook of its tenant, also where there is no row."""

import sys
from collections import defaultdict
from uuid import UUID

from hookpost._values import ids
from hookpost._values.times import to_optional_datetime
from hookpost._webhooks import states
from hookpost._webhooks.subscribing import Candidate
from hookpost.records import Outcome, OutcomeState
from hookpost.storage import (
    DELETED,
    EventMatch,
    EventRow,
    JobRow,
    JobState,
    Lane,
    LogRow,
    Match,
    Span,
    Transaction,
)

_EVERYTHING = Span(ids.FIRST, ids.LAST, sys.maxsize)
_AFTER_SENDING = ("timeout:", "protocol:", "lost:")


def of(tx: Transaction, event: EventRow, webhook_id: str | None, now: int) -> list[Outcome]:
    """At one webhook, or at all in the order in which `webhooks` lists them."""
    # Jobs come before the log: one that finishes between the reads is found twice, not never.
    if webhook_id is None:
        webhooks = tx.list_webhooks(event.tenant, _EVERYTHING)
        queued = tx.jobs_of_events([event.id])
    else:
        found = tx.webhooks([webhook_id])
        webhooks = [row for row in found if row.tenant == event.tenant and row.state != DELETED]
        queued = tx.jobs_of([(event.id, webhook_id)])
    rows, jobs = defaultdict(list), defaultdict(list)
    pending = set()
    for job in queued:
        jobs[job.webhook_id].append(job)
        if job.lane != Lane.RETRY:
            pending.add(job.id)
    for row in tx.log_of([(event.id, webhook.id) for webhook in webhooks]):
        if row.id not in pending:
            rows[row.webhook_id].append(row)

    candidate, outcomes = Candidate(event), []
    for webhook in webhooks:
        its_rows, its_jobs = rows[webhook.id], jobs[webhook.id]
        if not states.is_open(webhook):
            its_jobs = [job for job in its_jobs if _outlasts_closing(job, now)]
        if its_rows or its_jobs or candidate.is_for(webhook):
            state = _state(event, its_rows, its_jobs)
        else:
            state = OutcomeState.NOT_SUBSCRIBED
        retries = [job.due_at for job in its_jobs if job.lane == Lane.RETRY]
        outcomes.append(
            Outcome(
                webhook_id=UUID(webhook.id),
                state=state,
                attempts=sum(map(_started, its_rows)) + sum(map(_started, its_jobs)),
                next_retry_at=to_optional_datetime(min(retries, default=None)),
            )
        )
    return outcomes


def was_sent(tx: Transaction, event_id: str) -> bool:
    """Whether any attempt at the event is likely to have reached its receiver."""
    match = Match(EventMatch(), event_id=event_id)
    rows: list[JobRow | LogRow] = [
        *tx.jobs_of_events([event_id]),
        *tx.list_log(match, None, _EVERYTHING),
    ]
    return any(_may_have_arrived(row) for row in rows if _started(row))


def _may_have_arrived(row: JobRow | LogRow) -> bool:
    return isinstance(row, JobRow) or row.error is None or row.error.startswith(_AFTER_SENDING)


def _outlasts_closing(job: JobRow, now: int) -> bool:
    """Work for a later time is kept, since the webhook may be open again by then."""
    if job.state in (JobState.SCHEDULED, JobState.TENTATIVE):
        return job.due_at > now
    return job.state == JobState.RUNNING


def _started(row: JobRow | LogRow) -> bool:
    return row.request_headers != "{}"


def _state(event: EventRow, rows: list[LogRow], jobs: list[JobRow]) -> OutcomeState:
    if any(row.succeeded for row in rows):
        return OutcomeState.DELIVERED
    # A replay that was cut short, as by giving way to a retry, leaves the event as it stood.
    rows = [row for row in rows if not (row.replay_of and row.cut_short)]
    ends = [row for row in rows if row.next_retry_at is None]
    last = max(ends, key=lambda row: (row.delivered_at, row.id), default=None)
    ran_out = last is not None and _started(last) and not last.cut_short and not jobs
    if ran_out:
        return OutcomeState.FAILED
    if event.cancelled_at is not None:
        return OutcomeState.CANCELLED
    if any(job.attempt > 1 for job in jobs):
        return OutcomeState.RETRYING
    return OutcomeState.PENDING if jobs else OutcomeState.MISSED
