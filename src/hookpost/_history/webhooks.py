"""List and search webhooks."""

from contextlib import suppress
from urllib.parse import urlsplit

from msgspec.structs import replace

from hookpost._events.tags import fold
from hookpost._stored import lookups
from hookpost._values import ids, urls
from hookpost.errors import InvalidInputError
from hookpost.records import Page
from hookpost.storage import Span, Transaction, WebhookRow

_SEARCHED_PER_PAGE = 2000


def page(tx: Transaction, tenant: str | None, search: str | None, span: Span) -> Page[WebhookRow]:
    """The span's `before` and the page's `next` are ids of webhooks."""
    if span.before != ids.LAST:
        span = replace(span, before=lookups.webhook(tx, span.before, or_deleted=True).stamp)
    # One more than fits tells whether another page follows.
    read = span.limit + 1 if search is None else _SEARCHED_PER_PAGE
    rows = found = tx.list_webhooks(tenant, replace(span, limit=read))
    if search is not None:
        wanted, id = _spellings(search), _id_in(search)
        found = [row for row in rows if row.id == id or _has_any(row, wanted)]
    if len(found) > span.limit:
        return Page(found[: span.limit], found[span.limit - 1].id)
    return Page(found, rows[-1].id if len(rows) == read else None)


def _spellings(search: str) -> list[str]:
    """A pasted URL also stands for its host, since a path may be stored encrypted."""
    spellings = [fold(search)]
    with suppress(InvalidInputError):
        spellings.append(fold(urls.parse(search, "search").netloc.decode()))
    return spellings


def _id_in(search: str) -> str | None:
    with suppress(InvalidInputError):
        return ids.parse(search, "search")
    return None


def _has_any(row: WebhookRow, spellings: list[str]) -> bool:
    text = fold(f"{row.tenant}\n{urlsplit(row.url).netloc}\n{row.description}")
    return any(spelling in text for spelling in spellings)
