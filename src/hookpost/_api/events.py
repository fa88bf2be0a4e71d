"""The methods that find, explain, cancel and erase events."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from uuid import UUID

from hookpost._api.base import (
    Methods,
    listing_limit,
    listing_twin,
    page_limit,
    period,
    search_text,
    twin,
)
from hookpost._events import erasing, tags
from hookpost._history import events as listings
from hookpost._history import outcomes, pages
from hookpost._stored import lookups, views
from hookpost._values import ids
from hookpost._values.checks import UNSET, Key, Unset
from hookpost._values.ids import Id
from hookpost._webhooks import patterns
from hookpost.errors import InvalidInputError
from hookpost.records import Event, EventType, Outcome, Page
from hookpost.storage import EventMatch, EventRow, Span, Transaction


class EventMethods(Methods):
    def event_types(self) -> list[EventType]:
        """The catalogue, with schemas and examples as JSON values."""
        return list(self._engine.catalogue.types)

    def get_event(self, id: Id) -> Event:
        """Return an event, or raise `NotFoundError`."""
        found = self._scope.id("event", id, "id")
        return views.event(self._database.read(partial(self._shown_event, found)))

    def events(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        type: str | None = None,
        tag: str | None = None,
        search: str | UUID | None = None,
        created_at_gte: datetime | None = None,
        created_at_lt: datetime | None = None,
        limit: int | None = None,
        before: Id | None = None,
    ) -> Iterator[Event]:
        """List events, newest first. `before` is the id of the last one seen.

        `search` finds an event's or a delivery's id, a tag, or text in the summary, in any letter
        case. Among more than 2,000 events, those with the tag come before those with the text.
        """
        match, time = self._match(tenant, type, tag), period(created_at_gte, created_at_lt)
        page = partial(self._event_page, match, _search(search), time)
        return pages.to_the_end(page, _span(before, listing_limit(limit)))

    def event_page(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        type: str | None = None,
        tag: str | None = None,
        search: str | UUID | None = None,
        created_at_gte: datetime | None = None,
        created_at_lt: datetime | None = None,
        limit: int = 25,
        before: Id | None = None,
    ) -> Page[Event]:
        """One page of `events`, for a bounded amount of work."""
        match, time = self._match(tenant, type, tag), period(created_at_gte, created_at_lt)
        page = self._event_page(match, _search(search), time, _span(before, page_limit(limit)))
        return Page(page.data, page.next and listings.shown_cursor(page.next))

    def outcomes(self, event_id: Id, *, webhook_id: Id | None = None) -> list[Outcome]:
        """What became of an event at each webhook of its tenant, newest webhook first.

        With `webhook_id`, the list holds that webhook's outcome alone, if it has one.
        """
        found = self._scope.id("event", event_id, "event_id")
        only = None if webhook_id is None else self._scope.id("webhook", webhook_id, "webhook_id")
        now = self._database.now()
        return self._database.read(
            lambda tx: outcomes.of(tx, self._shown_event(found, tx), only, now)
        )

    def cancel(self, event_id: Id) -> Event:
        """End an event's queued work and retries for good, and return the event.

        An attempt that is in flight may still arrive.
        """
        found = self._scope.id("event", event_id, "event_id")
        row = erasing.cancel(self._database, self._engine.rules, found)
        self._engine.worker.wake_callbacks()
        return views.event(self._database.read(lambda tx: self._scope.shown_event(tx, row)))

    def erase(
        self,
        *,
        tag: str | None = None,
        tenant: Key | Unset | None = UNSET,
        event_id: Id | None = None,
    ) -> int:
        """Cancel the events with this tag, or this one event, then delete them with their rows.

        A tag is matched exactly, and on a `Dispatcher` it needs its `tenant`. Returns the count.
        """
        if (tag is None) == (event_id is None):
            raise InvalidInputError("tag", "or event_id must be given, but not both")
        match = self._match(tenant, None, tag)
        if event_id is not None:
            count = self._erase_one(event_id, match.tenant)
        elif match.tenant is None:
            raise InvalidInputError("tenant", "must be given with a tag, which tenants may share")
        else:
            count = erasing.erase_matching(self._database, match)
        # The files may still hold an event that was pruned before it could be erased.
        self._database.storage.scrub(thorough=False)
        return count

    aget_event = twin(get_event)
    aevents = listing_twin(events)
    aevent_page = twin(event_page)
    aoutcomes = twin(outcomes)
    acancel = twin(cancel)
    aerase = twin(erase)

    def _match(self, tenant: object, type: str | None, tag: str | None) -> EventMatch:
        checked_tag = None if tag is None else tags.check_tag(tag)
        return EventMatch(
            tenant=self._scope.filter(tenant),
            type=None if type is None else patterns.check_type(type).lower(),
            tag=checked_tag,
            folded_tag=checked_tag and tags.key_of(checked_tag),
            due_by=self._scope.due_by(),
        )

    def _shown_event(self, id: str, tx: Transaction) -> EventRow:
        return self._scope.shown_event(tx, lookups.event(tx, id, content=True))

    def _event_page(
        self, match: EventMatch, search: str | None, time: Span, span: Span
    ) -> Page[Event]:
        def read(tx: Transaction) -> Page[Event]:
            page = listings.page(tx, match, search, time, span)
            rows = [self._scope.shown_event(tx, row) for row in page.data]
            return Page([views.event(row) for row in rows], page.next)

        return self._database.read(read)

    def _erase_one(self, event_id: Id, tenant: str | None) -> int:
        """An erasure may be asked for twice, so what is not there counts as none."""
        found = ids.parse(event_id, "event_id")
        rows = self._database.read(lambda tx: tx.events([found], content=False))
        if any(tenant in (None, row.tenant) and self._scope.is_due(row) for row in rows):
            return erasing.erase(self._database, [found])
        return 0


def _search(search: object) -> str | None:
    return search_text(str(search) if isinstance(search, UUID) else search)


def _span(before: Id | None, limit: int) -> Span:
    return Span(ids.FIRST, ids.LAST if before is None else listings.parse_cursor(before), limit)
