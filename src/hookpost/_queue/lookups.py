"""Find one stored row, or say that there is none."""

from uuid import UUID

from hookpost._webhooks import states
from hookpost.errors import ConflictError, NotFoundError
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import DELETED, EventRow, JobRow, Lane, LogRow, WebhookRow


def missing(kind: str, id: str) -> NotFoundError:
    return NotFoundError(f"there is no {kind} {UUID(id)}")


def webhook(
    tx: Transaction, id: str, lock: Lock = Lock.NONE, *, or_deleted: bool = False
) -> WebhookRow:
    for row in tx.webhooks([id], lock):
        if or_deleted or row.state != DELETED:
            return row
    raise missing("webhook", id)


def open_webhook(tx: Transaction, id: str) -> WebhookRow:
    """Lock a webhook in order to queue work for it."""
    row = webhook(tx, id, Lock.WAIT)
    if not states.is_open(row):
        raise ConflictError(f"webhook {UUID(id)} is disabled; make it active first")
    return row


def event(tx: Transaction, id: str, *, content: bool, lock: Lock = Lock.NONE) -> EventRow:
    for row in tx.events([id], content=content, lock=lock):
        return row
    raise missing("event", id)


def deliveries(tx: Transaction, ids: list[str]) -> list[JobRow | LogRow]:
    """A pending delivery is still its job, and a finished one is its log row."""
    # Jobs come first: one that finishes between the two reads is then found twice, not never.
    pending = [job for job in tx.jobs(ids) if job.lane != Lane.RETRY]
    rows: list[JobRow | LogRow] = [*pending, *tx.log(ids)]
    found = {row.id: row for row in rows}
    return [found[id] for id in ids if id in found]


def delivery(tx: Transaction, id: str) -> JobRow | LogRow:
    for row in deliveries(tx, [id]):
        return row
    raise missing("delivery", id)
