"""The methods that publish events."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from hookpost._api.base import Methods, twin_of
from hookpost._api.relay import Relay, turn_on
from hookpost._events.drafts import Draft
from hookpost._events.storing import Published
from hookpost._stored import lookups, views
from hookpost._telemetry import otel
from hookpost._values import checks, limits
from hookpost._values.checks import Key
from hookpost._values.times import SECOND
from hookpost._worker.demands import Demand
from hookpost._worker.worker import GRACE_SECONDS
from hookpost.errors import InvalidInputError, StorageError
from hookpost.records import Event, NewEvent, WebhookDelivery
from hookpost.storage import JobState, _hosts


class PublishingMethods(Methods):
    def publish(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
        tags: str | Iterable[str] = (),
        deliver_at: datetime | None = None,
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
            tags: Such as `order:1017`, to find and erase it by. They are not sent, but the
                tenant can see them.
            deliver_at: It is not sent before this time, which is at most a year ahead.
            connection: The host's connection or session. The event then commits or rolls back
                with the host's transaction.
        """
        new = NewEvent(
            type,
            data,
            tenant=tenant,
            summary=summary,
            dedupe_key=dedupe_key,
            order_key=order_key,
            tags=tags,
            deliver_at=deliver_at,
        )
        return self._publish([new], connection)[0].event

    def publish_many(
        self, new_events: Iterable[NewEvent], *, connection: Any = None
    ) -> list[Event]:
        """Publish all of these events, in order, or none of them."""
        return [one.event for one in self._publish(_check_batch(new_events), connection)]

    def send(
        self,
        type: str,
        data: Any,
        *,
        tenant: Key | None = None,
        summary: str | None = None,
        dedupe_key: Key | None = None,
        order_key: Key | None = None,
        tags: str | Iterable[str] = (),
    ) -> list[WebhookDelivery]:
        """Publish, make this event's first attempts, and return their rows.

        It waits for about one `timeout` at most. An attempt that has not ended by then, or that
        a pause, an order or a rate limit holds back, is returned pending. Retries are left to a
        worker. A repeated `dedupe_key` makes no attempt, and so returns no rows.
        """
        new = NewEvent(
            type,
            data,
            tenant=tenant,
            summary=summary,
            dedupe_key=dedupe_key,
            order_key=order_key,
            tags=tags,
        )
        self._engine.worker.check_may_send()
        job_ids = _job_ids(self._publish([new], None))
        if job_ids:
            # The event is stored, so a close at this moment only leaves its attempts pending.
            with contextlib.suppress(StorageError):
                self._engine.worker.wait_for(Demand(jobs=job_ids), self._patience())
        return self._rows(job_ids)

    @twin_of(publish)
    async def apublish(self, type: str, data: Any, *, connection: Any = None, **more: Any) -> Event:
        """`publish` for async hosts. It also takes async connections and sessions."""
        return (await self._apublish([NewEvent(type, data, **more)], connection))[0].event

    @twin_of(publish_many)
    async def apublish_many(self, new_events: Any, *, connection: Any = None) -> list[Event]:
        return [one.event for one in await self._apublish(_check_batch(new_events), connection)]

    @twin_of(send)
    async def asend(self, type: str, data: Any, **more: Any) -> list[WebhookDelivery]:
        if "deliver_at" in more:
            raise TypeError("asend() takes no deliver_at; schedule the event with apublish()")
        worker = self._engine.worker
        worker.offer_loop()
        if self._database.borrowed:
            return await self._engine.off_loop(lambda: self.send(type, data, **more))
        worker.check_may_send()
        job_ids = _job_ids(await self._apublish([NewEvent(type, data, **more)], None))
        if job_ids:
            with contextlib.suppress(StorageError):
                await worker.await_for(Demand(jobs=job_ids), self._patience())
        return await self._engine.off_loop(lambda: self._rows(job_ids))

    def _publish(self, new_events: Sequence[NewEvent], connection: object) -> list[Published]:
        publisher = self._engine.publisher
        with otel.publishing(len(new_events)) as trace:
            drafts = publisher.prepare(new_events, self._scope.tenant, trace)
            if connection is not None:
                # A worker finds the host's commit by its poll.
                return publisher.store(drafts, _hosts.adapt(connection))
            return self._announce(publisher.store(drafts))

    async def _apublish(
        self, new_events: Sequence[NewEvent], connection: object
    ) -> list[Published]:
        publisher, tenant_of = self._engine.publisher, self._scope.tenant
        with otel.publishing(len(new_events)) as trace:
            # Encoding holds the GIL wherever it runs, so only a batch is worth leaving the loop.
            if len(new_events) == 1:
                drafts = publisher.prepare(new_events, tenant_of, trace)
            else:
                prepare = partial(publisher.prepare, new_events, tenant_of, trace)
                drafts = await self._engine.off_loop(prepare)
            if connection is not None:
                return await self._astore_for_host(drafts, connection)
            if publisher.may_share_commit(drafts):
                return self._announce(await publisher.astore_shared(drafts[0]))
            return self._announce(await self._engine.off_loop(lambda: publisher.store(drafts)))

    async def _astore_for_host(self, drafts: list[Draft], connection: object) -> list[Published]:
        """Each driver is used on the thread that it belongs to."""
        store = self._engine.publisher.store
        if _hosts.is_django(connection):
            from asgiref.sync import sync_to_async

            return await sync_to_async(lambda: store(drafts, _hosts.adapt(connection)))()
        if isinstance(connection, sqlite3.Connection):
            # A pause here, with the write lock held, would let another task block the loop on it.
            return store(drafts, _hosts.adapt(connection))
        relay = Relay(asyncio.get_running_loop())
        host = _hosts.adapt(connection, relay.wait)
        async with turn_on(_hosts.bound_connection(connection)):
            return await relay.run(lambda: store(drafts, host))

    def _announce(self, published: list[Published]) -> list[Published]:
        worker = self._engine.worker
        if worker.running:
            worker.wake([job.webhook_id for one in published for job in one.jobs])
        return published

    def _patience(self) -> float:
        return self._engine.rules.timeout / SECOND + GRACE_SECONDS

    def _rows(self, job_ids: list[str]) -> list[WebhookDelivery]:
        loaded = self._database.read(lambda tx: views.load(tx, lookups.deliveries(tx, job_ids)))
        return [self._scope.delivery_record(one) for one in loaded]


def _job_ids(published: list[Published]) -> list[str]:
    return [job.id for one in published for job in one.jobs if job.state == JobState.READY]


def _check_batch(new_events: object) -> list[NewEvent]:
    batch = checks.items(new_events, "new_events", limits.BATCH)
    for place, new in enumerate(batch):
        if not isinstance(new, NewEvent):
            raise InvalidInputError("new_events", f"must hold NewEvents; item {place} is not")
    return batch
