"""Wire formats: what a webhook's body and headers look like."""

from hookpost.formats._cloudevents import CloudEventsFormat
from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.formats._sha256 import Sha256Format
from hookpost.formats._slack import SlackFormat
from hookpost.formats._standard import StandardFormat
from hookpost.formats._timestamped import TimestampedFormat

__all__ = [
    "CloudEventsFormat",
    "Incoming",
    "Outgoing",
    "Sha256Format",
    "SlackFormat",
    "StandardFormat",
    "TimestampedFormat",
    "WireFormat",
]
