"""Verify and parse a webhook request."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from hookpost._values import checks, signatures
from hookpost._values.signatures import Body, Moment
from hookpost._values.times import Duration, to_seconds
from hookpost.errors import InvalidInputError

if TYPE_CHECKING:
    from hookpost.formats import WireFormat
    from hookpost.records import ReceivedEvent


def receive(
    body: Body,
    headers: Any,
    secret: str | Sequence[str],
    *,
    format: "WireFormat | None" = None,
    tolerance: Duration = 300,
    now: Moment | None = None,
    parse: bool = True,
) -> "ReceivedEvent":
    """Verify a request, then parse it.

    Args:
        body: The raw request body, before any parsing.
        headers: A framework's headers, a WSGI environ, or ASGI's list of byte pairs.
        secret: The webhook's secret, or a list of which any may match.
        format: The sender's wire format. The default is `TimestampedFormat()`.
        tolerance: How far the signing time may lie from `now`, either way.
        now: Unix seconds or an aware datetime. The default is the real time.
        parse: With `False` the body may be anything, and `data` is its bytes.

    Raises:
        VerificationError: The request is not authentic, or not in this format.
        InvalidInputError: The caller made a mistake, such as an empty secret.
    """
    protocol, default = _formats()
    request = protocol.Incoming(
        signatures.check_body(body),
        _read_headers(headers),
        signatures.check_secrets(secret),
        signatures.unix_time(now, "now"),
        to_seconds(tolerance, "tolerance"),
    )
    format = default if format is None else protocol.check_format(format)
    if checks.flag(parse, "parse"):
        return format.receive(request)
    raw: ReceivedEvent = protocol.receive_raw_in(format, request)
    return raw


@cache
def _formats() -> tuple[Any, "WireFormat"]:
    """The formats load attrs and orjson, which would double the time that this import takes."""
    from hookpost.formats import TimestampedFormat, _protocol

    return _protocol, TimestampedFormat()


def _read_headers(headers: Any) -> dict[str, str]:
    """Lower-case names and trimmed values. Of a repeated header, the last counts."""
    found = {}
    try:
        if isinstance(headers, (str, bytes)):
            raise TypeError
        for name, value in headers.items() if hasattr(headers, "items") else headers:
            if isinstance(name, bytes):
                name = name.decode("latin-1")
            if not isinstance(value, str):
                value = _as_text(value)
            # A WSGI environ also holds streams and flags.
            if value is not None:
                found[name.lower().removeprefix("http_").replace("_", "-")] = value.strip()
    except (TypeError, ValueError, AttributeError):
        raise InvalidInputError(
            "headers", "must be all of the request's headers, as a mapping or as name-value pairs"
        ) from None
    return found


def _as_text(value: object) -> str | None:
    """Some gateways give each header as a list, or a number as a number."""
    if isinstance(value, list) and value:
        value = value[-1]
    if isinstance(value, bytes):
        return value.decode("latin-1")
    return str(value) if isinstance(value, (str, int)) else None
