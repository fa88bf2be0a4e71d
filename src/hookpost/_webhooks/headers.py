"""A webhook's custom headers: which are accepted, and how they are shown."""

import re
from collections.abc import Mapping

from hookpost._values import checks, limits
from hookpost._values.checks import REDACTED
from hookpost.errors import InvalidInputError
from hookpost.formats import Outgoing, WireFormat

# Only the start of an answer is kept, so compressing it would gain nothing.
FIXED = {
    "Content-Type": "application/json",
    "User-Agent": "hookpost",
    "Accept-Encoding": "identity",
}
# A webhook may have its own User-Agent, which some firewalls ask for.
_RESERVED = (
    "Accept-Encoding",
    "Connection",
    "Content-Encoding",
    "Content-Length",
    "Content-Type",
    "Expect",
    "Host",
    "Keep-Alive",
    "Proxy-Authorization",
    "Proxy-Connection",
    "TE",
    "Trailer",
    "Transfer-Encoding",
    "Upgrade",
    "X-Test-Event",
)
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t\x20-\x7e]*")
# Only known schemes stay visible: any other first word could be part of the secret.
_SCHEME = re.compile(r"(api-?key|basic|bearer|bot|digest|key|oauth|splunk|ssws|token) +", re.I)


def signed_by(format: WireFormat, message: Outgoing) -> dict[str, str]:
    """The headers that differ from one attempt to the next."""
    signed = dict(format.headers(message))
    for name, value in signed.items():
        if isinstance(value, (int, float)):
            signed[name] = str(value)
    signed["X-Idempotency-Key"] = message.idempotency_key
    signed["Content-Length"] = str(len(message.body))
    return signed


def fold(name: str) -> str:
    """A name as a WSGI receiver tells it from others."""
    return name.lower().replace("_", "-")


def check_custom(value: object, signed_names: frozenset[str]) -> dict[str, str]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise InvalidInputError("headers", "must map header names to values")
    if len(value) > limits.HEADERS:
        raise InvalidInputError("headers", f"are over the limit of {limits.HEADERS}; give fewer")
    reserved = signed_names.union(map(fold, _RESERVED))
    checked: dict[str, str] = {}
    for raw_name, raw_value in value.items():
        name = checks.string(raw_name, "headers", limits.HEADER_NAME).strip(" \t")
        if not _NAME.fullmatch(name):
            raise InvalidInputError("headers", "hold an invalid name; use letters, digits and -")
        if fold(name) in reserved:
            raise InvalidInputError("headers", f"may not hold {name}, which the sender sets itself")
        if fold(name) in map(fold, checked):
            raise InvalidInputError("headers", f"hold {name} twice; give it once")
        if not isinstance(raw_value, str):
            raise InvalidInputError("headers", f"hold a value in {name} that is not a string")
        text = checks.string(raw_value, "headers", limits.HEADER_BYTES).strip(" \t")
        if not _VALUE.fullmatch(text):
            raise InvalidInputError(
                "headers", f"hold a line break or a non-ASCII character in {name}; remove it"
            )
        if REDACTED in text:
            raise InvalidInputError("headers", f"hold {REDACTED} in {name}; give the real value")
        checked[name] = text
    if sum(len(name) + len(text) for name, text in checked.items()) > limits.HEADER_BYTES:
        raise InvalidInputError("headers", f"are over the limit of {limits.HEADER_BYTES} bytes")
    return checked


def split_scheme(value: str) -> tuple[str, str]:
    """`"Bearer abc"` is `("Bearer ", "abc")`."""
    end = found.end() if (found := _SCHEME.match(value)) else 0
    return value[:end], value[end:]


def shown(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: split_scheme(value)[0] + REDACTED for name, value in headers.items()}
