"""Checks for plain arguments. Each returns the clean value, or raises `InvalidInputError`."""

import enum
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, Final, TypeVar
from uuid import UUID

from hookpost._values import limits
from hookpost.errors import InvalidInputError

Key = str | int | UUID
E = TypeVar("E", bound=enum.StrEnum)

REDACTED = "[REDACTED]"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


class Unset(enum.Enum):
    """Marks an argument that was left out, where `None` has a meaning of its own."""

    UNSET = enum.auto()

    def __repr__(self) -> str:
        return "UNSET"


UNSET: Final = Unset.UNSET


def is_lazy_text(value: object) -> bool:
    """Whether it is a string of Django's, as from `gettext_lazy`."""
    django = sys.modules.get("django.utils.functional")
    return django is not None and isinstance(value, django.Promise)


def string(value: object, field: str, limit: int) -> str:
    if not isinstance(value, str):
        if not is_lazy_text(value):
            raise InvalidInputError(field, f"must be a string, not {type(value).__name__}")
        value = str(value)
    if len(value) > limit:
        raise InvalidInputError(field, f"is over the limit of {limit} characters; shorten it")
    # Of a `str` enum, this gives the value and not the member's name.
    return str.__str__(value)


def text(value: object, field: str, limit: int) -> str:
    """A string that every database can hold."""
    checked = string(value, field, limit)
    if _UNSTORABLE.search(checked):
        raise InvalidInputError(field, "holds a NUL or a lone surrogate; remove it")
    return checked


def key(value: object, field: str) -> str | None:
    if value is None:
        return None
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, int) and not isinstance(value, bool) and value.bit_length() <= 256:
        return int.__repr__(value)
    checked = text(value, field, limits.KEY)
    if not checked.strip():
        raise InvalidInputError(field, "is empty; give a value, or None for none")
    if len(checked.encode()) > limits.KEY:
        raise InvalidInputError(field, f"is over the limit of {limits.KEY} bytes; shorten it")
    return checked


def tenant(value: object) -> str:
    """The stored form of a tenant, in which `None` is the empty string."""
    checked = key(value, "tenant") or ""
    # Trimming could merge two of the host's customers, and keeping the spaces could split one.
    if checked != checked.strip():
        raise InvalidInputError("tenant", "starts or ends with white space; remove it")
    return checked


def named_tenant(value: object) -> str:
    """A tenant where `None` would be a slip."""
    if value is None or (isinstance(value, str) and not value.strip()):
        raise InvalidInputError("tenant", "is None or empty; name the tenant")
    return tenant(value)


def whole(value: object, field: str, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InvalidInputError(field, f"must be a whole number from {least} to {most}")
    return value


def flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise InvalidInputError(field, f"must be True or False, not a {type(value).__name__}")
    return value


def choice(value: object, field: str, kind: type[E]) -> E:
    try:
        return kind(string(value, field, 100).strip().lower())
    except ValueError:
        raise InvalidInputError(field, f"must be one of: {', '.join(kind)}") from None


def items(value: object, field: str, limit: int) -> list[Any]:
    """A list from any iterable. One bare string is one item."""
    if isinstance(value, (str, bytes)) or is_lazy_text(value):
        return [value]
    if isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise InvalidInputError(field, f"must be a list, not {type(value).__name__}")
    listed = list(islice(value, limit + 1))
    if len(listed) > limit:
        raise InvalidInputError(field, f"is over the limit of {limit} items; give fewer")
    return listed
