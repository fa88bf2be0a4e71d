"""Read what the pages' forms send, act on it once, and show a refused form again."""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qs

from fastapi import Depends, HTTPException, Request, Response

from hookpost import ConflictError, ForbiddenError, InvalidInputError, StorageError
from hookpost.web import _dates, _failures
from hookpost.web._handlers import Admitted
from hookpost.web._pages import render, words

Fields = dict[str, str]

_FORM_TYPE = "application/x-www-form-urlencoded"


async def _posted(request: Request) -> Fields:
    body = (await request.body()).decode(errors="replace")
    # Another kind of body would read as an empty form, and so act with the default of every box.
    if body and not request.headers.get("content-type", "").lower().startswith(_FORM_TYPE):
        raise HTTPException(415, f"Send the form as {_FORM_TYPE}.")
    # Tick boxes that share a name arrive as one list.
    return {
        name: ", ".join(values).replace("\r\n", "\n").strip()
        for name, values in parse_qs(body, keep_blank_values=True).items()
    }


Form = Annotated[Fields, Depends(_posted)]


def query(caller: Admitted, *names: str) -> Fields:
    """The boxes of a filter that were filled. Anything else, such as a tracking tag, is ignored."""
    given = {name: caller.request.query_params.get(name, "").strip() for name in names}
    if not caller.access.is_staff:
        given.pop("tenant", None)
    return {name: text for name, text in given.items() if text}


def request_key(caller: Admitted, form: Fields) -> str | None:
    """The same for a second click on the same form, and new for any other request."""
    if not form.get("form_id"):
        return None
    return hashlib.sha256(json.dumps([caller.request.scope["path"], form]).encode()).hexdigest()


def number(form: Fields, field: str) -> float | None:
    try:
        return float(form[field]) if form.get(field) else None
    except ValueError:
        raise InvalidInputError(field, "must be a number, such as 10 or 0.5") from None


class Period(NamedTuple):
    since: datetime | None
    until: datetime | None
    """The first moment that is left out."""


def span(form: Fields, now: datetime) -> Period:
    """Read the boxes `since` and `until`. An end with no time of day includes its day."""
    start, end = _date(form, "since"), _date(form, "until")
    since = start.moment if start else None
    until = None
    # An end that is still to come leaves nothing out.
    if end and end.moment <= now:
        until = end.moment if end.has_time else end.moment + timedelta(days=1)
    if since and since > now:
        raise InvalidInputError("since", f"is in the future; it is now {words.when(now)}")
    if since and until and until <= since:
        raise InvalidInputError("until", "must be later than Since")
    return Period(since, until)


def _date(form: Fields, field: str) -> _dates.Typed | None:
    try:
        return _dates.read(form[field]) if form.get(field) else None
    except ValueError as error:
        raise InvalidInputError(field, str(error)) from None


def refusal(caller: Admitted, error: Exception) -> _failures.Failure:
    return words.for_people(_failures.explain(error, caller.access))


def form_page(
    caller: Admitted, template: str, act: Callable[[], Response], **values: Any
) -> Response:
    """Show a form. On POST do what it asks, or show it again with what was wrong."""
    if caller.access.read_only:
        raise HTTPException(403, _failures.READ_ONLY)
    if caller.request.method != "POST":
        return render.page(caller, template, **values)
    try:
        return act()
    except (InvalidInputError, ConflictError, ForbiddenError, StorageError) as error:
        failure = refusal(caller, error)
        return render.page(caller, template, failure.status, failure=failure, **values)


def button(caller: Admitted, own_page: str, act: Callable[[], Response]) -> Response:
    """Do what a button asks. If the button is out of date, show its page as it is now."""
    try:
        return act()
    except (ConflictError, ForbiddenError):
        return render.go(caller, own_page, notice="stale")
