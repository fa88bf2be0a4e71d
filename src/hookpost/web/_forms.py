"""Read what the pages' forms send."""

import re
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from hookpost._values.checks import REDACTED
from hookpost._webhooks import urls
from hookpost.errors import InvalidInputError

_LOGIN = re.compile(r"^([^/]*//)[^/?#]*@")
_ALL_BEFORE_AN_AT = re.compile(r"^(\s*\w+:/+)?+.*@", re.S)


async def _fields(request: Request) -> dict[str, str]:
    body = (await request.body()).decode(errors="replace")
    return dict(parse_qsl(body, keep_blank_values=True))


Form = Annotated[dict[str, str], Depends(_fields)]


def number(form: dict[str, str], field: str) -> float | None:
    text = form.get(field, "").strip()
    try:
        return float(text) if text else None
    except ValueError:
        raise InvalidInputError(field, "must be a number, such as 10 or 0.5") from None


def settings(form: dict[str, str]) -> dict[str, Any]:
    """A webhook's settings as keyword arguments. An empty headers box keeps the stored ones."""
    found: dict[str, Any] = {
        "url": form.get("url", ""),
        "events": form.get("events", "*").replace(",", " ").split(),
        "description": form.get("description", "").strip(),
        "rate_limit": number(form, "rate_limit"),
    }
    lines = _header_lines(form)
    if not all(colon for _, colon, _ in lines):
        raise InvalidInputError("headers", "must be one to a line, like X-Api-Key: abc")
    if lines or form.get("remove_headers"):
        found["headers"] = {name: value for name, _, value in lines}
        if len(found["headers"]) < len(lines):
            raise InvalidInputError("headers", "hold one name twice; give it once")
    return found


def without_secrets(form: dict[str, str]) -> dict[str, str]:
    """A refused form, to show again. It is refused once more until the secrets are typed anew."""
    url, login = form.get("url", ""), _LOGIN
    try:
        urls.parse(url, "url")
    except InvalidInputError:
        login = _ALL_BEFORE_AN_AT
    url = login.sub(rf"\1{REDACTED}@", url)
    lines = [f"{name}: {REDACTED}" if colon else REDACTED for name, colon, _ in _header_lines(form)]
    return form | {"url": url, "headers": "\n".join(lines)}


def _header_lines(form: dict[str, str]) -> list[tuple[str, str, str]]:
    return [line.partition(":") for line in form.get("headers", "").splitlines() if line.strip()]
