"""The methods that publish events and read them back."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from hookpost._api.base import Methods, page
from hookpost._queue import history, lookups, views
from hookpost._values import checks, limits
from hookpost._values.checks import UNSET, Key, Unset
from hookpost._values.ids import Id
from hookpost._webhooks import patterns
from hookpost.errors import InvalidInputError
from hookpost.records import Event, NewEvent, WebhookDelivery


class EventMethods(Methods):
    def publish(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
        connection: Any = None,
    ) -> Event:
        """Store an event, and queue one delivery for each matching webhook of its tenant.

        It never waits for a receiver. When it returns, the event survives a power cut.

        Args:
            type: Such as `order.paid`.
            data: Any JSON value. Dates, UUIDs, decimals, enums, dataclasses, attrs and pydantic
                objects encode too.
            tenant: Whose webhooks get it.
            summary: One line for people. E-mail addresses in it are redacted.
            dedupe_key: A second publish with this key and tenant returns the first event and
                queues nothing. With another type or data it is a `ConflictError`.
            order_key: Events that share it reach each webhook one at a time, in order.
            connection: The host's connection or session. The event then commits or rolls back
                with the host's transaction.
        """
        new = self._new(type, data, tenant, summary, dedupe_key, order_key)
        return self._engine.publish([new], connection)[0].event

    async def apublish(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
        connection: Any = None,
    ) -> Event:
        """`publish` for async hosts. It also takes async connections and sessions."""
        new = self._new(type, data, tenant, summary, dedupe_key, order_key)
        return (await self._engine.apublish([new], connection))[0].event

    def publish_many(
        self, new_events: Iterable[NewEvent], *, connection: Any = None
    ) -> list[Event]:
        """Publish all of these events, in order, or none of them."""
        return [one.event for one in self._engine.publish(self._batch(new_events), connection)]

    async def apublish_many(
        self, new_events: Iterable[NewEvent], *, connection: Any = None
    ) -> list[Event]:
        """`publish_many` for async hosts."""
        published = await self._engine.apublish(self._batch(new_events), connection)
        return [one.event for one in published]

    def send(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
    ) -> list[WebhookDelivery]:
        """Publish, make this event's first attempts, and return their rows.

        One that a pause, an order or a rate limit holds back is returned pending. Retries are
        left to a worker. A repeated `dedupe_key` makes no attempt, and so returns no rows.
        """
        return self._engine.send(self._new(type, data, tenant, summary, dedupe_key, order_key))

    async def asend(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
    ) -> list[WebhookDelivery]:
        """`send` for async hosts."""
        new = self._new(type, data, tenant, summary, dedupe_key, order_key)
        return await self._engine.off_loop(lambda: self._engine.send(new))

    def get_event(self, id: Id) -> Event:
        """Return an event, or raise `NotFoundError`."""
        found = self._scope.id("event", id, "id")
        return views.event(self._context.read(lambda tx: lookups.event(tx, found, content=True)))

    def events(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        type: str | None = None,
        limit: int | None = None,
        before: Id | None = None,
    ) -> Iterator[Event]:
        """List events, newest first. `before` is the id of the last one seen."""
        folded = None if type is None else patterns.check_type(type).lower()
        return history.events(
            self._context, self._scope.filter(tenant), folded, page(limit, before)
        )

    def _new(
        self,
        type: str,
        data: Any,
        tenant: Key | None,
        summary: str | None,
        dedupe_key: Key | None,
        order_key: Key | None,
    ) -> NewEvent:
        return NewEvent(
            type,
            data,
            tenant=self._scope.tenant(tenant) or None,
            summary=summary,
            dedupe_key=dedupe_key,
            order_key=order_key,
        )

    def _batch(self, new_events: object) -> list[NewEvent]:
        batch = checks.items(new_events, "new_events", limits.BATCH)
        for place, new in enumerate(batch):
            if not isinstance(new, NewEvent):
                raise InvalidInputError("new_events", f"must hold NewEvents; item {place} is not")
            if (tenant := self._scope.tenant(new.tenant) or None) != new.tenant:
                batch[place] = attrs.evolve(new, tenant=tenant)
        return batch
