"""CloudEvents 1.0 in structured mode."""

import re

import attrs

from hookpost._values import checks, limits, times
from hookpost.errors import InvalidInputError, VerificationError
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing
from hookpost.formats._standard import StandardFormat
from hookpost.records import Event, ReceivedEvent

_URI_REFERENCE = re.compile(r"(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})+", re.ASCII)


def _check_source(value: str) -> str:
    source = checks.string(value, "source", limits.KEY).strip()
    if not _URI_REFERENCE.fullmatch(source):
        raise InvalidInputError(
            "source", "must be a URI or a path in ASCII, such as https://shop.example or /shop"
        )
    return source


@attrs.frozen
class CloudEventsFormat(StandardFormat):
    """Structured CloudEvents 1.0, signed as Standard Webhooks. `source` names the sender."""

    source: str = attrs.field(converter=_check_source)

    @property
    def name(self) -> str:
        return f"cloudevents:{self.source}"

    def body(self, event: Event) -> bytes:
        fields = {
            "specversion": "1.0",
            "id": self.event_id(event.id),
            "source": self.source,
            "type": event.type,
            "time": times.to_text(event.created_at),
            "datacontenttype": "application/json",
        }
        return _envelope.wrap(fields, event.data_json)

    def headers(self, message: Outgoing) -> dict[str, str]:
        return {"Content-Type": "application/cloudevents+json", **super().headers(message)}

    def receive(self, request: Incoming) -> ReceivedEvent:
        key, signed_at = self._verify(request)
        envelope = request.json()
        id, type = envelope.get("id"), envelope.get("type")
        if not (isinstance(id, str) and isinstance(type, str) and "specversion" in envelope):
            raise VerificationError("malformed", "the body lacks specversion, id or type")
        return ReceivedEvent(
            id=id,
            type=type,
            data=envelope.get("data"),
            idempotency_key=key,
            signed_at=signed_at,
            created=_envelope.optional_time(envelope.get("time")),
        )
