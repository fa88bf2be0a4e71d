"""Signed requests, for testing a receiver's own handler."""

from typing import Any, NamedTuple

from hookpost._events import drafts
from hookpost._values import checks, ids, limits, signatures, times
from hookpost._values.signatures import Moment
from hookpost._webhooks import headers
from hookpost.formats import Outgoing, TimestampedFormat, WireFormat
from hookpost.formats._protocol import check_format
from hookpost.records import NewEvent

_FORMAT = TimestampedFormat()


class SignedRequest(NamedTuple):
    """What to POST to the handler."""

    body: bytes
    headers: dict[str, str]


def signed_request(
    type: str,
    data: Any,
    secret: str,
    *,
    format: WireFormat = _FORMAT,
    summary: str | None = None,
    timestamp: Moment | None = None,
    idempotency_key: str | None = None,
) -> SignedRequest:
    """Build the request that a `Dispatcher` would send for this event.

    Args:
        type: The event's type.
        data: Its data.
        secret: The secret to sign with.
        format: The wire format.
        summary: The event's summary.
        timestamp: The signing time, as unix seconds or an aware datetime. The default is now.
        idempotency_key: The default is the new event's id.
    """
    seconds = int(signatures.unix_time(timestamp, "timestamp"))
    event_id, delivery_id = ids.many(seconds * times.SECOND, 2)
    new = NewEvent(type, data, summary=summary)
    _, row = drafts.draft(event_id, new, check_format(format), 16 * limits.PAYLOAD_BYTES, None)
    body, key = row.content[: row.size], checks.key(idempotency_key, "idempotency_key")
    secrets = signatures.check_secrets(secret)
    message = Outgoing(
        body, secrets, seconds, row.wire_id, row.type, delivery_id, key or row.wire_id
    )
    return SignedRequest(body, {**headers.FIXED, **headers.signed_by(format, message)})
