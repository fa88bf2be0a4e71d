"""How the pages write times, counts, payloads, notices and refusals."""

import io
import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from hookpost import Webhook
from hookpost.web._failures import Failure

_SHOWN_CHARACTERS = 100_000
_API_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
_API_NAMES = re.compile(r"(?<= )(token_url|client_id|client_secret)\b")

# Each field's label, which a refusal uses in place of the field's name.
LABELS = {
    "attempt": "From attempt",
    "auth": "OAuth2",
    "before": "The link to this page",
    "after": "The link to this page",
    "cert": "Certificate",
    "client_cert": "Client certificate",
    "client_id": "Client ID",
    "client_secret": "Client secret",
    "description": "Description",
    "events": "Events",
    "filter": "Filter",
    "format": "Format",
    "grace": "The old secret's time",
    "headers": "Custom headers",
    "key": "Private key",
    "rate_limit": "Rate limit",
    "scope": "Scope",
    "search": "Search",
    "since": "Since",
    "status": "Status",
    "tenant": "Tenant",
    "token_url": "Token URL",
    "type": "Event type",
    "until": "Until",
    "url": "URL",
}


class Notice(NamedTuple):
    tone: str
    text: str


_NOTICES = {
    "saved": Notice("good", "Your changes were saved."),
    "deleted": Notice("good", "The webhook was deleted."),
    "grace-ended": Notice("good", "The old secret no longer signs."),
    "stale": Notice(
        "wait", "That was not done, because the page was out of date. This is how things stand now."
    ),
}


def notice(query: Mapping[str, str]) -> Notice | None:
    """The result of the action that led here. A link can choose among these, but write none."""
    recovered = query.get("recovered", "")
    if recovered == "0":
        return Notice("plain", "No event of that span was waiting to be recovered.")
    if re.fullmatch(r"[0-9]{1,12}", recovered):
        verb = "was" if int(recovered) == 1 else "were"
        return Notice("good", f"{count(int(recovered), 'event')} {verb} queued again.")
    return _NOTICES.get(query.get("notice", ""))


def for_people(failure: Failure) -> Failure:
    """A failure as a sentence that names a field by its label."""
    message, field = failure.message, failure.field
    if field in LABELS and message.startswith(f"{field} "):
        message = LABELS[field] + message.removeprefix(field)
    message = _API_NAMES.sub(lambda found: LABELS[found[0]], message)
    message = message[:1].upper() + message[1:]
    return failure._replace(message=message if message.endswith((".", "?")) else f"{message}.")


def when(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M:%S UTC")


def reason(text: str) -> str:
    """A stored reason, with its times written like all the others."""
    return _API_TIME.sub(lambda found: when(datetime.fromisoformat(found[0])), text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown_url(webhook: Webhook) -> str:
    """The URL, with dots where it has a login."""
    return webhook.url.replace("://", "://•••:•••@", 1) if webhook.has_credentials else webhook.url


def pretty(value: object) -> str:
    # Indenting can make a deep payload a hundred times as long, so it is written piece by piece.
    text = io.StringIO()
    for piece in json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value):
        text.write(piece)
        if text.tell() > _SHOWN_CHARACTERS:
            return text.getvalue()[:_SHOWN_CHARACTERS] + "\n… (cut here; the API has all of it)"
    return text.getvalue()
