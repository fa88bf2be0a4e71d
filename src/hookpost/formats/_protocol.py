"""What a wire format must offer, and what it is given."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable
from uuid import UUID

import attrs

from hookpost._values.parsing import parse
from hookpost.errors import InvalidInputError, VerificationError
from hookpost.records import Event, ReceivedEvent


class Outgoing(NamedTuple):
    """One attempt, ready to be signed."""

    body: bytes
    secrets: Sequence[str]
    """One secret. During a rotation's grace there are two, the new one last."""
    timestamp: int
    """Unix seconds."""
    event_id: str
    """As `WireFormat.event_id` wrote it."""
    event_type: str
    delivery_id: str
    """The attempt's UUID as 32 hex digits."""
    idempotency_key: str

    @classmethod
    def sample(cls, format: "WireFormat") -> "Outgoing":
        """A message whose body is `{}`, to try a format's `headers` on."""
        return cls(b"{}", [format.new_secret()], 0, "id", "type", "0" * 32, "id")


class Incoming(NamedTuple):
    """One request, ready to be verified."""

    body: bytes
    headers: Mapping[str, str]
    """Names are in lower case."""
    secrets: Sequence[str]
    """Any of these may match."""
    now: float
    """Unix seconds."""
    tolerance: float
    """Seconds."""

    def json(self) -> dict[str, Any]:
        """The body as a JSON object. Anything else is a `malformed` `VerificationError`."""
        try:
            parsed = parse(self.body)
        except (ValueError, RecursionError):
            raise VerificationError("malformed", "the body is not JSON") from None
        if not isinstance(parsed, dict):
            raise VerificationError("malformed", "the body is not a JSON object")
        return parsed


@runtime_checkable
class WireFormat(Protocol):
    """An envelope and its headers. Subclass it, and write `name`, `body` and `headers`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """Stored with each body. Two formats whose bodies differ must have different names."""

    @property
    def supports_grace(self) -> bool:
        """Whether `headers` has room for two signatures."""
        return False

    @abstractmethod
    def body(self, event: Event) -> bytes:
        """The JSON to send. Embed `event.data_json` as it is, and it is stored only once."""

    @abstractmethod
    def headers(self, message: Outgoing) -> dict[str, str]:
        """Its own headers. hookpost adds `X-Idempotency-Key`, and a `Content-Type` if none."""

    def event_id(self, id: UUID) -> str:
        """An event's id as receivers see it."""
        return str(id)

    def new_secret(self) -> str:
        """A random secret."""
        return "whsec_" + os.urandom(32).hex()

    def key(self, secret: str) -> bytes:
        """The signing key in a secret. Raises `InvalidInputError` if the secret holds none."""
        return secret.encode()

    def check_secret(self, secret: str) -> None:
        """Refuse, with `InvalidInputError`, a secret that a webhook should not start to use.

        It runs when a webhook is made, rotated or moved to this format, and never on an attempt.
        """
        self.key(secret)

    def receive(self, request: Incoming) -> ReceivedEvent:
        """Verify, then parse. Only a format that is passed to `hookpost.receive` needs this."""
        raise InvalidInputError("format", f"{self.name} cannot receive; give it a receive method")

    def receive_raw(self, request: Incoming) -> ReceivedEvent:
        """Verify, for `receive(parse=False)`, and give the raw body as `data`.

        The default goes through `receive`, so write this to take bodies which that cannot parse.
        """
        return attrs.evolve(self.receive(request), data=request.body)


# A format that is no subclass needs these. The other methods are optional.
_MEMBERS = ("name", "supports_grace", "body", "headers", "event_id", "new_secret", "key", "receive")


def check_format(value: object, field: str = "format") -> WireFormat:
    is_subclass = WireFormat in type(value).__mro__
    if is_subclass or (not isinstance(value, type) and all(hasattr(value, x) for x in _MEMBERS)):
        return cast(WireFormat, value)
    raise InvalidInputError(field, "must be a WireFormat instance, such as StandardFormat()")


def check_secret_for(format: WireFormat, secret: str) -> None:
    """Refuse a secret that a webhook in this format should not start to use."""
    getattr(format, "check_secret", format.key)(secret)


def receive_raw_in(format: WireFormat, request: Incoming) -> ReceivedEvent:
    if hasattr(format, "receive_raw"):
        return format.receive_raw(request)
    return WireFormat.receive_raw(format, request)
