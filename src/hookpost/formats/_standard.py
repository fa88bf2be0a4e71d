"""The Standard Webhooks format."""

import base64
import os
from collections.abc import Iterable
from functools import lru_cache
from uuid import UUID

import attrs

from hookpost._values import signatures, times
from hookpost.errors import InvalidInputError, VerificationError
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.records import Event, ReceivedEvent


@lru_cache(maxsize=1024)
def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise InvalidInputError("secret", "must be whsec_ and then base64 for StandardFormat")
    return key


def _digests(keys: Iterable[bytes], id: str, timestamp: str, body: bytes) -> list[str]:
    prefix = f"{id}.{timestamp}"
    return [base64.b64encode(signatures.mac(key, prefix, body)).decode() for key in keys]


@attrs.frozen
class StandardFormat(WireFormat):
    """The Standard Webhooks specification. It is the one format that signs the idempotency key."""

    @property
    def name(self) -> str:
        return "standard"

    @property
    def supports_grace(self) -> bool:
        return True

    def event_id(self, id: UUID) -> str:
        return f"msg_{id.hex}"

    def new_secret(self) -> str:
        return "whsec_" + base64.b64encode(os.urandom(32)).decode()

    def key(self, secret: str) -> bytes:
        return _key(secret)

    def body(self, event: Event) -> bytes:
        fields = {"type": event.type, "timestamp": times.to_text(event.created_at)}
        return _envelope.wrap(fields, event.data_json)

    def headers(self, message: Outgoing) -> dict[str, str]:
        id, timestamp = message.idempotency_key, str(message.timestamp)
        digests = _digests(map(self.key, message.secrets), id, timestamp, message.body)
        return {
            "webhook-id": id,
            "webhook-timestamp": timestamp,
            "webhook-signature": "v1," + " v1,".join(digests),
        }

    def receive(self, request: Incoming) -> ReceivedEvent:
        keys = [self.key(secret) for secret in request.secrets]
        id, timestamp, signature = (
            signatures.check_header(request.headers.get(name), name)
            for name in ("webhook-id", "webhook-timestamp", "webhook-signature")
        )
        signed_at = signatures.check_timestamp(timestamp)
        if not id.isprintable():
            raise VerificationError("malformed", "the webhook-id header is not printable text")
        # A header that came twice is joined with a comma.
        given = [part[3:].rstrip(",") for part in signature.split() if part.startswith("v1,")]
        if not given:
            raise VerificationError("malformed", "the webhook-signature header is not v1,<base64>")
        signatures.check_match(_digests(keys, id, timestamp, request.body), given)
        signatures.check_age(signed_at, request.now, request.tolerance)
        envelope = request.json()
        return ReceivedEvent(
            id=id,
            type=_envelope.optional_text(envelope.get("type")),
            data=envelope.get("data", envelope),
            idempotency_key=id,
            signed_at=_envelope.signing_time(signed_at),
            created=_envelope.optional_time(envelope.get("timestamp")),
        )
