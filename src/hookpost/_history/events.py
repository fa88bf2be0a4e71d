"""List and search events."""

import contextlib
from uuid import UUID

from msgspec.structs import replace

from hookpost._events import tags
from hookpost._stored import lookups
from hookpost._stored.lookups import event_ids
from hookpost._values import ids
from hookpost.errors import InvalidInputError
from hookpost.records import Page
from hookpost.storage import EventMatch, EventRow, Span, Transaction

_SEARCHED_PER_PAGE = 2000
_PAST_TAGS = "-text"
"""It ends a cursor to say that all events with the tag are listed, whichever event it names."""


def parse_cursor(value: object) -> str:
    """Read an event's id, or a page's `next`."""
    if isinstance(value, str) and value.strip().endswith(_PAST_TAGS):
        return ids.parse(value.strip().removesuffix(_PAST_TAGS), "before") + _PAST_TAGS
    return ids.parse(value, "before")


def shown_cursor(cursor: str) -> str:
    id = cursor.removesuffix(_PAST_TAGS)
    return str(UUID(id)) + cursor.removeprefix(id)


def page(
    tx: Transaction, match: EventMatch, search: str | None, period: Span, span: Span
) -> Page[EventRow]:
    """`period` is the span of time that was asked for, and `span` the page's place in it."""
    if search is None:
        found = _cut(event_ids(match, _within(period, span), tx), span.limit)
    elif (id := _named_event(tx, match, search, period)) is not None:
        found = Page([id] if id < span.before else [], None)
    else:
        found = _search(tx, match, search, period, span)
    rows = {row.id: row for row in tx.events(found.data, content=True)}
    return Page([rows[id] for id in found.data if id in rows], found.next)


def _within(period: Span, span: Span) -> Span:
    """It has room for one more than fits, which tells whether another page follows."""
    return Span(
        period.after, min(period.before, span.before.removesuffix(_PAST_TAGS)), span.limit + 1
    )


def _cut(found: list[str], limit: int, otherwise: str | None = None) -> Page[str]:
    return Page(found[:limit], found[limit - 1] if len(found) > limit else otherwise)


def _is_match(tx: Transaction, match: EventMatch, id: str) -> bool:
    # The first bound sorts just before the id, and the second just after it.
    return id in event_ids(match, Span(id[:-1], id + ids.LAST, 16), tx)


def _named_event(tx: Transaction, match: EventMatch, search: str, period: Span) -> str | None:
    """The event that the search names, by its own id or by that of a delivery."""
    with contextlib.suppress(InvalidInputError):
        id = ids.parse(search, "search")
        for event_id in [id, *(row.event_id for row in lookups.deliveries(tx, [id]))]:
            if period.after < event_id < period.before and _is_match(tx, match, event_id):
                return event_id
    return None


def _search(tx: Transaction, match: EventMatch, search: str, period: Span, span: Span) -> Page[str]:
    """Find a tag by its index, and text by reading a bounded stretch of summaries.

    In a history too long for one stretch, all that have the tag come before any other. A tag is
    then found at once, however old.
    """
    by_tag = replace(match, tag=None, folded_tag=tags.key_of(search))
    stretch = replace(_within(period, span), limit=_SEARCHED_PER_PAGE)
    first: list[str] = []
    tags_go_first = (
        match.tag is None
        and bool(event_ids(by_tag, replace(period, limit=1), tx))
        and len(event_ids(match, replace(period, limit=_SEARCHED_PER_PAGE), tx))
        == _SEARCHED_PER_PAGE
    )
    if tags_go_first and (span.before == ids.LAST or _is_match(tx, by_tag, span.before)):
        first = event_ids(by_tag, _within(period, span), tx)
        if len(first) > span.limit:
            return _cut(first, span.limit)
        stretch = replace(stretch, before=period.before)

    read = tx.list_summaries(match, stretch)
    if not read:
        return Page(first, None)
    last = read[-1][0]
    tagged = set(event_ids(by_tag, Span(last[:-1], stretch.before, 2 * _SEARCHED_PER_PAGE), tx))
    wanted = tags.fold(search)
    found = []
    for id, summary in read:
        if id in tagged:
            if not tags_go_first:
                found.append(id)
        elif wanted in tags.fold(summary):
            found.append(id)
    if len(read) < _SEARCHED_PER_PAGE:
        return _cut(first + found, span.limit)
    return _cut(first + found, span.limit, last + _PAST_TAGS if tags_go_first else last)
