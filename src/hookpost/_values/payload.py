"""Turn the host's data into JSON, or refuse it."""

import json
from collections.abc import Sized
from typing import Any

import orjson

from hookpost._values import limits, objects
from hookpost._values.parsing import parse
from hookpost._values.plain import NoRoomError, is_plain
from hookpost.errors import InvalidInputError

__all__ = ["parse", "same_data", "serialise", "too_large"]

# orjson refuses bigger integers and respells smaller floats, so Python spells those numbers.
_LEAST_USUAL = 1e-4
_MOST_USUAL = 2.0**63


def serialise(value: object, field: str, limit: int) -> bytes:
    """Compact JSON in UTF-8, of at most `limit` bytes."""
    try:
        encoded = _encode_plain(value, limit) or _encode_any(value, field, limit)
    except NoRoomError:
        raise too_large(field, limit) from None
    if len(encoded) > limit:
        raise too_large(field, limit)
    return encoded


def too_large(field: str, limit: int) -> InvalidInputError:
    return InvalidInputError(field, f"is over the size limit of {limit} bytes; send less")


def same_data(one: bytes, other: bytes) -> bool:
    """Whether two payloads differ at most in the order of their keys."""
    return one == other or _sorted_text(one) == _sorted_text(other)


def _sorted_text(data: bytes) -> str:
    # Text is compared, and not values, because Python takes `true` for 1.
    return json.dumps(parse(data), sort_keys=True)


def _encode_plain(value: object, limit: int) -> bytes | None:
    """The JSON of data that needs no converting, or `None`."""
    try:
        return orjson.dumps(value) if is_plain(value, limit) else None
    except orjson.JSONEncodeError:
        return None


def _encode_any(value: object, field: str, limit: int) -> bytes:
    converter = _Converter(limit)
    try:
        converted = converter.convert(value, depth=0)
        converter.check_room()
    except NoRoomError:
        raise
    except Exception as error:
        # Reading an object runs the host's code, such as a property, which may raise anything.
        raise InvalidInputError(field, f"cannot be sent as JSON: {error}") from error
    try:
        return orjson.dumps(converted)
    except orjson.JSONEncodeError:
        # Bad text is the only fault that is left in converted data.
        raise InvalidInputError(field, "holds a lone surrogate, which JSON cannot carry") from None


class _Converter:
    """Copies data into JSON's own types.

    It counts the least that each value will take, so a huge or endless one is refused early.
    """

    def __init__(self, room: int) -> None:
        self._room = room

    def convert(self, value: Any, depth: int) -> object:
        kind = type(value)
        if kind is str:
            self._room -= len(value)
            return value
        if (kind is int or kind is float) and _LEAST_USUAL <= abs(value) < _MOST_USUAL:
            return value
        if value is None or kind is bool:
            return value
        if isinstance(value, dict):
            return self._object(value, self._enter(value, depth))
        if isinstance(value, (list, tuple)):
            depth = self._enter(value, depth)
            return [self.convert(item, depth) for item in value]
        if isinstance(value, (int, float)):
            return self._number(value)
        simpler = str.__str__(value) if isinstance(value, str) else objects.simplify(value)
        converted = self.convert(simpler, depth)
        self.check_room()
        return converted

    def check_room(self) -> None:
        if self._room < 0:
            raise NoRoomError

    def _enter(self, container: Sized, depth: int) -> int:
        """Count a container, and return the depth of its items."""
        if depth == limits.NESTING:
            raise ValueError(f"it holds a cycle, or is nested over {limits.NESTING} deep")
        self._room -= len(container) + 1
        self.check_room()
        return depth + 1

    def _object(self, value: dict[Any, Any], depth: int) -> dict[str, object]:
        converted = {}
        for key, item in value.items():
            name = key if type(key) is str else objects.key_text(key)
            if name in converted:
                raise ValueError(objects.TWIN_KEYS)
            self._room -= len(name)
            converted[name] = self.convert(item, depth)
        return converted

    def _number(self, value: float) -> orjson.Fragment:
        if isinstance(value, int):
            text = int.__repr__(value)
        else:
            objects.check_finite(value)
            text = float.__repr__(value)
        self._room -= len(text)
        self.check_room()
        return orjson.Fragment(text)
