"""What the built-in formats share in writing and reading an envelope."""

import re
from datetime import UTC, datetime

import orjson

from hookpost._values import checks
from hookpost.errors import InvalidInputError

_BRAND = re.compile(r"[A-Za-z0-9]+(-[A-Za-z0-9]+)*")


def wrap(fields: dict[str, str], data_json: bytes) -> bytes:
    """A JSON object of `fields`, then `data`."""
    return b'%b,"data":%b}' % (orjson.dumps(fields).removesuffix(b"}"), data_json)


def check_brand(value: str) -> str:
    brand = checks.string(value, "brand", 64).strip()
    if not _BRAND.fullmatch(brand):
        raise InvalidInputError("brand", "goes into header names; use letters, digits and hyphens")
    return brand


def optional_text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def optional_time(value: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(value if isinstance(value, str) else "")
        return moment.astimezone(UTC) if moment.tzinfo else None
    except (ValueError, OverflowError):
        return None


def signing_time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
