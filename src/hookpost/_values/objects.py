"""The JSON form of each kind of object that a host may publish."""

import dataclasses
import json
import math
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import attrs

from hookpost._values import checks, models

TWIN_KEYS = "two keys of one object are the same as text"


def simplify(value: Any) -> object:
    """One step from a richer type towards JSON's own. Raises `ValueError` if there is none."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, Decimal):
        check_finite(value)
        return str(value)
    if isinstance(value, UUID) or checks.is_lazy_text(value):
        return str(value)
    if isinstance(value, timedelta):
        return _duration_text(value)
    # Django's lazy objects, such as `request.user`, give the class of what they wrap only here.
    kind = value.__class__
    if models.is_model(kind):
        models.load_rows(value)
        try:
            dumped = models.dump(value, "python")
        except TypeError:
            # pydantic cannot dump a set of models as Python, since each becomes a dict.
            dumped = models.values_of(value)
        _check_dumped(dumped)
        return models.dump(value, "json")
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(kind):
        return models.dataclass_values(value)
    if attrs.has(kind):
        return {field.name: getattr(value, field.name) for field in attrs.fields(kind)}
    if models.is_field_type(kind):
        return models.dump(value, "json")
    raise ValueError(f"it holds a {kind.__name__}; convert it to a JSON type first")


def key_text(key: object) -> str:
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, int) and not isinstance(key, bool):
        return int.__repr__(key)
    if key is None or isinstance(key, (bool, float)):
        return json.dumps(key, allow_nan=False)
    if checks.is_lazy_text(key):
        return str.__str__(str(key))
    raise ValueError(f"it has a key of type {type(key).__name__}; use strings")


def check_finite(number: float | Decimal) -> None:
    if not (number.is_finite() if isinstance(number, Decimal) else math.isfinite(number)):
        raise ValueError("it holds a number that is NaN or infinite")


def _duration_text(duration: timedelta) -> str:
    """ISO 8601, in the spelling of Django's JSON encoder: `P1DT02H03M04S`."""
    sign = "-" if duration < timedelta(0) else ""
    length = abs(duration)
    minutes, seconds = divmod(length.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    fraction = f".{length.microseconds:06}" if length.microseconds else ""
    return f"{sign}P{length.days}DT{hours:02}H{minutes:02}M{seconds:02}{fraction}S"


def _check_dumped(value: Any) -> None:
    """Refuse what pydantic's JSON mode would change without a word."""
    if value is None or isinstance(value, (str, int)):
        return
    if isinstance(value, (float, Decimal)):
        check_finite(value)
    elif isinstance(value, dict):
        if len(set(map(str, value))) < len(value):
            raise ValueError(TWIN_KEYS)
        for item in value.values():
            _check_dumped(item)
    elif isinstance(value, (list, tuple, set, frozenset, deque)):
        for item in value:
            _check_dumped(item)
    elif isinstance(value, Iterator):
        raise ValueError("it holds a file or an iterator; read it first")
    elif models.is_model(value.__class__) or dataclasses.is_dataclass(value.__class__):
        _check_dumped(models.values_of(value))
