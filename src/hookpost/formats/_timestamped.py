"""The default format."""

import re
from datetime import datetime
from uuid import UUID

import attrs

from hookpost._values import checks, limits, times, timestamped
from hookpost.errors import InvalidInputError, VerificationError
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.records import Event, ReceivedEvent


def _check_prefix(value: str) -> str:
    prefix = checks.string(value, "id_prefix", limits.ID_PREFIX).strip()
    if not re.fullmatch(r"\w*", prefix, re.ASCII):
        raise InvalidInputError("id_prefix", "may hold only letters, digits and underscores")
    return prefix


@attrs.frozen
class TimestampedFormat(WireFormat):
    """`<brand>-Signature: t=…,v1=…` over `{id, type, created, summary, data}`.

    `brand="Acme", id_prefix="ac"` gives `Acme-Signature`, `acevt_…`, `acwhd_…` and `acwhsec_…`.
    """

    brand: str = attrs.field(default="Hookpost", converter=_envelope.check_brand)
    id_prefix: str = attrs.field(default="", converter=_check_prefix)

    @property
    def name(self) -> str:
        return f"timestamped:{self.brand.lower()}:{self.id_prefix}"

    @property
    def supports_grace(self) -> bool:
        return True

    def event_id(self, id: UUID) -> str:
        return f"{self.id_prefix}evt_{id.hex}"

    def new_secret(self) -> str:
        return self.id_prefix + WireFormat.new_secret(self)

    def body(self, event: Event) -> bytes:
        fields = {
            "id": self.event_id(event.id),
            "type": event.type,
            "created": times.to_text(event.created_at),
            "summary": event.summary,
        }
        return _envelope.wrap(fields, event.data_json)

    def headers(self, message: Outgoing) -> dict[str, str]:
        signature = timestamped.header(message.body, message.secrets, message.timestamp)
        return {
            f"{self.brand}-Event-Id": message.event_id,
            f"{self.brand}-Delivery-Id": f"{self.id_prefix}whd_{message.delivery_id}",
            f"{self.brand}-Signature": signature,
        }

    def receive(self, request: Incoming) -> ReceivedEvent:
        signed_at = verified_time(request, self.brand)
        envelope = request.json()
        id, type = envelope.get("id"), envelope.get("type")
        if not (isinstance(id, str) and isinstance(type, str) and "data" in envelope):
            raise VerificationError("malformed", "the body lacks id, type or data")
        return ReceivedEvent(
            id=id,
            type=type,
            data=envelope["data"],
            idempotency_key=request.headers.get("x-idempotency-key") or id,
            signed_at=signed_at,
            created=_envelope.optional_time(envelope.get("created")),
            summary=_envelope.optional_text(envelope.get("summary")),
            delivery_id=request.headers.get(f"{self.brand.lower()}-delivery-id"),
        )

    def receive_raw(self, request: Incoming) -> ReceivedEvent:
        signed_at = verified_time(request, self.brand)
        id = request.headers.get(f"{self.brand.lower()}-event-id") or None
        return ReceivedEvent(
            id=id,
            type=None,
            data=request.body,
            idempotency_key=request.headers.get("x-idempotency-key") or id,
            signed_at=signed_at,
            delivery_id=request.headers.get(f"{self.brand.lower()}-delivery-id"),
        )


def verified_time(request: Incoming, brand: str) -> datetime:
    """Verify a request's `<brand>-Signature`, and return when it was signed."""
    body, headers, secrets, now, tolerance = request
    signature = headers.get(f"{brand.lower()}-signature")
    if signature is None:
        raise VerificationError("malformed", f"the {brand}-Signature header is missing")
    return _envelope.signing_time(timestamped.check(body, signature, secrets, now, tolerance))
