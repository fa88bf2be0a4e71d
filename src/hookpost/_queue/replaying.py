"""Send one stored event again, as a chain of its own."""

from functools import partial
from uuid import UUID

from msgspec.structs import replace

from hookpost._queue import chains
from hookpost._stored import lookups, receipts, views
from hookpost._stored.database import Database
from hookpost._values import ids, times
from hookpost._webhooks import states
from hookpost._webhooks.formats import Formats
from hookpost.errors import ConflictError
from hookpost.storage import Lane, Lock, Transaction


def replay(
    database: Database, formats: Formats, delivery_id: str, receipt: str | None
) -> views.Loaded:
    def queue(tx: Transaction) -> str:
        original = lookups.delivery(tx, delivery_id)
        webhook = states.lock_open(tx, original.webhook_id)
        # The lock keeps `prune` and `cancel` off the event until its job exists.
        event = lookups.event(tx, original.event_id, content=False, lock=Lock.WAIT)
        now = database.now()
        if event.cancelled_at is not None:
            raise ConflictError(f"event {UUID(event.id)} was cancelled, and cannot be sent again")
        if not event.is_due(now):
            due = times.to_text(times.to_datetime(event.deliver_at or now))
            raise ConflictError(f"event {UUID(event.id)} is not due until {due}")
        format = formats.by_key.get(webhook.format_key or "", formats.default)
        id = ids.new(now)
        job = replace(
            chains.first_job(id, event, webhook.id, now),
            lane=Lane.URGENT,
            order_key=None,
            replay_of=delivery_id,
            format_name=formats.default.name,
            # A receiver may get no other id than this, and a search finds the event by it.
            idempotency_key=format.event_id(UUID(id)),
        )
        tx.save_jobs([job])
        return job.id

    def work(tx: Transaction) -> views.Loaded:
        id = receipts.once(tx, receipt, database.now(), partial(queue, tx))
        return views.load(tx, [lookups.delivery(tx, id)])[0]

    return database.write(work)
