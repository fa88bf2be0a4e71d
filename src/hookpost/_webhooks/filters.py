"""A webhook's filter: what may be saved as one, and the function that a saved one becomes."""

import difflib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from decimal import Decimal
from typing import Any, NoReturn

from hookpost._values import limits, payload
from hookpost._webhooks import matching
from hookpost.errors import InvalidInputError

Filter = Callable[[dict[str, Any]], bool]
"""Takes `{"type": …, "tags": […], "data": …}` as parsed JSON, and never raises."""

_TOP_LEVEL_KEYS = ("type", "tags", "data", "$or", "$and", "$not")
_ON_WHOLE_VALUES = ("$or", "$and", "$not", "$eq", "$neq", "$in", "$nin")


def check_filter(value: object) -> str | None:
    """The compact JSON to store, or `None` for no filter."""
    if value is None:
        return None
    if not isinstance(value, Mapping):
        raise InvalidInputError("filter", f"must be a JSON object, not {type(value).__name__}")
    # This first pass refuses what is huge or cyclic, before anything else walks it.
    payload.serialise(value, "filter", limits.FILTER_BYTES)
    encoded = payload.serialise(_with_numbers(value), "filter", limits.FILTER_BYTES)
    _check(payload.parse(encoded))
    return encoded.decode()


def types_named(text: str | None) -> set[str]:
    """The event types that a stored filter spells out in full."""
    return set(_types_in(payload.parse(text.encode()), is_type=False)) if text else set()


def _types_in(condition: object, *, is_type: bool) -> Iterator[str]:
    if isinstance(condition, str) and is_type:
        yield condition
    elif isinstance(condition, list):
        for item in condition:
            yield from _types_in(item, is_type=is_type)
    elif isinstance(condition, dict):
        for key, operand in condition.items():
            if key == "type" or key in _ON_WHOLE_VALUES:
                yield from _types_in(operand, is_type=is_type or key == "type")


def compile_filter(text: str) -> Filter:
    """The function for a stored filter. One that this version cannot read matches every event."""
    try:
        filter = payload.parse(text.encode())
        _check(filter)
    except (ValueError, RecursionError):
        filter = {}
    return matching.matcher(filter)


def _with_numbers(value: object) -> object:
    """Make each `Decimal` a number. As a string it would compare with other strings as text."""
    if isinstance(value, Decimal):
        try:
            number = payload.parse(str(value).encode())
        except ValueError:
            number = None
        if number is None or Decimal(repr(number)) != value:
            raise InvalidInputError(
                "filter",
                f"holds {str(value)[:50]}, which a JSON number cannot keep exactly; "
                "round it, or give it as a string to match that very text",
            )
        return number
    if isinstance(value, Mapping):
        return {key: _with_numbers(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_numbers(item) for item in value]
    return value


def _check(filter: object) -> None:
    if _depth(filter) > limits.FILTER_NESTING:
        raise InvalidInputError("filter", f"is nested over {limits.FILTER_NESTING} deep")
    _check_condition(filter, "", top_level=True)
    if matching.weight(filter) > limits.FILTER_VALUES:
        raise InvalidInputError(
            "filter", f"is over the limit of {limits.FILTER_VALUES} values; put long lists in $in"
        )


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _check_condition(condition: object, path: str, *, top_level: bool = False) -> None:
    """`top_level` marks a condition on the whole event, also inside `$or`, `$and` or `$not`."""
    if isinstance(condition, dict):
        for key, operand in condition.items():
            if top_level and key not in _TOP_LEVEL_KEYS:
                hint = _hint(key, _TOP_LEVEL_KEYS, "use type, tags or data, and put fields in data")
                _refuse(path, f"has the unknown top-level key {key[:50]!r}; {hint}")
            inner_path = f"{path}.{key}" if path else key
            if top_level and key == "type":
                _check_type(operand, inner_path)
            if not key.startswith("$"):
                _check_condition(operand, inner_path)
            elif key in matching.OPERATORS:
                _check_operand(key, operand, inner_path, top_level=top_level)
            else:
                hint = _hint(key, matching.OPERATORS, f"use {', '.join(matching.OPERATORS)}")
                _refuse(path, f"has the unknown operator {key[:50]!r}; {hint}")
    elif top_level:
        _refuse(path, "must be an object with type, tags or data")
    elif isinstance(condition, list):
        for index, item in enumerate(condition):
            _check_condition(item, f"{path}[{index}]")


def _check_type(condition: object, path: str) -> None:
    """Refuse the spellings of a webhook's `events`, which here would match no event."""
    if isinstance(condition, list):
        _refuse(path, 'is a list, which no type matches; write {"$in": […]}')
    if "*" in json.dumps(condition):
        _refuse(path, 'holds a *, which is no wildcard here; write {"$startsWith": "order."}')


def _check_operand(operator: str, operand: object, path: str, *, top_level: bool) -> None:
    match operator:
        case "$not":
            _check_condition(operand, path, top_level=top_level)
        case "$or" | "$and":
            if not isinstance(operand, list) or not operand:
                _refuse(path, "must be a list of one or more values or filters")
            for index, item in enumerate(operand):
                _check_condition(item, f"{path}[{index}]", top_level=top_level)
        case "$gt" | "$gte" | "$lt" | "$lte" if type(operand) not in (int, float, str):
            _refuse(path, "must be a number or a string")
        case "$in" | "$nin" if not isinstance(operand, list):
            _refuse(path, "must be a list")
        case "$startsWith" | "$endsWith":
            texts = operand if isinstance(operand, list) else [operand]
            if not all(isinstance(text, str) for text in texts):
                _refuse(path, "must be a string or a list of strings")
        case "$exist" if not isinstance(operand, bool):
            _refuse(path, "must be true or false")


def _hint(key: str, known: Collection[str], otherwise: str) -> str:
    near = difflib.get_close_matches(key[:50].strip().lower(), known, n=1, cutoff=0.75)
    return f"did you mean {near[0]}?" if near else otherwise


def _refuse(path: str, problem: str) -> NoReturn:
    raise InvalidInputError("filter", f"at {path[-200:]!r} {problem}" if path else problem)
