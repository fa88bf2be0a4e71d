"""Signed requests, for testing a receiver's own handler."""

from contextlib import closing
from datetime import UTC, datetime
from typing import Any, NamedTuple

from hookpost import Dispatcher, MemoryStorage
from hookpost._values import checks, limits, signatures
from hookpost._values.signatures import Moment
from hookpost.formats import Outgoing, TimestampedFormat, WireFormat
from hookpost.testing._clock import FakeClock
from hookpost.testing._receiver import FakeReceiver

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
    secrets, key = signatures.check_secrets(secret), checks.key(idempotency_key, "idempotency_key")
    receiver = FakeReceiver()
    hooks = Dispatcher(
        MemoryStorage(),
        format=format,
        transport=receiver,
        clock=FakeClock(datetime.fromtimestamp(seconds, UTC)),
        max_payload_bytes=16 * limits.PAYLOAD_BYTES,
    )
    with closing(hooks):
        hooks.create_webhook("https://example.com")
        [row] = hooks.send(type, data, summary=summary)
    # The request is signed again, since it may have any secret and any key.
    body, wire_id = receiver.requests[0].content, format.event_id(row.system_event_id)
    message = Outgoing(body, secrets, seconds, wire_id, row.event_type, row.id.hex, key or wire_id)
    headers = {name: value for name, value in row.request_headers.items() if name != "Host"}
    headers |= {name: str(value) for name, value in format.headers(message).items()}
    return SignedRequest(body, headers | {"X-Idempotency-Key": message.idempotency_key})
