"""The host's name, colour and logo on the pages."""

import re

import attrs

from hookpost import InvalidInputError
from hookpost._values import checks, limits
from hookpost.web._origins import origin_of

_MAX_NAME = 100
_HEX_COLOR = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")
# A browser reads //host and /\host as another site.
_OWN_PATH = re.compile(r"/(?![/\\])\S*")


def _check_name(value: str | None) -> str | None:
    if value is None:
        return None
    name = checks.text(value, "name", _MAX_NAME).strip()
    if not name:
        raise InvalidInputError("name", "is empty; give your product's name, or leave it out")
    return name


def _check_color(value: str | None) -> str | None:
    if value is None:
        return None
    found = _HEX_COLOR.fullmatch(checks.text(value, "color", 100).strip().lower())
    if found is None:
        raise InvalidInputError("color", "must be in hex, like #0f766e")
    digits = found[1]
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _check_link(field: str, value: str | None) -> str | None:
    if value is None:
        return None
    link = checks.text(value, field, limits.URL).strip()
    if not (_OWN_PATH.fullmatch(link) or origin_of(link)):
        raise InvalidInputError(field, "must start with https://, http:// or a single /")
    return link


def _check_logo_url(value: str | None) -> str | None:
    return _check_link("logo_url", value)


def _check_home_url(value: str | None) -> str | None:
    return _check_link("home_url", value)


@attrs.frozen
class Brand:
    """How the pages look like the host's own. Each part may be left out."""

    name: str | None = attrs.field(default=None, converter=_check_name)
    """Shown at the top of each page, and in its title."""
    color: str | None = attrs.field(default=None, converter=_check_color)
    """In hex, for buttons and links. Text takes the nearest shade that is readable."""
    logo_url: str | None = attrs.field(default=None, converter=_check_logo_url)
    """A URL, or a path on the same site."""
    home_url: str | None = attrs.field(default=None, converter=_check_home_url)
    """Where the name and the logo lead."""
