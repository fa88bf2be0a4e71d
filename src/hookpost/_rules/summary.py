"""An event's summary: one short line, with no e-mail address in it."""

import re

from hookpost._base import checks, limits

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_LOCAL = r"""[^ @"<>()\[\],;:]"""
# The look-behind starts a match only at the start of a word, which keeps the search linear.
_ADDRESS = re.compile(
    rf"""(?: "[^"]{{1,64}}" | (?<!{_LOCAL}){_LOCAL}++ ) @
    (?: \[[\w.:]{{1,50}}\] | (?=[\d.-]*+[^\W\d]) [\w-]++ (?:\.[\w-]++)*+ )
    (?: {_LOCAL}*+ @ [\w-]++ (?:\.[\w-]++)*+ )*+""",
    re.VERBOSE,
)


def summarise(value: object, type: str) -> str:
    if value is None:
        return type
    line = _BREAKS.sub(" ", checks.string(value, "summary", limits.SUMMARY_INPUT)).strip()
    checks.text(line, "summary", limits.SUMMARY_INPUT)
    if "@" in line:
        line = _ADDRESS.sub(checks.REDACTED, line)
    return line[: limits.SUMMARY] or type
