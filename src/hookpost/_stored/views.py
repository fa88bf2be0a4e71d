"""Stored events and deliveries as the records that the host sees."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from hookpost._stored.lookups import Delivery
from hookpost._values import ids, payload
from hookpost._values.times import to_datetime, to_optional_datetime
from hookpost.records import DeliveryStatus, Event, WebhookDelivery
from hookpost.storage import EventRow, JobRow, LogRow, Transaction


def data_of(row: EventRow) -> bytes:
    return bytes(row.content[row.data_start : row.data_end])


def body_of(row: EventRow) -> bytes:
    return row.content[: row.size]


def tags_of(row: EventRow) -> tuple[str, ...]:
    return tuple(json.loads(row.tags)) if row.tags else ()


def event(row: EventRow) -> Event:
    return Event(
        id=UUID(row.id),
        type=row.type,
        tenant=row.tenant or None,
        summary=row.summary,
        dedupe_key=row.dedupe_key,
        order_key=row.order_key,
        created_at=to_datetime(ids.time_of(row.id)),
        data_json=data_of(row),
        tags=tags_of(row),
        deliver_at=to_optional_datetime(row.deliver_at),
        cancelled_at=to_optional_datetime(row.cancelled_at),
        is_test=bool(row.is_ping),
    )


class Loaded(NamedTuple):
    """A delivery with its event and the body that it sent, unless those were pruned."""

    row: Delivery
    event: EventRow | None
    body: bytes | None


def load(tx: Transaction, rows: Sequence[Delivery]) -> list[Loaded]:
    events = {one.id: one for one in tx.events({row.event_id for row in rows}, content=True)}
    others = tx.bodies({(row.event_id, row.sent_format) for row in rows if row.sent_format})
    bodies = {(other.event_id, other.format_name): other.body for other in others}
    loaded = []
    for row in rows:
        its_event = events.get(row.event_id)
        if row.sent_format:
            body = bodies.get((row.event_id, row.sent_format))
        else:
            body = body_of(its_event) if its_event else None
        loaded.append(Loaded(row, its_event, body))
    return loaded


def delivery(loaded: Loaded) -> WebhookDelivery:
    row = loaded.row
    if isinstance(row, JobRow):
        row = log_row(row, DeliveryStatus.PENDING, row.updated_at)
    metadata: dict[str, Any] = {
        "replay_of": row.replay_of and str(UUID(row.replay_of)),
        "response_headers_truncated": bool(row.headers_cut),
        "response_body_truncated": bool(row.body_cut),
    }
    return WebhookDelivery(
        id=UUID(row.id),
        webhook_id=UUID(row.webhook_id),
        system_event_id=UUID(row.event_id),
        attempt=row.attempt,
        status=DeliveryStatus(row.status),
        request_headers=json.loads(row.request_headers),
        request_body=None if loaded.body is None else _parsed(bytes(loaded.body)),
        response_status=row.response_status,
        response_headers=json.loads(row.response_headers) if row.response_headers else None,
        response_body=row.response_body,
        error=row.error,
        duration_ms=row.duration_ms,
        delivered_at=to_optional_datetime(row.delivered_at),
        next_retry_at=to_optional_datetime(row.next_retry_at),
        metadata={name: value for name, value in metadata.items() if value},
        created_at=to_datetime(ids.time_of(row.id)),
        updated_at=to_datetime(row.updated_at),
        event_type=loaded.event.type if loaded.event else "",
        event_summary=loaded.event.summary if loaded.event else "",
    )


def log_row(job: JobRow, status: str, now: int) -> LogRow:
    """A job's row in the log, without what only its end can tell."""
    return LogRow(
        id=job.id,
        tenant=job.tenant,
        webhook_id=job.webhook_id,
        event_id=job.event_id,
        attempt=job.attempt,
        status=status,
        updated_at=now,
        request_headers=job.request_headers,
        replay_of=job.replay_of,
        sent_format=job.sent_format,
    )


def _parsed(body: bytes) -> Any:
    """A host's own format may make a body that only looks like JSON."""
    try:
        return payload.parse(body)
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
