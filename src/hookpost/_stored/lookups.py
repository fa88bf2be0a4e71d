"""Find one stored row, or say that there is none."""

from uuid import UUID

from hookpost.errors import DeletedError, NotFoundError
from hookpost.storage import (
    DELETED,
    EventMatch,
    EventRow,
    JobRow,
    Lock,
    LogRow,
    Span,
    Transaction,
    WebhookRow,
)

Delivery = JobRow | LogRow
"""A pending delivery is still its job, and a finished one is its log row."""


def missing(kind: str, id: str) -> NotFoundError:
    return NotFoundError(f"there is no {kind} {UUID(id)}")


def webhook(
    tx: Transaction, id: str, lock: Lock = Lock.NONE, *, or_deleted: bool = False
) -> WebhookRow:
    for row in tx.webhooks([id], lock):
        if row.state == DELETED and not or_deleted:
            raise DeletedError(f"there is no webhook {UUID(id)}; it was deleted")
        return row
    raise missing("webhook", id)


def event(tx: Transaction, id: str, *, content: bool, lock: Lock = Lock.NONE) -> EventRow:
    for row in tx.events([id], content=content, lock=lock):
        return row
    raise missing("event", id)


def event_ids(match: EventMatch, span: Span, tx: Transaction) -> list[str]:
    return [id for id, _ in tx.list_summaries(match, span)]


def deliveries(tx: Transaction, ids: list[str]) -> list[Delivery]:
    # Jobs come first: one that finishes between the two reads is then found twice, not never.
    rows: list[Delivery] = [job for job in tx.jobs(ids) if job.is_listed]
    found = {row.id: row for row in [*rows, *tx.log(ids)]}
    return [found[id] for id in ids if id in found]


def delivery(tx: Transaction, id: str) -> Delivery:
    for row in deliveries(tx, [id]):
        return row
    raise missing("delivery", id)
