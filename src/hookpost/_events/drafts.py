"""A host's new event, checked and put in its envelope."""

from uuid import UUID

from hookpost._events.summary import summarise
from hookpost._values import checks, ids, payload
from hookpost._values.times import to_datetime
from hookpost._webhooks import patterns
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.records import Event, NewEvent
from hookpost.storage._rows import EventRow


def draft(
    id: str, new: NewEvent, format: WireFormat, limit: int, trace: str | None
) -> tuple[Event, EventRow]:
    type = patterns.check_type(new.type)
    tenant = checks.tenant(new.tenant)
    data = payload.serialise(new.data, "data", limit)
    event = Event(
        UUID(id),
        type,
        tenant or None,
        summarise(new.summary, type),
        checks.key(new.dedupe_key, "dedupe_key"),
        checks.key(new.order_key, "order_key"),
        to_datetime(ids.time_of(id)),
        data,
    )
    body = format.body(event)
    if not isinstance(body, bytes) or not body.lstrip().startswith(b"{"):
        raise InvalidInputError("format", "must make a body that is a JSON object, as bytes")
    if len(body) > limit:
        raise payload.too_large("data", limit)
    content, start = _with_data(body, data)
    return event, EventRow(
        id=id,
        tenant=tenant,
        type=type,
        summary=event.summary,
        format=format.name,
        wire_id=format.event_id(event.id),
        is_ping=0,
        dedupe_key=event.dedupe_key,
        order_key=event.order_key,
        trace=trace,
        size=len(body),
        data_start=start,
        data_end=start + len(data),
        content=content,
    )


def _with_data(body: bytes, data: bytes) -> tuple[bytes, int]:
    """Bytes that start with the body and hold the data, and where the data starts."""
    start = len(body) - len(data) - 1
    if not body.endswith(data, 0, -1) and (start := body.find(data)) < 0:
        return body + data, len(body)
    return body, start
