"""Ids: version 7 UUIDs, held as 32 hex digits.

An id starts with its record's creation time to the microsecond. So ids sort by time, a span of
time is a range of ids, and no table needs a creation column or an index on one.
"""

import os
import random
import re
import threading
import time
from uuid import UUID

from hookpost._values.process import PerProcess
from hookpost.errors import InvalidInputError

Id = UUID | str

FIRST = ""
LAST = "g"
_WRITTEN = re.compile(r"(?:\w{1,40}_|urn:uuid:)?\{?([0-9a-f]{8}(?:-?[0-9a-f]{4}){6})\}?")


class _Tails:
    """The low halves of ids. They rise within a process, even under a clock that stands still.

    They advance with real time from a random start: a plain counter would tell a customer how
    many events the others get. Their last byte is even over its range, so it can pick a sample.
    """

    def __init__(self) -> None:
        self._start = (1 << 63) + (int.from_bytes(os.urandom(8)) >> 3) - time.monotonic_ns()
        self._next = 0
        self._chance = random.Random()
        self._lock = threading.RLock()

    def take(self, count: int) -> range:
        with self._lock:
            first = max(self._next, self._start + time.monotonic_ns())
            first += self._chance.getrandbits(8)
            self._next = first + count
        return range(first, first + count)


_tails = PerProcess(_Tails)


def at(micros: int) -> str:
    """The text that sorts after every id made before this time, and before all the others."""
    millis, rest = divmod(max(micros, 0), 1000)
    return f"{millis:012x}7{rest:03x}"


def many(now: int, count: int) -> list[str]:
    head = at(now)
    return [f"{head}{tail:x}" for tail in _tails.get().take(count)]


def new(now: int) -> str:
    return many(now, 1)[0]


def time_of(id: str) -> int:
    return int(id[:12], 16) * 1000 + int(id[13:16], 16)


def parse(value: object, field: str) -> str:
    """Read a UUID, its string, or its wire form."""
    if isinstance(value, UUID):
        return value.hex
    if isinstance(value, str) and (found := _WRITTEN.fullmatch(value.strip()[:100].lower())):
        return found[1].replace("-", "")
    raise InvalidInputError(field, "must be a UUID, its string, or a wire id such as evt_<hex>")
