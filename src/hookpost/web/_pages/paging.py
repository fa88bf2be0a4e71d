"""One page of a list, with links to the pages beside it."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlencode

from fastapi import Response

from hookpost import InvalidInputError, Page, WebhookDelivery
from hookpost.web._handlers import Admitted
from hookpost.web._pages import forms, render
from hookpost.web._pages.forms import Fields

PAGE_SIZE = 25
_REMEMBERED_PAGES = 20


class Links(NamedTuple):
    """Each is a query string, or `None` where there is no such page."""

    newest: str | None = None
    newer: str | None = None
    older: str | None = None


class Listing(NamedTuple):
    rows: list[Any]
    links: Links


def list_page(
    caller: Admitted, template: str, filters: Fields, read: Callable[[], Listing], **values: object
) -> Response:
    """Show a list under its filters. If one of them is refused, say so in the list's place."""
    try:
        (rows, links), failure = read(), None
    except InvalidInputError as error:
        rows, links, failure = [], Links(), forms.refusal(caller, error)
    status = failure.status if failure else 200
    return render.page(
        caller, template, status, rows=rows, links=links, form=filters, failure=failure, **values
    )


def cursor(caller: Admitted, name: str = "before") -> str | None:
    return caller.request.query_params.get(name) or None


def by_cursor(caller: Admitted, filters: Fields, page: Page[Any]) -> Listing:
    """For a list that can only be read forwards, a link carries the way back in `via`."""
    before = cursor(caller)
    trail = caller.request.query_params.getlist("via")[-_REMEMBERED_PAGES:]

    def link(cursors: list[str]) -> str:
        *via, last = cursors
        return urlencode(filters | {"before": last, "via": via} if last else filters, doseq=True)

    # A stretch in which a search found nothing is no page to go back to.
    way_here = [*trail, before or ""] if page.data else trail
    links = Links(
        newest=urlencode(filters) if trail or (before and "search" not in filters) else None,
        newer=link(trail) if trail else None,
        older=link([*way_here, page.next]) if page.next else None,
    )
    return Listing(page.data, links)


def deliveries(caller: Admitted, webhook_id: str, filters: Fields, **matching: Any) -> Listing:
    """A page of the log, newest first."""
    before, after = cursor(caller), cursor(caller, "after")

    def read(**place: Any) -> list[WebhookDelivery]:
        # One row more than fits tells whether another page follows.
        return list(caller.hooks.deliveries(webhook_id, limit=PAGE_SIZE + 1, **matching, **place))

    if after and len(found := read(after=after)) > PAGE_SIZE:
        rows, has_newer, has_older = found[:PAGE_SIZE][::-1], True, True
    else:
        found = read(before=before)
        rows, has_newer, has_older = found[:PAGE_SIZE], bool(before), len(found) > PAGE_SIZE
    links = Links(
        newest=urlencode(filters) if has_newer else None,
        newer=urlencode(filters | {"after": rows[0].id}) if has_newer and rows else None,
        older=urlencode(filters | {"before": rows[-1].id}) if has_older else None,
    )
    return Listing(rows, links)
