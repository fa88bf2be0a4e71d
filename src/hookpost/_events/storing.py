"""Store drafted events, with one job for each webhook that they are for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hookpost._events import tags
from hookpost._events.audiences import Audience, Audiences, Subject
from hookpost._events.drafts import Draft
from hookpost._queue import chains
from hookpost._stored import views
from hookpost._values import ids, limits, payload
from hookpost._webhooks import states
from hookpost._webhooks.subscribing import Candidate
from hookpost.errors import ConflictError, InvalidInputError, StorageError
from hookpost.records import Event
from hookpost.storage import Batch, EventRow, JobRow, Transaction

# Each try fails only if one of the webhooks was changed in the moment since it was read.
_TRIES = 50


class Published(NamedTuple):
    event: Event
    jobs: Sequence[JobRow]


def store(audiences: Audiences, drafts: Sequence[Draft], tx: Transaction) -> list[Published]:
    rows = [draft.row for draft in drafts]
    subjects = {(row.tenant, row.type) for row in rows}
    tag_rows = [tag for row in rows if row.tags for tag in tags.rows_of(row)]
    for tries in range(_TRIES):
        found = audiences.of(tx, subjects, afresh=tries > 0 or len(rows) > 1)
        jobs = _fan_out(rows, found)
        batch = Batch(
            events=rows,
            jobs=[job for some in jobs for job in some],
            tags=tag_rows,
            topics=[topic for audience in found.values() for topic in audience.topics],
            checksum=sum([audience.checksum for audience in found.values()]),
        )
        if (added := tx.add_events(batch)) is not None:
            return _published(tx, drafts, jobs, added)
    raise StorageError("the tenant's webhooks keep changing; publish again")


def _fan_out(rows: list[EventRow], audiences: Mapping[Subject, Audience]) -> list[list[JobRow]]:
    """The jobs of each event."""
    deliveries = sum([len(audiences[row.tenant, row.type].subscribers) for row in rows])
    if deliveries > limits.BATCH_DELIVERIES:
        raise InvalidInputError(
            "new_events",
            f"would make {deliveries} deliveries, which is over the limit of "
            f"{limits.BATCH_DELIVERIES}; publish fewer at a time",
        )
    jobs = []
    for row in rows:
        candidate, now = Candidate(row), ids.time_of(row.id)
        subscribers = audiences[row.tenant, row.type].subscribers
        takers = [one for one in subscribers if candidate.passes(one.event_filter)]
        jobs.append(
            [
                chains.first_job(id, row, one.webhook_id, now, is_open=one.state in states.OPEN)
                for id, one in zip(ids.many(now, len(takers)), takers, strict=True)
            ]
        )
    return jobs


def _published(
    tx: Transaction, drafts: Sequence[Draft], jobs: list[list[JobRow]], added: set[str]
) -> list[Published]:
    """An event that was not added has a key that is taken, or was added by an earlier try."""
    keys = {
        (row.tenant, row.dedupe_key) for _, row in drafts if row.dedupe_key and row.id not in added
    }
    holders = {(row.tenant, row.dedupe_key): row for row in tx.events_by_key(keys)} if keys else {}
    if len(holders) < len(keys):
        raise StorageError("the event with this dedupe_key was deleted just now; publish again")
    published = []
    for (event, row), its_jobs in zip(drafts, jobs, strict=True):
        holder = row if row.id in added else holders.get((row.tenant, row.dedupe_key), row)
        published.append(
            Published(event, its_jobs) if holder.id == row.id else _repeat(event, holder)
        )
    return published


def _repeat(event: Event, first_row: EventRow) -> Published:
    first = views.event(first_row)
    same_type = first.type.lower() == event.type.lower()
    if not (same_type and payload.same_data(first.data_json, event.data_json)):
        raise ConflictError(
            f"this dedupe_key belongs to event {first.id}, which has another type or data; "
            "give each event its own key"
        )
    return Published(first, ())
