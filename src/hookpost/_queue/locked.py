"""One transaction over some webhooks' work, under their locks."""

from collections.abc import Callable, Collection
from typing import NamedTuple
from uuid import UUID

from hookpost._queue.calls import Calls
from hookpost._queue.rules import Rules
from hookpost._values import ids
from hookpost._webhooks import states
from hookpost._webhooks.subscribing import subscribe
from hookpost.storage import DELETED, JobRow, JobState, Lock, Transaction, WebhookRow


class Problem(NamedTuple):
    """Something of the sender's that keeps work from moving as it should."""

    subject: str
    text: str
    error: Exception | None = None
    """Its traceback is logged."""
    event_id: str | None = None
    """If it concerns only some events, one of them."""


def subject_of(webhook_id: str) -> str:
    """A webhook's problem is reported and cleared under this name."""
    return f"webhook {UUID(webhook_id)}"


class Locked:
    """The steps of the transaction leave their changes here, and `save` stores them."""

    def __init__(
        self,
        tx: Transaction,
        rules: Rules,
        webhook_ids: Collection[str],
        lock: Lock,
        clock: Callable[[], int],
    ) -> None:
        self.tx = tx
        self.rules = rules
        self._as_stored = {row.id: row for row in tx.webhooks(webhook_ids, lock)}
        self.webhooks = dict(self._as_stored)
        self.now = clock()
        self.calls = Calls(rules.callbacks, self.now)
        self.with_ready_work: set[str] = set()
        self.problems: list[Problem] = []

    def missed(self, job: JobRow) -> None:
        """Note that this job's event will not arrive unless it is recovered."""
        webhook = self.webhooks[job.webhook_id]
        time = ids.time_of(job.event_id)
        if job.state in (JobState.SCHEDULED, JobState.TENTATIVE):
            # `recover` finds a scheduled event by its time, however long ago it was published.
            time = max(time, job.due_at)
        if webhook.state != DELETED:
            self.webhooks[webhook.id] = states.having_missed(webhook, time)

    def newly_disabled(self) -> list[WebhookRow]:
        return [row for id, row in self.webhooks.items() if row.state != self._as_stored[id].state]

    def save(self) -> None:
        stored = self._as_stored
        self.tx.save_webhooks([row for id, row in self.webhooks.items() if row is not stored[id]])
        for webhook in self.newly_disabled():
            subscribe(self.tx, webhook)
            self.calls.disabled(webhook)
        self.calls.store(self.tx)
