"""Turn the host's data into JSON, or refuse it."""

import dataclasses
import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import attrs

from hookpost._base import limits
from hookpost.errors import InvalidInputError

_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_BASES: tuple[Any, ...] = ((Mapping, dict), (list | tuple, list), (int, int), (float, float))


def serialise(value: object, field: str, limit: int) -> bytes:
    try:
        encoded = _encode(_Walk(limit).plain(value, 0)).encode()
    except _TooLargeError:
        raise too_large(field, limit) from None
    except UnicodeEncodeError:
        raise InvalidInputError(field, "holds a lone surrogate, which JSON cannot carry") from None
    except ValueError as error:
        raise InvalidInputError(field, f"cannot be sent as JSON: {error}") from None
    if len(encoded) > limit:
        raise too_large(field, limit)
    return encoded


def too_large(field: str, limit: int) -> InvalidInputError:
    return InvalidInputError(field, f"is over the size limit of {limit} bytes; send less")


def same_data(one: bytes, other: bytes) -> bool:
    """Whether two payloads differ at most in the order of their keys."""
    return (
        one == other or len({json.dumps(json.loads(x), sort_keys=True) for x in (one, other)}) == 1
    )


class _TooLargeError(Exception):
    pass


class _Walk:
    """Copies a value into JSON's own types.

    It counts the least that each part will take, and so gives up on a huge value before any
    memory is spent on it.
    """

    def __init__(self, room: int) -> None:
        self._room = room

    def plain(self, value: Any, depth: int) -> object:
        kind = type(value)
        if kind is dict or kind is list or kind is tuple:
            self._spend(len(value) + 1)
            if depth >= limits.NESTING:
                raise ValueError(f"it holds a cycle, or is nested over {limits.NESTING} deep")
            if kind is dict:
                return self._object(value, depth + 1)
            return [self.plain(item, depth + 1) for item in value]
        if kind is str:
            self._spend(len(value))
        elif kind is int:
            self._room -= value.bit_length() >> 2
        elif not (kind is float or kind is bool or value is None):
            return self.plain(_simplify(value), depth)
        return value

    def _object(self, value: dict[Any, Any], depth: int) -> dict[str, object]:
        copy: dict[str, object] = {}
        spent = 0
        for key, item in value.items():
            if type(key) is not str:
                key = self._key(key)
            spent += len(key)
            # Most values are strings, and a call for each would double the cost.
            if type(item) is str:
                spent += len(item)
                copy[key] = item
            else:
                copy[key] = self.plain(item, depth)
        self._spend(spent)
        if len(copy) < len(value):
            raise ValueError("two keys of one object are the same as text")
        return copy

    def _key(self, key: object) -> str:
        plain = self.plain(key, 0)
        if type(plain) not in (str, int):
            raise ValueError(f"it has a key of type {type(key).__name__}; use strings")
        return str(plain)

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise _TooLargeError


def _simplify(value: Any) -> object:
    """One step from a richer type towards JSON's own."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError("it holds a Decimal that is NaN or infinite")
    if isinstance(value, (UUID, Decimal)):
        return str(value)
    if not isinstance(value, type):
        if hasattr(value, "model_dump"):
            return value.model_dump(mode="json")
        if dataclasses.is_dataclass(value):
            return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if attrs.has(type(value)):
            return attrs.asdict(value, recurse=False)
    if isinstance(value, str):
        return str.__str__(value)
    for base, plain in _BASES:
        if isinstance(value, base):
            return plain(value)
    raise ValueError(f"it holds a {type(value).__name__}; convert it to a JSON type first")
