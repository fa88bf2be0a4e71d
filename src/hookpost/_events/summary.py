"""An event's summary: one short line, with no e-mail address in it."""

import re

from hookpost._values import checks, limits

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
# These scripts put no spaces between words, so a change of script ends an address there.
_UNSPACED = r"\u0e00-\u0eff\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
_LOCAL = r"""[^ @"<>()\[\],;:]"""
_SPACED_LOCAL = rf"{_LOCAL[:-1]}{_UNSPACED}]"
# `\w` leaves out combining marks.
_LABEL = r"[\w\u0300-\u036f\u0900-\u0eff-]"
_DOMAIN = rf"(?:{_LABEL}++\.(?={_LABEL}))*+ (?: (?:(?![{_UNSPACED}]){_LABEL})++ | {_LABEL}++ )"
# The look-behinds start a match only at the start of a word, which keeps the search linear.
_ADDRESS = re.compile(
    rf"""(?: "[^"]{{1,64}}" | (?<!{_SPACED_LOCAL}){_SPACED_LOCAL}++
        | (?<!{_LOCAL}){_LOCAL}++(?<=[{_UNSPACED}]) ) (?<!/) @
    (?: \[[\w.:]{{1,50}}\] | (?=[\d.-]*+[^\W\d]) {_DOMAIN} )
    (?: {_LOCAL}*+ @ {_DOMAIN} )*+""",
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
