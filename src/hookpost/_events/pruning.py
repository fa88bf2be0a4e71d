"""Delete old events with their log rows."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from hookpost._events import tags
from hookpost._stored.database import Database
from hookpost._values import ids
from hookpost._values.times import HOUR
from hookpost.storage import EventRow, JobState, Lock, Span, Transaction

_EVENTS = 500
_ROWS = 2000
_BYTES_AS_ROW = 4096


def batches(database: Database, before: int) -> Iterator[int]:
    """Delete one short batch for each step, and give its count of events."""
    span = Span(ids.FIRST, ids.at(before), _EVENTS, oldest_first=True)
    while sizes := database.read(partial(_sizes, span)):
        span = replace(span, after=sizes[-1][0])
        batch, weight = [], 0
        for id, size, rows in sizes:
            batch.append(id)
            weight += rows + size // _BYTES_AS_ROW
            if weight >= _ROWS or id == span.after:
                yield database.write(partial(_delete, batch, before, database.now()))
                batch, weight = [], 0
    while database.write(lambda tx: tx.delete_activity(None, before - HOUR, _ROWS)) == _ROWS:
        yield 0


def _sizes(span: Span, tx: Transaction) -> list[tuple[str, int, int]]:
    return tx.event_sizes(span)


def _delete(event_ids: list[str], before: int, now: int, tx: Transaction) -> int:
    # An event that is locked is being replayed or recovered, and so is about to have work.
    events = tx.events(event_ids, content=False, lock=Lock.SKIP)
    jobs = tx.jobs_of_events([event.id for event in events])
    spared = {job.event_id for job in jobs if job.state != JobState.TENTATIVE}
    old = [one for one in events if one.id not in spared and _is_old(one, before, now)]
    old_ids = {event.id for event in old}
    tx.delete_jobs([job.id for job in jobs if job.event_id in old_ids])
    return tx.delete_events(old_ids, [tag for event in old for tag in tags.rows_of(event)])


def _is_old(event: EventRow, before: int, now: int) -> bool:
    """A scheduled event's age counts from its time, or from its cancelling if that came first.

    A cancelled one with a key stays until its time, or a repeated `publish` would send it then.
    """
    if event.deliver_at is None:
        return True
    if event.cancelled_at is not None and event.dedupe_key is None:
        return min(event.cancelled_at, event.deliver_at) < before
    return event.is_due(now) and event.deliver_at < before
