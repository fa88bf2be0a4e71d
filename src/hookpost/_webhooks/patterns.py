"""Event types, and the patterns that select them. Matching ignores letter case."""

import re
from functools import lru_cache

from hookpost._values import checks, limits
from hookpost.errors import InvalidInputError

# A type also travels in a header, so it is visible ASCII. Quotes, brackets and separators are
# the signs of a list that was pasted as one string.
_PART = r"""[^\x00-\x20\x7f-\U0010ffff.,*;|"'`\[\]{}]+"""
_TYPE = re.compile(rf"{_PART}(?:\.{_PART})*")
# Senders part their types in three ways: `order.paid`, `orders/create` and `jira:issue_created`.
_SEPARATOR = re.compile("[./:]")
_PATTERN = re.compile(rf"\*|{_TYPE.pattern}(?:{_SEPARATOR.pattern}\*)?")

PING = "test.ping"


def check_type(value: object) -> str:
    type = checks.string(value, "type", limits.TYPE).strip()
    if not _TYPE.fullmatch(type):
        raise InvalidInputError(
            "type",
            f"{type!r} must be ASCII words joined by dots, with no space, quote, bracket or *",
        )
    return type


def check_patterns(value: object) -> list[str]:
    patterns = [
        checks.string(pattern, "events", limits.TYPE).strip()
        for pattern in checks.items(value, "events", limits.PATTERNS)
    ]
    if not patterns:
        raise InvalidInputError("events", 'is empty; list some types, or "*" for all')
    for pattern in patterns:
        if not _PATTERN.fullmatch(pattern):
            raise InvalidInputError(
                "events",
                f"holds {pattern!r}; a pattern is one type (order.paid), "
                "a prefix (order.*, orders/* or jira:*) or *",
            )
    return list(dict.fromkeys(patterns))


def folded(patterns: list[str]) -> set[str]:
    return {pattern.lower() for pattern in patterns}


@lru_cache(maxsize=1024)
def selecting(type: str) -> tuple[str, ...]:
    """Every folded pattern that selects this type, so that matching is a look-up."""
    type = type.lower()
    prefixes = [type[: separator.end()] + "*" for separator in _SEPARATOR.finditer(type)]
    return ("*", type, *prefixes)
