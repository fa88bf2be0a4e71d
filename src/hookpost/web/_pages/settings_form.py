"""The form that adds or edits a webhook: from a record to its boxes, and from them to arguments."""

import contextlib
import json
import re
from collections.abc import Callable, Collection
from typing import Any

import httpx

from hookpost import ClientCert, InvalidInputError, OAuth2, Webhook
from hookpost._values.checks import REDACTED
from hookpost.web._origins import origin_of
from hookpost.web._pages import forms
from hookpost.web._pages.forms import Fields

OAUTH_BOXES = ("token_url", "client_id", "scope")
SECRET_BOXES = ("headers", "client_secret", "cert", "key")
_LOGIN = re.compile(r"^([^/]*//)[^/?#]*@")
_ALL_BEFORE_AN_AT = re.compile(r"^(\w+:/+)?+.*@", re.S)


def boxes_of(webhook: Webhook) -> Fields:
    """The boxes that show what is stored, as the browser sends them back if nobody types."""
    auth = webhook.auth or {}
    filter = json.dumps(webhook.filter, indent=2, ensure_ascii=False)
    return {
        "url": webhook.url,
        "description": re.sub(r"\r\n?", "\n", webhook.description).strip(),
        "events": ", ".join(sorted(webhook.events)),
        "rate_limit": str(webhook.rate_limit or "").removesuffix(".0"),
        "filter": "" if webhook.filter is None else filter,
        "format": webhook.format or "",
        **{name: auth.get(name) or "" for name in OAUTH_BOXES},
    }


def tidy(form: Fields) -> Fields:
    """The form, with the event picker's choices as one list."""
    if form.get("subscribe") == "all":
        return form | {"events": "*"}
    if "events" in form:
        return form | {"events": ", ".join(sorted(set(patterns(form))))}
    return form


def patterns(form: Fields) -> list[str]:
    return re.findall(r"[^\s,;]+", form.get("events", ""))


def arguments(form: Fields, changed: Collection[str]) -> dict[str, Any]:
    """What to pass for the changed boxes, and for the secrets that were typed or removed."""
    readers: dict[str, Callable[[], object]] = {
        "url": lambda: form["url"],
        "description": lambda: form["description"],
        "events": lambda: _events(form),
        "rate_limit": lambda: forms.number(form, "rate_limit"),
        "filter": lambda: _filter(form["filter"]),
        "format": lambda: form["format"] or None,
    }
    found: dict[str, Any] = {name: read() for name, read in readers.items() if name in changed}
    if form.get("remove_login") and not has_login(form["url"]):
        found["url"] = form["url"].replace("://", "://@", 1)
    if form.get("headers") or form.get("remove_headers"):
        found["headers"] = headers(form)
    if form.get("client_secret") or any(name in changed for name in OAUTH_BOXES):
        found["auth"] = _auth(form)
    if form.get("cert") or form.get("key"):
        found["client_cert"] = ClientCert(_needed(form, "cert"), _needed(form, "key"))
    elif form.get("remove_cert"):
        found["client_cert"] = None
    if form.get("remove_auth"):
        found.setdefault("auth", None)
    return found


def meaning(form: Fields, name: str) -> object:
    """What a box says, whichever way it is spelt."""
    text = form[name]
    with contextlib.suppress(InvalidInputError, RecursionError):
        if name == "rate_limit":
            return forms.number(form, name)
        if name == "filter":
            # Text is compared, and not values, because Python takes `true` for 1.
            return json.dumps(_filter(text), sort_keys=True)
    if name in ("url", "token_url") and (origin := origin_of(text)):
        return origin, httpx.URL(text).raw_path
    return text


def has_login(url: str) -> bool:
    return _LOGIN.match(url) is not None


def headers(form: Fields) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, colon, value in _header_lines(form):
        if not colon:
            raise InvalidInputError("headers", "must be one to a line, like X-Api-Key: abc")
        if not value.strip():
            raise InvalidInputError("headers", "hold a name with no value; type it after the colon")
        if name.strip() in found:
            raise InvalidInputError("headers", "hold one name twice; give it once")
        found[name.strip()] = value
    return found


def header_names(form: Fields) -> list[str]:
    # A line with no colon may be a bare token.
    return [name.strip() for name, colon, _ in _header_lines(form) if colon]


def _header_lines(form: Fields) -> list[tuple[str, str, str]]:
    return [line.partition(":") for line in form.get("headers", "").splitlines() if line.strip()]


def _events(form: Fields) -> list[str]:
    if not patterns(form):
        raise InvalidInputError("events", "are empty; choose at least one")
    return patterns(form)


def _filter(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats) if text else None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInputError("filter", f"is not JSON at {place}: {error.msg}") from None
    except InvalidInputError:
        raise
    except (RecursionError, ValueError):
        raise InvalidInputError("filter", "is nested too deep, or has too long a number") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise InvalidInputError("filter", "has a key twice in one object; use $in, $or or $and")
    return found


def _auth(form: Fields) -> OAuth2 | None:
    is_emptied = not any(form.get(name) for name in OAUTH_BOXES)
    if not form.get("client_secret") and (is_emptied or form.get("remove_auth")):
        return None
    return OAuth2(
        token_url=_needed(form, "token_url"),
        client_id=_needed(form, "client_id"),
        # An empty secret keeps the stored one.
        client_secret=form.get("client_secret", ""),
        scope=form.get("scope") or None,
    )


def _needed(form: Fields, field: str) -> str:
    if not form.get(field):
        raise InvalidInputError(field, "is needed with the rest of its section")
    return form[field]


def without_secrets(form: Fields) -> Fields:
    """The boxes that held a secret, as a refused form shows them.

    Such a form is refused once more until they are typed anew, so none is dropped unnoticed.
    """
    shown = {name: "" for name in SECRET_BOXES if form.get(name)}
    if "headers" in shown:
        shown["headers"] = "\n".join(f"{name}: " for name in header_names(form))
    for name in ("url", "token_url"):
        url = form.get(name, "")
        # In a URL that cannot be read, a password may run up to any @.
        is_readable = origin_of(url) and not re.match(r"\w+://[^/?#@]*:[^/?#@]*[/?#].*@", url)
        hidden = (_LOGIN if is_readable else _ALL_BEFORE_AN_AT).sub(rf"\1{REDACTED}@", url)
        if hidden != url:
            shown[name] = hidden
    return shown
