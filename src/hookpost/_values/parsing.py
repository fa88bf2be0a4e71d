"""Read JSON quickly and exactly."""

import json
from typing import Any, NoReturn

import orjson

_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# An integer that does not fit in 64 bits has at least this many digits.
_LONG_NUMBER = b"0" * 19


def parse(data: bytes) -> Any:
    """The value of JSON in UTF-8. Raises `ValueError` or `RecursionError` if it has none."""
    # orjson rounds big integers and refuses half of a surrogate pair, so `json` reads those.
    if _LONG_NUMBER not in data.translate(_DIGITS_AS_ZEROS):
        try:
            return orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
    return json.loads(data.decode(), parse_constant=_refuse_constant)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
