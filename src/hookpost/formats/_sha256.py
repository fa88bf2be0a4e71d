"""The format with the time and the signature in headers of their own."""

import attrs

from hookpost._values import signatures, timestamped
from hookpost.errors import VerificationError
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.records import Event, ReceivedEvent


@attrs.frozen
class Sha256Format(WireFormat):
    """`X-<brand>-Signature: sha256=…` over `{event, data}`. It has room for one signature."""

    brand: str = attrs.field(default="Hookpost", converter=_envelope.check_brand)

    @property
    def name(self) -> str:
        return f"sha256:{self.brand.lower()}"

    def body(self, event: Event) -> bytes:
        return _envelope.wrap({"event": event.type}, event.data_json)

    def headers(self, message: Outgoing) -> dict[str, str]:
        timestamp = str(message.timestamp)
        digest = timestamped.digests(message.body, message.secrets, timestamp)[-1]
        return {
            f"X-{self.brand}-Event": message.event_type,
            f"X-{self.brand}-Timestamp": timestamp,
            f"X-{self.brand}-Signature": f"sha256={digest}",
        }

    def receive(self, request: Incoming) -> ReceivedEvent:
        verified = self.receive_raw(request)
        envelope = request.json()
        if not (isinstance(envelope.get("event"), str) and "data" in envelope):
            raise VerificationError("malformed", "the body lacks event or data")
        return attrs.evolve(verified, type=envelope["event"], data=envelope["data"])

    def receive_raw(self, request: Incoming) -> ReceivedEvent:
        timestamp, signature = (
            signatures.check_header(request.headers.get(name.lower()), name)
            for name in (f"X-{self.brand}-Timestamp", f"X-{self.brand}-Signature")
        )
        signed_at = signatures.check_timestamp(timestamp)
        scheme, equals, given = signature.lower().partition("=")
        if scheme.strip() != "sha256" or not equals:
            raise VerificationError("malformed", "the signature header is not sha256=<hex>")
        expected = timestamped.digests(request.body, request.secrets, timestamp)
        signatures.check_match(expected, [given.strip()])
        signatures.check_age(signed_at, request.now, request.tolerance)
        key = request.headers.get("x-idempotency-key") or None
        return ReceivedEvent(
            id=key,
            type=request.headers.get(f"x-{self.brand.lower()}-event") or None,
            data=request.body,
            idempotency_key=key,
            signed_at=_envelope.signing_time(signed_at),
        )
