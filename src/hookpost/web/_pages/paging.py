"""The links from one page of a list to the pages beside it."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from hookpost import Page, WebhookDelivery
from hookpost.web._handlers import Admitted
from hookpost.web._pages.forms import Fields

PAGE_SIZE = 25
_REMEMBERED_PAGES = 20


class Links(NamedTuple):
    """Each is a query string, or `None` where there is no such page."""

    newest: str | None = None
    newer: str | None = None
    older: str | None = None


def by_cursor(caller: Admitted, filters: Fields, page: Page[Any]) -> Links:
    """For a list that can only be read forwards, a link carries the way back in `via`."""
    before = caller.request.query_params.get("before")
    trail = caller.request.query_params.getlist("via")[-_REMEMBERED_PAGES:]

    def link(cursors: list[str]) -> str:
        *via, last = cursors
        return urlencode(filters | {"before": last, "via": via} if last else filters, doseq=True)

    # A stretch in which a search found nothing is no page to go back to.
    way_here = [*trail, before or ""] if page.data else trail
    return Links(
        newest=urlencode(filters) if trail or (before and "search" not in filters) else None,
        newer=link(trail) if trail else None,
        older=link([*way_here, page.next]) if page.next else None,
    )


def deliveries(
    caller: Admitted, webhook_id: str, filters: Fields, **matching: Any
) -> tuple[list[WebhookDelivery], Links]:
    """A page of the log, newest first."""
    before, after = (caller.request.query_params.get(name) or None for name in ("before", "after"))

    def read(**place: Any) -> list[WebhookDelivery]:
        # One row more than fits tells whether another page follows.
        return list(caller.hooks.deliveries(webhook_id, limit=PAGE_SIZE + 1, **matching, **place))

    if after and len(found := read(after=after)) > PAGE_SIZE:
        rows, has_newer, has_older = found[:PAGE_SIZE][::-1], True, True
    else:
        found = read(before=before)
        rows, has_newer, has_older = found[:PAGE_SIZE], bool(before), len(found) > PAGE_SIZE
    return rows, Links(
        newest=urlencode(filters) if has_newer else None,
        newer=urlencode(filters | {"after": rows[0].id}) if has_newer and rows else None,
        older=urlencode(filters | {"before": rows[-1].id}) if has_older else None,
    )
