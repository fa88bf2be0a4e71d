"""Sign the chosen jobs and put them under a lease. Put back those that this worker cannot send."""

from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from hookpost._queue import bodies, ending, signing
from hookpost._queue.attempts import Attempt
from hookpost._queue.locked import Locked, Problem, subject_of
from hookpost._queue.signing import CannotSendError
from hookpost._stored import views
from hookpost._values import ids
from hookpost._values.times import SECOND
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.storage import BodyRow, EventRow, JobRow, JobState, Lane

# This is room to record a result, and for the clocks of two machines to differ.
_LEASE_MARGIN = 30 * SECOND
_LONGEST_PUT_BACK = 30 * SECOND
_PUT_BACK_BATCH = 500


def start(locked: Locked, jobs: list[JobRow]) -> list[Attempt]:
    if not jobs:
        return []
    tx = locked.tx
    events = {row.id: row for row in tx.events({job.event_id for job in jobs}, content=True)}
    # A crash in the midst of `cancel` leaves such jobs.
    if cancelled := [job for job in jobs if events[job.event_id].cancelled_at]:
        ending.end_jobs(locked, cancelled, ending.EVENT_CANCELLED)
        jobs = [job for job in jobs if not events[job.event_id].cancelled_at]

    formats = _formats(locked, jobs, events)
    wanted = {}
    for job in jobs:
        if job.id in formats and (name := formats[job.id].name) != events[job.event_id].format_name:
            wanted[job.event_id, name] = formats[job.id]
    other_bodies = bodies.in_other_formats(tx, wanted, events)

    attempts, retries, unsent = [], [], []
    for job in jobs:
        if job.id not in formats:
            unsent.append(job)
            continue
        try:
            attempts.append(
                _attempt(locked, job, events[job.event_id], formats[job.id], other_bodies)
            )
        except Exception as error:
            why = _fault_of(formats[job.id], error)
            report(locked, job.webhook_id, CannotSendError(why), job.event_id)
            unsent.append(job)
        else:
            if job.lane == Lane.RETRY:
                retries.append(job.id)
    tx.delete_jobs(retries)
    tx.save_jobs([attempt.job for attempt in attempts])
    if unsent:
        _put_back(locked, unsent)
    return attempts


def report(
    locked: Locked, webhook_id: str, error: CannotSendError, event_id: str | None = None
) -> None:
    subject = subject_of(webhook_id)
    text = f"deliveries to {subject} are put back: {error}"
    locked.problems.append(Problem(subject, text, event_id=event_id))


def _fault_of(format: WireFormat, error: Exception) -> str:
    """The error's own text could hold the secret or the payload."""
    if isinstance(error, InvalidInputError) and error.field == "secret":
        return f"the format {format.name} cannot sign with its secret; rotate it, then recover"
    return f"the format {format.name} raised {type(error).__name__}"


def _formats(
    locked: Locked, jobs: list[JobRow], events: Mapping[str, EventRow]
) -> dict[str, WireFormat]:
    """The format of each job, by its id, where this worker has it."""
    formats = {}
    for job in jobs:
        webhook = locked.webhooks[job.webhook_id]
        try:
            formats[job.id] = locked.rules.signer.format_of(job, events[job.event_id], webhook)
        except CannotSendError as error:
            report(locked, webhook.id, error, job.event_id)
    return formats


def _attempt(
    locked: Locked,
    job: JobRow,
    event: EventRow,
    format: WireFormat,
    other_bodies: Mapping[bodies.Key, BodyRow | Exception],
) -> Attempt:
    now, webhook, name = locked.now, locked.webhooks[job.webhook_id], format.name
    other = other_bodies.get((event.id, name))
    if isinstance(other, Exception):
        raise other
    wire_id = other.wire_id if other else event.wire_id
    key = job.idempotency_key or wire_id
    # A retry's own row appears now, so it gets an id of this moment.
    id = ids.new(now) if job.lane == Lane.RETRY else job.id
    endpoint = locked.rules.signer.endpoint(webhook, name)
    request = signing.sign(
        id,
        event,
        endpoint,
        format,
        body=bytes(other.body) if other else views.body_of(event),
        wire_id=wire_id,
        idempotency_key=key,
        now=now,
    )
    running = replace(
        job,
        id=id,
        state=JobState.RUNNING,
        lane=Lane.NORMAL if job.lane == Lane.RETRY else job.lane,
        due_at=now + locked.rules.timeout + _LEASE_MARGIN,
        updated_at=now,
        idempotency_key=key,
        began_at=job.began_at or now,
        sent_format=name if other else None,
        request_headers=msgspec.json.encode(endpoint.shown_headers | request.headers).decode(),
    )
    return Attempt(running, event, request, webhook)


def _put_back(locked: Locked, jobs: list[JobRow]) -> None:
    """Make these jobs wait, with a batch of those behind them whose format this worker lacks."""
    webhook_ids = {job.webhook_id for job in jobs}
    each = _PUT_BACK_BATCH // len(webhook_ids) + 1
    behind = locked.tx.next_jobs(JobState.READY, dict.fromkeys(webhook_ids, each))
    events = locked.tx.events({job.event_id for job in behind}, content=False)
    sendable = _formats(locked, behind, {row.id: row for row in events})
    unsent = {job.id: job for job in behind if job.id not in sendable}
    unsent.update({job.id: job for job in jobs})
    locked.tx.save_jobs([_waiting(job, locked.now) for job in unsent.values()])


def _waiting(job: JobRow, now: int) -> JobRow:
    """It is hidden from the workers that could send it too, so a young job is soon back."""
    wait = min(max((now - ids.time_of(job.id)) // 4, SECOND // 4), _LONGEST_PUT_BACK)
    return replace(job, state=JobState.WAITING, due_at=now + wait, updated_at=now)
