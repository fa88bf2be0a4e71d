"""Wire formats: what a webhook's body and headers look like."""

from hookpost.formats._protocol import Incoming, Outgoing, WireFormat
from hookpost.formats._sha256 import Sha256Format
from hookpost.formats._standard import StandardFormat
from hookpost.formats._timestamped import TimestampedFormat

__all__ = [
    "Incoming",
    "Outgoing",
    "Sha256Format",
    "StandardFormat",
    "TimestampedFormat",
    "WireFormat",
]
