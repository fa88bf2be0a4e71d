"""The Standard Webhooks format."""

import base64
import os
import re
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

import attrs

from hookpost._values import signatures, times
from hookpost.errors import InvalidInputError, VerificationError
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.records import Event, ReceivedEvent

_PADDED = re.compile("(?:[^=]{4})*(?:[^=]{3}=|[^=]{2}==)?")


def _digests(keys: Iterable[bytes], id: str, timestamp: str, body: bytes) -> list[str]:
    prefix = f"{id}.{timestamp}"
    return [base64.b64encode(signatures.mac(key, prefix, body)).decode() for key in keys]


@attrs.frozen
class StandardFormat(WireFormat):
    """The Standard Webhooks specification. Its signature also covers the idempotency key."""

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
        encoded = secret.removeprefix("whsec_").rstrip("=")
        try:
            key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
        except ValueError:
            key = b""
        if not key:
            raise InvalidInputError(
                "secret",
                f"must be whsec_ and then base64 for {type(self).__name__}; "
                "use, or first rotate to, one that its new_secret() makes",
            )
        return key

    def check_secret(self, secret: str) -> None:
        self.key(secret)
        if not _PADDED.fullmatch(secret.removeprefix("whsec_")):
            raise InvalidInputError(
                "secret",
                "is base64 without its right padding, which some Standard Webhooks libraries "
                "refuse; end it with as many = as make a multiple of four characters after whsec_",
            )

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
        id, signed_at = self._verify(request)
        envelope = request.json()
        return ReceivedEvent(
            id=id,
            type=_envelope.optional_text(envelope.get("type")),
            data=envelope.get("data", envelope),
            idempotency_key=id,
            signed_at=signed_at,
            created=_envelope.optional_time(envelope.get("timestamp")),
        )

    def receive_raw(self, request: Incoming) -> ReceivedEvent:
        id, signed_at = self._verify(request)
        return ReceivedEvent(
            id=id, type=None, data=request.body, idempotency_key=id, signed_at=signed_at
        )

    def _verify(self, request: Incoming) -> tuple[str, datetime]:
        """Return the signed id and the signing time."""
        keys = [self.key(secret) for secret in request.secrets]
        headers = request.headers
        # Svix sends the same three headers under its own name.
        is_svix = "webhook-signature" not in headers and "svix-signature" in headers
        family = "svix" if is_svix else "webhook"
        id, timestamp, signature = (
            signatures.check_header(headers.get(name), name)
            for name in (f"{family}-id", f"{family}-timestamp", f"{family}-signature")
        )
        signed_at = signatures.check_timestamp(timestamp)
        if not id.isprintable():
            raise VerificationError("malformed", f"the {family}-id header is not printable text")
        # A header that came twice is joined with a comma.
        given = [part[3:].rstrip(",") for part in signature.split() if part.startswith("v1,")]
        if not given:
            raise VerificationError(
                "malformed", f"the {family}-signature header is not v1,<base64>"
            )
        signatures.check_match(_digests(keys, id, timestamp, request.body), given)
        signatures.check_age(signed_at, request.now, request.tolerance)
        return id, _envelope.signing_time(signed_at)
