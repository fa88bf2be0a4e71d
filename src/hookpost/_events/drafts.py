"""A host's new event, checked and put in its envelope."""

import json
from typing import NamedTuple
from uuid import UUID

from hookpost._events.summary import summarise
from hookpost._events.tags import check_tags
from hookpost._queue import bodies
from hookpost._values import checks, ids, limits, payload, times
from hookpost._webhooks import patterns
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.records import Event, NewEvent
from hookpost.storage import EventRow


class Draft(NamedTuple):
    event: Event
    row: EventRow


def draft(
    id: str,
    new: NewEvent,
    tenant: str,
    type: str,
    format: WireFormat,
    limit: int,
    trace: str | None,
    *,
    is_test: bool = False,
) -> Draft:
    """`tenant` and `type` are the event's, checked. `limit` is on the bytes of its body."""
    now = ids.time_of(id)
    deliver_at = None if new.deliver_at is None else _check_deliver_at(new, now)
    event = Event(
        id=UUID(id),
        type=type,
        tenant=tenant or None,
        summary=summarise(new.summary, type),
        dedupe_key=checks.key(new.dedupe_key, "dedupe_key"),
        order_key=checks.key(new.order_key, "order_key"),
        created_at=times.to_datetime(now),
        data_json=payload.serialise(new.data, "data", limit),
        tags=() if new.tags == () else check_tags(new.tags),
        deliver_at=times.to_optional_datetime(deliver_at),
        is_test=is_test,
    )
    body = bodies.make(format, event)
    if len(body) > limit:
        raise payload.too_large("data", limit)
    content, data_start = _with_data(body, event.data_json)
    row = EventRow(
        id=id,
        tenant=tenant,
        type=type,
        summary=event.summary,
        format_name=format.name,
        wire_id=format.event_id(event.id),
        size=len(body),
        data_start=data_start,
        data_end=data_start + len(event.data_json),
        content=content,
        dedupe_key=event.dedupe_key,
        order_key=event.order_key,
        tags=json.dumps(event.tags) if event.tags else None,
        deliver_at=deliver_at,
        trace=trace,
        is_ping=int(is_test),
        is_example=int(is_test and type != patterns.PING),
    )
    return Draft(event, row)


def _check_deliver_at(new: NewEvent, now: int) -> int:
    deliver_at = times.to_micros(new.deliver_at, "deliver_at")
    if new.order_key is not None:
        raise InvalidInputError("deliver_at", "cannot go with order_key; give one of the two")
    if deliver_at > now + limits.SCHEDULE_DAYS * times.DAY:
        raise InvalidInputError("deliver_at", "is more than a year ahead; give an earlier time")
    return max(deliver_at, 0)


def _with_data(body: bytes, data: bytes) -> tuple[bytes, int]:
    """Bytes that start with the body and hold the data, and where the data starts."""
    start = len(body) - len(data) - 1
    if not body.endswith(data, 0, -1) and (start := body.find(data)) < 0:
        return body + data, len(body)
    return body, start
