"""The methods that read the log and send again."""

from collections.abc import Iterator
from datetime import datetime

from hookpost._api.base import Methods, page
from hookpost._queue import history, lookups, resending
from hookpost._values import checks, ids, times
from hookpost._values.checks import UNSET
from hookpost._values.ids import Id
from hookpost.errors import InvalidInputError
from hookpost.records import DeliveryStatus, WebhookDelivery
from hookpost.storage._rows import Match


class DeliveryMethods(Methods):
    def get_delivery(self, id: Id) -> WebhookDelivery:
        """Return one attempt's row, or raise `NotFoundError`."""
        found = self._scope.id("delivery", id, "id")
        for delivery in history.deliveries_by_id(self._context, [found]):
            return delivery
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
        limit: int | None = None,
        before: Id | None = None,
    ) -> Iterator[WebhookDelivery]:
        """List attempts, newest first. `before` is the id of the last one seen."""
        match = Match(
            self._scope.filter(UNSET),
            None if webhook_id is None else self._scope.id("webhook", webhook_id, "webhook_id"),
            None if event_id is None else self._scope.id("event", event_id, "event_id"),
            None if attempt_gte is None else checks.whole(attempt_gte, "attempt_gte", 0),
            None if attempt_lt is None else checks.whole(attempt_lt, "attempt_lt", 0),
        )
        span = page(limit, before)
        if created_at_gte is not None:
            span = span._replace(after=ids.at(times.to_micros(created_at_gte, "created_at_gte")))
        if created_at_lt is not None:
            end = ids.at(times.to_micros(created_at_lt, "created_at_lt"))
            span = span._replace(before=min(span.before, end))
        wanted = None if status is None else checks.choice(status, "status", DeliveryStatus)
        return history.deliveries(self._context, match, wanted, span)

    def recent_statuses(self, webhook_id: Id, *, limit: int = 30) -> list[DeliveryStatus]:
        """How a webhook's last finished attempts went, newest first. It reads no payload."""
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        return history.recent_statuses(self._context, found, checks.whole(limit, "limit", 0, 1000))

    def replay(self, delivery_id: Id) -> WebhookDelivery:
        """Send a row's event again, ahead of the backlog and under a new idempotency key.

        Returns the new pending delivery. At a disabled webhook it is a `ConflictError`.
        """
        found = self._scope.id("delivery", delivery_id, "delivery_id")
        delivery = resending.replay(self._context, found)
        self._engine.worker.wake([delivery.webhook_id.hex])
        return delivery

    def ping(self, webhook_id: Id, message: str = "This is a test.") -> WebhookDelivery:
        """Queue a `test.ping` event for this one webhook, to be tried once."""
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        delivery = self._engine.publisher.ping(found, message)
        self._engine.worker.wake([found])
        return delivery

    def recover(self, webhook_id: Id, *, since: datetime, until: datetime | None = None) -> int:
        """After an outage, make due each matching event of this span that has no success here.

        That includes events published while the webhook was disabled. It leaves out pings, events
        older than the webhook, and work that is already due. Returns the number of events.
        """
        found = self._scope.id("webhook", webhook_id, "webhook_id")
        start = times.to_micros(since, "since")
        end = None if until is None else times.to_micros(until, "until")
        if end is not None and end < start:
            raise InvalidInputError("until", "is before since; swap them")
        count = resending.recover(self._context, found, start, end)
        self._engine.worker.wake([found])
        return count
