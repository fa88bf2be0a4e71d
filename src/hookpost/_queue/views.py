"""Stored rows as the records that the host sees."""

import json
from datetime import datetime
from typing import Any
from uuid import UUID

from hookpost._rules import chains
from hookpost._rules.attempts import Reply
from hookpost._values import ids
from hookpost._values.times import to_datetime
from hookpost.records import DeliveryStatus, Event, Webhook, WebhookDelivery, WebhookState
from hookpost.storage._rows import EventRow, JobRow, LogRow, WebhookRow


def _optional(micros: int | None) -> datetime | None:
    return None if micros is None else to_datetime(micros)


def webhook(row: WebhookRow) -> Webhook:
    return Webhook(
        id=UUID(row.id),
        url=row.url,
        events=tuple(json.loads(row.patterns)),
        tenant=row.tenant or None,
        state=WebhookState(row.state),
        headers=json.loads(row.shown_headers),
        has_credentials=bool(row.has_login),
        description=row.description,
        metadata=json.loads(row.metadata),
        rate_limit=row.rate_limit,
        consecutive_failures=row.failures,
        failing_since=_optional(row.failing_since),
        disabled_reason=row.disabled_reason,
        created_at=to_datetime(ids.time_of(row.stamp)),
        updated_at=to_datetime(row.updated_at),
    )


def event(row: EventRow) -> Event:
    return Event(
        id=UUID(row.id),
        type=row.type,
        tenant=row.tenant or None,
        summary=row.summary,
        dedupe_key=row.dedupe_key,
        order_key=row.order_key,
        created_at=to_datetime(ids.time_of(row.id)),
        data_json=bytes(row.content[row.data_start : row.data_end]),
    )


def delivery(row: JobRow | LogRow, event: EventRow | None) -> WebhookDelivery:
    if isinstance(row, JobRow):
        nothing = Reply(None, None)
        row = chains.log_row(row, "", "pending", nothing, now=row.updated_at, ended_at=None)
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
        request_body=event and json.loads(event.content[: event.size]),
        response_status=row.response_status,
        response_headers=json.loads(row.response_headers or "null"),
        response_body=row.response_body,
        error=row.error,
        duration_ms=row.duration_ms,
        delivered_at=_optional(row.delivered_at),
        next_retry_at=_optional(row.next_retry_at),
        metadata={name: value for name, value in metadata.items() if value},
        created_at=to_datetime(ids.time_of(row.id)),
        updated_at=to_datetime(row.updated_at),
    )
