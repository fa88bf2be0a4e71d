"""Tell whether data can go to orjson as it is, without walking it in Python.

orjson has no bound on its output, and writes NaN as `null`. A walk in Python that looks for such
data costs seven times the encoding, so the pickler walks instead. Its output is never loaded.
"""

import gc
import pickle
import re
from typing import NoReturn

from hookpost._values import limits

# A pickled float is `G` and then its bytes, the exponent first. These are NaN, the infinities, and
# the floats from 1e-9 to 1e-4, which orjson spells its own way. Text that looks so only costs time.
_ODD_FLOAT = re.compile(rb"G(?:[\x7f\xff][\xf0-\xff]|[\x3e\xbe]|[\x3f\xbf][\x00-\x1a])")
# Apart from its header, a pickle is at most this many times as long as the same data in JSON.
_PICKLE_GROWTH = 3
_PICKLE_HEADER = 16


class NoRoomError(Exception):
    """The data is sure to be over its limit."""


class _NotPlainError(Exception):
    """Ends the pickler's walk."""


class _Meter:
    """A file that keeps nothing, and stops its writer at an odd float or when the room is used."""

    def __init__(self, room: int) -> None:
        self._room = room

    def write(self, chunk: bytes) -> None:
        self._room -= len(chunk)
        if self._room < 0:
            raise NoRoomError
        if _ODD_FLOAT.search(chunk):
            raise _NotPlainError


class _BuiltinsPickler(pickle.Pickler):
    def reducer_override(self, value: object) -> NoReturn:
        """The pickler asks here about every value whose exact type is not a built-in one."""
        raise _NotPlainError


def is_plain(value: object, limit: int) -> bool:
    """Whether orjson will either refuse `value` or write it rightly, in bounded memory.

    Raises `NoRoomError` if the value is far over `limit` bytes.
    """
    pickler = _BuiltinsPickler(_Meter(_PICKLE_HEADER + _PICKLE_GROWTH * limit), protocol=4)
    # In this mode a shared value is written each time that it occurs, as in JSON.
    pickler.fast = True
    try:
        pickler.dump(value)
    except (_NotPlainError, ValueError, RecursionError, MemoryError):
        return False
    return _is_shallow(value)


def _is_shallow(value: object) -> bool:
    level = [value]
    for _ in range(limits.NESTING):
        # The referents of built-in containers are their items, and scalars have none.
        level = gc.get_referents(*level)
        if not level:
            return True
    return False
