"""Turn the host's data into JSON, or refuse it."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from itertools import chain
from typing import Any
from uuid import UUID

import attrs

from hookpost._values import limits
from hookpost.errors import InvalidInputError

_SCALARS = frozenset({float, bool, type(None)})


def serialise(value: object, field: str, limit: int) -> bytes:
    try:
        fits = _may_fit([value], limit)
        encoded = _encode(value).encode() if fits else b""
    except UnicodeEncodeError:
        raise InvalidInputError(field, "holds a lone surrogate, which JSON cannot carry") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidInputError(field, f"cannot be sent as JSON: {error}") from None
    if not fits:
        raise InvalidInputError(field, f"is over the size limit of {limit} bytes, or holds a cycle")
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


def _may_fit(level: list[Any], room: int) -> bool:
    """Count, level by level, the least that a value will take.

    So a huge or endless one is refused before any memory is spent on encoding it.
    """
    for _ in range(limits.NESTING + 1):
        objects, arrays = [], []
        for value in level:
            kind = type(value)
            if kind is str:
                room -= len(value)
            elif kind is int:
                room -= value.bit_length() >> 2
            elif kind in _SCALARS:
                continue
            elif isinstance(value, dict):
                objects.append(value)
            elif isinstance(value, (list, tuple)):
                arrays.append(value)
            elif isinstance(value, str):
                room -= len(value)
            elif not isinstance(value, (int, float)):
                level.append(_simplify(value, check=True))
        if not (objects or arrays):
            return room >= 0
        if (room := room - sum(map(len, objects)) - sum(map(len, arrays))) < 0:
            return False
        try:
            room -= sum(map(str.__len__, chain(*objects)))
        except TypeError:
            room -= sum(len(key) for one in objects for key in _keys_as_text(one))
        level = [*chain(*map(dict.values, objects), *arrays)]
    raise ValueError(f"it holds a cycle, or is nested over {limits.NESTING} deep")


def _keys_as_text(value: dict[Any, Any]) -> set[str]:
    for key in value:
        if isinstance(key, bool) or not isinstance(key, (str, int)):
            raise ValueError(f"it has a key of type {type(key).__name__}; use strings")
    keys = {str.__str__(key) if isinstance(key, str) else int.__repr__(key) for key in value}
    if len(keys) < len(value):
        raise ValueError("two keys of one object are the same as text")
    return keys


def _simplify(value: Any, *, check: bool = False) -> object:
    """One step from a richer type towards JSON's own. Only the first of its two passes checks."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, Decimal) and not value.is_finite():
        raise ValueError("it holds a Decimal that is NaN or infinite")
    if isinstance(value, (UUID, Decimal)):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if callable(getattr(type(value), "model_dump", None)):
        if check:
            _check_model(value.model_dump())
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    raise ValueError(f"it holds a {type(value).__name__}; convert it to a JSON type first")


def _check_model(value: object) -> None:
    """Refuse what pydantic's JSON mode would change without a word."""
    if isinstance(value, (float, Decimal)) and not Decimal(value).is_finite():
        raise ValueError("it holds a number that is NaN or infinite")
    if isinstance(value, Iterator):
        raise ValueError("it holds a file or an iterator; read it first")
    if isinstance(value, dict):
        if len(set(map(str, value))) < len(value):
            raise ValueError("two keys of one object are the same as text")
        value = list(value.values())
    if isinstance(value, (list, tuple, set, frozenset)):
        for item in value:
            _check_model(item)


_encode = json.JSONEncoder(
    ensure_ascii=False,
    allow_nan=False,
    check_circular=False,
    separators=(",", ":"),
    default=_simplify,
).encode
