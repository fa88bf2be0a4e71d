"""Origins, written as a browser writes them."""

import re

import httpx

from hookpost import InvalidInputError
from hookpost._values import checks, limits, urls

_MAX_ORIGINS = 100
# An origin goes into a response header, so it may hold nothing else.
_ORIGIN = re.compile(r"https?://(\*\.)?([a-z0-9_.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")


def origin_of(url: str) -> str | None:
    """The scheme, host and port of an http or https URL, or `None` for any other text."""
    try:
        # The second parse drops a default port that a capitalised scheme hid from the first.
        parsed = httpx.URL(url.strip()).copy_with(fragment=None)
    except (httpx.InvalidURL, ValueError):
        return None
    origin = urls.origin(parsed)
    return origin if _ORIGIN.fullmatch(origin) else None


def check_trusted(value: object) -> frozenset[str]:
    origins = [_check(text, "trusted_origins") for text in _texts(value, "trusted_origins")]
    if any("*" in origin for origin in origins):
        raise InvalidInputError("trusted_origins", "holds a wildcard; name each origin in full")
    return frozenset(origins)


def check_ancestors(value: object) -> tuple[str, ...]:
    return tuple(
        "'self'" if text.lower() in ("self", "'self'") else _check(text, "frame_ancestors")
        for text in _texts(value, "frame_ancestors")
    )


def _texts(value: object, field: str) -> list[str]:
    items = checks.items(value, field, _MAX_ORIGINS)
    return [checks.text(item, field, limits.URL).strip() for item in items]


def _check(text: str, field: str) -> str:
    origin = origin_of(text)
    if origin is None or re.search("[/?#@]", text.partition("://")[2].removesuffix("/")):
        raise InvalidInputError(
            field, f"holds {text!r}; write an origin with no path, like https://app.example.com"
        )
    return origin
