"""Messages for Slack's incoming webhooks."""

import attrs
import orjson

from hookpost._values import timestamped
from hookpost.formats import _envelope
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.formats._timestamped import verified_time
from hookpost.records import Event, ReceivedEvent

# Slack reads mentions and links from these three characters, and decodes no other entity.
_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


@attrs.frozen
class SlackFormat(WireFormat):
    """`{"text": …}` from the event's summary, with no markup, mention or data.

    Slack checks no signature. For other receivers, `<brand>-Signature` is as in the default format.
    """

    brand: str = attrs.field(default="Hookpost", converter=_envelope.check_brand)

    @property
    def name(self) -> str:
        return f"slack:{self.brand.lower()}"

    @property
    def supports_grace(self) -> bool:
        return True

    def body(self, event: Event) -> bytes:
        return orjson.dumps({"text": event.summary.translate(_ESCAPES), "mrkdwn": False})

    def headers(self, message: Outgoing) -> dict[str, str]:
        signature = timestamped.header(message.body, message.secrets, message.timestamp)
        return {f"{self.brand}-Signature": signature}

    def receive(self, request: Incoming) -> ReceivedEvent:
        return attrs.evolve(self.receive_raw(request), data=request.json())

    def receive_raw(self, request: Incoming) -> ReceivedEvent:
        signed_at = verified_time(request, self.brand)
        key = request.headers.get("x-idempotency-key") or None
        return ReceivedEvent(
            id=key, type=None, data=request.body, idempotency_key=key, signed_at=signed_at
        )
