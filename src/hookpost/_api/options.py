"""Checks for those of the dispatcher's options that are objects."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TypeVar

from hookpost._values import times
from hookpost.errors import InvalidInputError

T = TypeVar("T")


def instance(value: T, field: str, kind: type, example: str) -> T:
    if not isinstance(value, kind) or isinstance(value, type):
        raise InvalidInputError(field, f"must be {example}, not {type(value).__name__}")
    return value


def function(value: T, field: str) -> T:
    if not callable(value):
        raise InvalidInputError(field, f"must be a function, not {type(value).__name__}")
    return value


def optional_span(value: object, field: str) -> int | None:
    return None if value is None else times.to_span(value, field, zero=False)


def clock_in_micros(clock: Callable[[], datetime] | None) -> Callable[[], int]:
    if clock is None:
        return lambda: time.time_ns() // 1000
    times.to_micros(function(clock, "clock")(), "clock")
    return lambda: times.to_micros(clock(), "clock")


def callbacks(
    given: Mapping[str, Callable[..., object] | None],
) -> dict[str, Callable[..., object]]:
    return {name: function(value, name) for name, value in given.items() if value is not None}
