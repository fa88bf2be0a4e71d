"""Call events back, and erase them with all that tells of them."""

import time
from collections.abc import Sequence
from functools import partial

from hookpost._events import tags
from hookpost._queue import ending, ordering
from hookpost._queue.locked import Locked
from hookpost._queue.rules import Rules
from hookpost._stored import lookups
from hookpost._stored.database import Database, then_rest
from hookpost._values import ids
from hookpost.storage import EventMatch, EventRow, JobState, Lock, Span, Transaction

_FIRST_BATCH = 10
_LARGEST_BATCH = 500
_BATCH_SECONDS = 0.02
# No tenant can have this name, since none may end with a space.
_NOBODY = "erased "


def cancel(database: Database, rules: Rules, event_id: str) -> EventRow:
    """Once the mark is committed, no retry, replay or recovery gives the event new work."""

    def end_work(tx: Transaction) -> EventRow:
        webhook_ids = {job.webhook_id for job in tx.jobs_of_events([event_id])}
        locked = Locked(tx, rules, webhook_ids, Lock.WAIT, database.now)
        jobs = [job for job in tx.jobs_of_events([event_id]) if job.state != JobState.RUNNING]
        ending.end_jobs(locked, jobs, ending.EVENT_CANCELLED)
        locked.save()
        return lookups.event(tx, event_id, content=True)

    database.write(lambda tx: tx.cancel_events([event_id], database.now()))
    return database.write(end_work)


def erase(database: Database, event_ids: Sequence[str]) -> int:
    database.write(lambda tx: tx.cancel_events(event_ids, database.now()))
    return database.write(partial(_delete, event_ids))


def erase_matching(database: Database, match: EventMatch) -> int:
    """Events differ a thousandfold in their rows, so each batch's time sizes the next."""
    count, size, before = 0, _FIRST_BATCH, ids.LAST
    while event_ids := database.read(
        partial(lookups.event_ids, match, Span(ids.FIRST, before, size))
    ):
        with then_rest():
            started = time.monotonic()
            count += erase(database, event_ids)
            is_quick = time.monotonic() - started < _BATCH_SECONDS
        size = min(2 * size, _LARGEST_BATCH) if is_quick else max(size // 2, _FIRST_BATCH)
        before = event_ids[-1]
    return count


def forget_tenant(tenant: str, tx: Transaction) -> None:
    """Its emptied webhooks stay, without its name, so that their ids are never used again."""
    tx.disown_webhooks(tenant, _NOBODY)
    tx.delete_calls_of_tenant(tenant)


def _delete(event_ids: Sequence[str], tx: Transaction) -> int:
    tx.webhooks({job.webhook_id for job in tx.jobs_of_events(event_ids)}, Lock.WAIT)
    events = tx.events(event_ids, content=False, lock=Lock.WAIT)
    # An attempt in flight loses its job too, so its result is dropped and leaves no row.
    jobs = tx.jobs_of_events(event_ids)
    tx.delete_jobs([job.id for job in jobs])
    ordering.move_on(tx, jobs)
    tx.delete_calls_of_events(event_ids)
    return tx.delete_events(event_ids, [tag for event in events for tag in tags.rows_of(event)])
