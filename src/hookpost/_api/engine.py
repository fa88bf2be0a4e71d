"""What a dispatcher and its tenant views share, and how async callers reach it."""

import asyncio
import contextvars
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from hookpost._api.relay import Relay
from hookpost._queue import cancelling, history
from hookpost._queue.context import Context
from hookpost._queue.publishing import Published, Publisher, may_share_commit
from hookpost._values.process import PerProcess
from hookpost._values.threads import in_new_thread
from hookpost._worker.worker import Worker
from hookpost.records import NewEvent, WebhookDelivery
from hookpost.storage import HostConnection, _hosts

T = TypeVar("T")


class Engine:
    def __init__(self, context: Context, make_worker: Callable[[], Worker]) -> None:
        self.context = context
        self.publisher = Publisher(context)
        self.workers = PerProcess(make_worker)
        # The host's default executor is small, and is the host's. This one has room for the
        # callers that wait for a dedupe_key, and starts a thread only when none is free.
        self.threads = PerProcess(lambda: ThreadPoolExecutor(512, "hookpost-publish"))

    @property
    def worker(self) -> Worker:
        return self.workers.get()

    def publish(self, new_events: Sequence[NewEvent], connection: object) -> list[Published]:
        return self._publish(new_events, None if connection is None else _hosts.adapt(connection))

    async def apublish(self, new_events: Sequence[NewEvent], connection: object) -> list[Published]:
        loop = asyncio.get_running_loop()
        if connection is None and may_share_commit(new_events):
            self.context.check_open()
            one = await self.publisher.apublish_shared(new_events[0], self.threads.get())
            return self._announce([one])
        if connection is None:
            run = contextvars.copy_context().run
            return await loop.run_in_executor(
                self.threads.get(), run, self._publish, new_events, None
            )
        if _hosts.is_django(connection):
            from asgiref.sync import sync_to_async

            return await sync_to_async(self.publish)(new_events, connection)
        if isinstance(connection, sqlite3.Connection):
            # It refuses other threads. A pause here, with the write lock held, would also let
            # another task block the loop on that lock.
            return self.publish(new_events, connection)
        relay = Relay(loop)
        host = _hosts.adapt(connection, relay.wait)
        return await relay.run(lambda: self._publish(new_events, host))

    def send(self, new_event: NewEvent) -> list[WebhookDelivery]:
        [published] = self._publish([new_event], None)
        job_ids = [job.id for job in published.jobs]
        self.worker.attempt(job_ids)
        return history.deliveries_by_id(self.context, job_ids)

    def end_work(self, webhook_id: str) -> None:
        for rows in cancelling.cancel_all(self.context, webhook_id):
            self.worker.on_delivery.call_with(rows)

    async def off_loop(self, work: Callable[[], T]) -> T:
        """Await a call that waits for the worker."""
        self.worker.run_callbacks_on(asyncio.get_running_loop())
        return await in_new_thread("hookpost-wait", work)

    def _publish(
        self, new_events: Sequence[NewEvent], host: HostConnection | None
    ) -> list[Published]:
        published = self.publisher.publish(new_events, host)
        # A worker finds the host's commit by its poll.
        return published if host else self._announce(published)

    def _announce(self, published: list[Published]) -> list[Published]:
        self.worker.wake([job.webhook_id for one in published for job in one.jobs])
        return published
