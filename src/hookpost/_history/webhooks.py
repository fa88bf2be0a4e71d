"""List and search webhooks."""

from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookpost._events.tags import fold
from hookpost._stored import lookups
from hookpost._values import ids, urls
from hookpost.errors import InvalidInputError
from hookpost.records import Page
from hookpost.storage import DELETED, Span, Transaction, WebhookRow

_SEARCHED_PER_PAGE = 2000


def page(tx: Transaction, tenant: str | None, search: str | None, span: Span) -> Page[WebhookRow]:
    """The span's `before` and the page's `next` are ids of webhooks."""
    if span.before != ids.LAST:
        span = replace(span, before=lookups.webhook(tx, span.before, or_deleted=True).stamp)
    if search is not None and (named := _named(tx, tenant, search)):
        return Page([row for row in named if row.stamp < span.before], None)
    # One more than fits tells whether another page follows.
    read = span.limit + 1 if search is None else _SEARCHED_PER_PAGE
    rows = found = tx.list_webhooks(tenant, replace(span, limit=read))
    if search is not None:
        wanted, host = fold(search), _host_of(search)
        found = [row for row in rows if _matches(row, wanted, host)]
    if len(found) > span.limit:
        return Page(found[: span.limit], found[span.limit - 1].id)
    return Page(found, rows[-1].id if len(rows) == read else None)


def _named(tx: Transaction, tenant: str | None, search: str) -> list[WebhookRow]:
    """The webhook whose id the search is."""
    with suppress(InvalidInputError):
        rows = tx.webhooks([ids.parse(search, "search")])
        return [row for row in rows if row.state != DELETED and tenant in (None, row.tenant)]
    return []


def _host_of(search: str) -> str | None:
    """A pasted URL stands for its host, since a path may be stored encrypted."""
    with suppress(InvalidInputError):
        return urls.parse(search, "search").netloc.decode()
    return None


def _matches(row: WebhookRow, wanted: str, host: str | None) -> bool:
    its_host = urlsplit(row.url).netloc
    return its_host == host or wanted in fold(f"{row.tenant}\n{its_host}\n{row.description}")
