"""Dates and times as people type them. What can be read in two ways is refused."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from dateutil import parser, tz

_MAX_CHARACTERS = 64
# A plus that was typed into a URL arrives as a space.
_LOST_PLUS = re.compile(
    r"(:\d\d(?:\.\d+)?|UTC|GMT) (?=[01]\d:?[0-5]\d$)|(:\d\d:\d\d|UTC|GMT) (?=\d\d?$)"
)
# dateutil reads GMT+2 as two hours west and GMT +2 as GMT, and takes no zone after a bare day.
_NEEDLESS_ZONE = re.compile(r"(?:UTC|GMT|Z) ?(?=[-+]\d)|(?<=\+0000) UTC$|^([^:]*) UTC$")
# dateutil would take the last of two times of day, and carry an offset's 99 minutes over.
_MISREAD = re.compile(r":\d\d.* \d\d?:\d\d|:[6-9]\d")
_WESTMOST, _EASTMOST = timedelta(hours=-12), timedelta(hours=14)
# A part that the text lacks is taken from these, so it shows as a difference between two readings.
_EARLY = datetime(2000, 1, 1, 0)  # noqa: DTZ001
_LATE = datetime(2004, 3, 28, 23)  # noqa: DTZ001
_EXAMPLES = "must be a day that exists, like 2027-01-31, or a time like 2027-01-31 14:00 UTC"


class Typed(NamedTuple):
    moment: datetime
    """In UTC, which is also taken as the zone of a text that names none."""
    has_time: bool
    has_zone: bool


def read(text: str) -> Typed:
    """Raises `ValueError` with the words that follow a field's name."""
    if len(text) > _MAX_CHARACTERS:
        raise ValueError(_EXAMPLES)
    text = _LOST_PLUS.sub(r"\1\2+", " ".join(text.upper().split()))
    text = _NEEDLESS_ZONE.sub(r"\1", text)
    year_first = re.match(r"\d{4}", text) is not None
    try:
        early = parser.parse(text, default=_EARLY, tzinfos=_zone)
        late = parser.parse(text, default=_LATE, tzinfos=_zone, dayfirst=not year_first)
        moment = early.replace(tzinfo=early.tzinfo or UTC).astimezone(UTC)
    except (ValueError, ArithmeticError):
        raise ValueError(_EXAMPLES) from None
    if f"{early.year:04}" not in text or _MISREAD.search(text):
        raise ValueError(_EXAMPLES)
    if not _WESTMOST <= (early.utcoffset() or timedelta()) <= _EASTMOST:
        raise ValueError("has an unclear time zone; end it with UTC, or an offset such as +02:00")
    if early.date() != late.date():
        raise ValueError("could mean more than one day; write year, month and day, like 2027-01-31")
    return Typed(moment, has_time=early.hour == late.hour, has_zone=early.tzinfo is not None)


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name not in (None, "UTC", "GMT", "Z"):
        raise ValueError("a name such as CST or IST stands for several zones")
    return None if offset is None else tz.tzoffset(None, offset)
