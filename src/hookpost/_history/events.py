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
# A search's cursor ends with the part that it is in, since the event that it names may be gone by
# the next page, and the history may have grown or shrunk.
_PARTS = _TAGGED, _TEXT, _BOTH = "-tag", "-text", "-both"


def parse_cursor(value: object) -> str:
    """Read an event's id, or a page's `next`."""
    if not isinstance(value, str):
        return ids.parse(value, "before")
    id, part = _split(value.strip())
    return ids.parse(id, "before") + part


def shown_cursor(cursor: str) -> str:
    id, part = _split(cursor)
    return str(UUID(id)) + part


def _split(cursor: str) -> tuple[str, str]:
    part = next(filter(cursor.endswith, _PARTS), "")
    return cursor.removesuffix(part), part


def page(
    tx: Transaction, match: EventMatch, search: str | None, period: Span, span: Span
) -> Page[EventRow]:
    """`period` is the span of time that was asked for, and `span` the page's place in it."""
    if search is None:
        found = _cut(event_ids(match, _within(period, span), tx), span.limit)
    elif (id := _named_event(tx, match, search, period)) is not None:
        found = Page([id] if id < _within(period, span).before else [], None)
    else:
        found = _search(tx, match, search, period, span)
    rows = {row.id: row for row in tx.events(found.data, content=True)}
    return Page([rows[id] for id in found.data if id in rows], found.next)


def _within(period: Span, span: Span) -> Span:
    """It has room for one more than fits, which tells whether another page follows."""
    return Span(period.after, min(period.before, _split(span.before)[0]), span.limit + 1)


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
    part = _part(tx, match, by_tag, period, span.before)
    found: list[str] = []
    if part == _TAGGED:
        found = [id + _TAGGED for id in event_ids(by_tag, _within(period, span), tx)]
        part, stretch = _TEXT, replace(stretch, before=period.before)

    read = tx.list_summaries(match, stretch) if len(found) <= span.limit else []
    tagged = _tagged(tx, match, by_tag, [id for id, _ in read])
    wanted = tags.fold(search)
    for id, summary in read:
        if id in tagged:
            if part == _BOTH:
                found.append(id + part)
        elif wanted in tags.fold(summary):
            found.append(id + part)
    cut = _cut(found, span.limit, read[-1][0] + part if len(read) == _SEARCHED_PER_PAGE else None)
    return Page([_split(cursor)[0] for cursor in cut.data], cut.next)


def _part(tx: Transaction, match: EventMatch, by_tag: EventMatch, period: Span, cursor: str) -> str:
    """The part of the search that a page starts in."""
    if match.tag is not None:
        return _BOTH
    before, part = _split(cursor)
    if part:
        return part
    if not event_ids(by_tag, replace(period, limit=1), tx):
        return _BOTH
    if len(event_ids(match, replace(period, limit=_SEARCHED_PER_PAGE), tx)) < _SEARCHED_PER_PAGE:
        return _BOTH
    return _TAGGED if before == ids.LAST or _is_match(tx, by_tag, before) else _TEXT


def _tagged(tx: Transaction, match: EventMatch, by_tag: EventMatch, read: list[str]) -> set[str]:
    """Those of a stretch of events, newest first, that have the tag that is searched for."""
    if not read:
        return set()
    if match.tag is None:
        stretch = Span(read[-1][:-1], read[0] + ids.LAST, 2 * _SEARCHED_PER_PAGE)
        return set(event_ids(by_tag, stretch, tx))
    # Between these events lie any number of others that have the one tag but not the other.
    rows = [tag for event in tx.events(read, content=False) for tag in tags.rows_of(event)]
    return {row.event_id for row in rows if row.folded == by_tag.folded_tag}
