"""What a dispatcher and its tenant views share."""

from collections.abc import Callable
from typing import TypeVar

import attrs

from hookpost._events.catalogue import Catalogue
from hookpost._events.publishing import Publisher
from hookpost._queue import ending
from hookpost._queue.rules import Rules
from hookpost._stored.database import Database
from hookpost._values.process import PerProcess
from hookpost._values.threads import in_new_thread
from hookpost._webhooks.formats import Formats
from hookpost._webhooks.managing import Manager
from hookpost._worker.worker import Worker

T = TypeVar("T")


@attrs.frozen(kw_only=True, repr=False, eq=False)
class Engine:
    database: Database
    rules: Rules
    formats: Formats
    catalogue: Catalogue
    manager: Manager
    publisher: Publisher
    workers: PerProcess[Worker]

    @property
    def worker(self) -> Worker:
        return self.workers.get()

    def end_work(self, webhook_id: str) -> None:
        """End the work of a webhook, if it is closed."""
        ending.end_all(self.database, self.rules, webhook_id)
        self.worker.wake_callbacks()

    async def off_loop(self, work: Callable[[], T]) -> T:
        """Await blocking work. In a pool, calls that wait for a lock could starve its holder."""
        if self.database.borrowed is not None:
            return await self.database.borrowed.arun(work)
        return await in_new_thread("hookpost-call", work)
