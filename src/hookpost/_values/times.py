"""Times and durations. Inside hookpost both are whole microseconds."""

from datetime import UTC, datetime, timedelta

from hookpost._values import limits
from hookpost.errors import InvalidInputError

Duration = float | timedelta

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
SKEW = 10 * SECOND
"""How far two machines' clocks may differ. What was written later than that had a wrong clock."""
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(value: object, field: str) -> int:
    if not isinstance(value, datetime):
        raise InvalidInputError(field, f"must be an aware datetime, not {type(value).__name__}")
    if value.utcoffset() is None:
        raise InvalidInputError(field, "has no time zone; give it one, such as tzinfo=UTC")
    return (value - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_optional_datetime(micros: int | None) -> datetime | None:
    return None if micros is None else to_datetime(micros)


def to_text(moment: datetime) -> str:
    """Write a UTC time as `2027-01-01T12:00:00.000Z`."""
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def to_seconds(value: object, field: str, *, zero: bool = True) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    elif type(value) is bool or not isinstance(value, (int, float)):
        raise InvalidInputError(
            field, f"must be a number of seconds or a timedelta, not {type(value).__name__}"
        )
    if not 0 <= value <= limits.SECONDS or (value == 0 and not zero):
        least = "zero or more" if zero else "more than zero"
        raise InvalidInputError(field, f"must be {least} seconds, and at most 100 years")
    return value


def to_span(value: object, field: str, *, zero: bool = True) -> int:
    return round(to_seconds(value, field, zero=zero) * SECOND)
