"""The methods that read the log and send again."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from hookpost._api.base import listing_limit, listing_twin, period, twin
from hookpost._api.events import EventMethods
from hookpost._history import deliveries as listings
from hookpost._history import pages
from hookpost._queue import replaying
from hookpost._queue.recovering import Recovery
from hookpost._stored import lookups, receipts, views
from hookpost._values import checks, ids, limits, times
from hookpost._values.checks import UNSET, Key
from hookpost._values.ids import Id
from hookpost.errors import InvalidInputError
from hookpost.records import Activity, DeliveryStatus, Page, WebhookDelivery
from hookpost.storage import EventMatch, Match, Span, Transaction


class DeliveryMethods(EventMethods):
    def get_delivery(self, id: Id) -> WebhookDelivery:
        """Return one attempt's row, or raise `NotFoundError`."""
        found = self._scope.id("delivery", id, "id")

        def read(tx: Transaction) -> list[views.Loaded]:
            return self._scope.shown_deliveries(tx, views.load(tx, lookups.deliveries(tx, [found])))

        for loaded in self._database.read(read):
            return self._scope.delivery_record(loaded)
        raise lookups.missing("delivery", found)

    def deliveries(
        self,
        webhook_id: Id | None = None,
        *,
        status: DeliveryStatus | str | None = None,
        attempt_gte: int | None = None,
        attempt_lt: int | None = None,
        created_at_gte: datetime | None = None,
        created_at_lt: datetime | None = None,
        event_id: Id | None = None,
        type: str | None = None,
        tag: str | None = None,
        limit: int | None = None,
        before: Id | None = None,
        after: Id | None = None,
    ) -> Iterator[WebhookDelivery]:
        """List attempts, newest first. `before` is the id of the last one seen.

        With `after`, it lists those that are newer than that id, oldest first.
        """
        scope = self._scope
        match = Match(
            events=self._match(UNSET, type, tag),
            webhook_id=None
            if webhook_id is None
            else scope.id("webhook", webhook_id, "webhook_id"),
            event_id=None if event_id is None else scope.id("event", event_id, "event_id"),
            attempt_gte=None
            if attempt_gte is None
            else checks.whole(attempt_gte, "attempt_gte", 0),
            attempt_lt=None if attempt_lt is None else checks.whole(attempt_lt, "attempt_lt", 0),
        )
        time = period(created_at_gte, created_at_lt)
        span = Span(
            after=time.after if after is None else max(time.after, ids.parse(after, "after")),
            before=time.before if before is None else min(time.before, ids.parse(before, "before")),
            limit=listing_limit(limit),
            oldest_first=after is not None,
        )
        wanted = None if status is None else checks.choice(status, "status", DeliveryStatus)
        return pages.to_the_end(partial(self._delivery_page, match, wanted), span)

    def recent_statuses(self, webhook_id: Id, *, limit: int = 30) -> list[DeliveryStatus]:
        """How a webhook's last finished attempts went, newest first. It reads no payload."""
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        match = Match(EventMatch(due_by=self._scope.due_by()), webhook_id=found)
        span = Span(ids.FIRST, ids.LAST, checks.whole(limit, "limit", 0, limits.PAGE))
        rows = self._database.read(lambda tx: tx.list_log(match, None, span))
        return [DeliveryStatus(row.status) for row in rows]

    def activity(self, webhook_id: Id, *, since: datetime) -> list[Activity]:
        """How many attempts ended at a webhook in each hour that had any, oldest first."""
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        first_hour = times.to_micros(since, "since") // times.HOUR * times.HOUR
        rows = self._database.read(lambda tx: tx.activity(found, first_hour))
        return [Activity(times.to_datetime(row.hour), row.successes, row.failures) for row in rows]

    def replay(self, delivery_id: Id, *, request_key: Key | None = None) -> WebhookDelivery:
        """Send a row's event again, ahead of the backlog and under a new idempotency key.

        Returns the new pending delivery. It is a `ConflictError` if the webhook takes no work,
        or the event is cancelled or not yet due.
        """
        found = self._scope.id("delivery", delivery_id, "delivery_id")
        receipt = receipts.id_for(request_key, "replay", found)
        loaded = replaying.replay(self._database, self._engine.formats, found, receipt)
        self._engine.worker.wake([loaded.row.webhook_id])
        if loaded.event is not None and loaded.event.cancelled_at is not None:
            # A repeated key returns the first call's row, whose body may be withheld by now.
            return self.get_delivery(loaded.row.id)
        return self._scope.delivery_record(loaded)

    def ping(
        self,
        webhook_id: Id,
        message: str = "This is a test.",
        *,
        type: str | None = None,
        request_key: Key | None = None,
    ) -> WebhookDelivery:
        """Queue a `test.ping` event for this one webhook, to be tried once.

        With `type`, it is that type's example instead, marked `X-Test-Event: true`.
        """
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        receipt = receipts.id_for(request_key, "ping", found)
        loaded = self._engine.publisher.ping(found, message, type, receipt)
        self._engine.worker.wake([found])
        return self._scope.delivery_record(loaded)

    def recover(
        self,
        webhook_id: Id,
        *,
        since: datetime,
        until: datetime | None = None,
        request_key: Key | None = None,
    ) -> int:
        """After an outage, make due each matching event of this span that has no success here.

        That includes events published while the webhook was disabled. It leaves out pings, events
        that are cancelled, not yet due or older than the webhook, and work that is already due.
        Returns the number of events.
        """
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        start = times.to_micros(since, "since")
        end = None if until is None else times.to_micros(until, "until")
        if end is not None and end < start:
            raise InvalidInputError("until", "is before since; swap them")
        receipt = receipts.id_for(request_key, "recover", found)
        count = Recovery(self._database, self._engine.formats, found, receipt).run(start, end)
        self._engine.worker.wake([found])
        return count

    def recover_event(
        self, webhook_id: Id, event_id: Id, *, request_key: Key | None = None
    ) -> bool:
        """`recover` for one event, which needs no row here. Returns whether it made it due."""
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        event = self._scope.id("event", event_id, "event_id")
        receipt = receipts.id_for(request_key, "recover_event", found + event)
        count = Recovery(self._database, self._engine.formats, found, receipt).run_one(event)
        self._engine.worker.wake([found])
        return count > 0

    aget_delivery = twin(get_delivery)
    adeliveries = listing_twin(deliveries)
    arecent_statuses = twin(recent_statuses)
    aactivity = twin(activity)
    areplay = twin(replay)
    aping = twin(ping)
    arecover = twin(recover)
    arecover_event = twin(recover_event)

    def _delivery_page(
        self, match: Match, status: DeliveryStatus | None, span: Span
    ) -> Page[WebhookDelivery]:
        def read(tx: Transaction) -> Page[views.Loaded]:
            page = listings.page(tx, match, status, span, is_snapshot=not self._database.borrowed)
            return Page(self._scope.shown_deliveries(tx, page.data), page.next)

        page = self._database.read(read)
        return Page([self._scope.delivery_record(one) for one in page.data], page.next)
