"""Store events, and queue one job for each webhook that they match."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import groupby
from typing import NamedTuple

from hookpost._events.drafts import draft
from hookpost._queue import lookups, views
from hookpost._queue.context import Context
from hookpost._queue.grouping import Grouper
from hookpost._rules import chains
from hookpost._telemetry import otel
from hookpost._values import checks, ids, limits, payload
from hookpost._values.process import PerProcess
from hookpost._values.times import to_micros
from hookpost._webhooks import patterns
from hookpost.errors import ConflictError, InvalidInputError, StorageError
from hookpost.records import Event, NewEvent, WebhookDelivery
from hookpost.storage import HostConnection, Transaction
from hookpost.storage._rows import EventRow, JobRow


class Published(NamedTuple):
    event: Event
    row: EventRow
    jobs: list[JobRow]


def may_share_commit(new_events: Sequence[NewEvent]) -> bool:
    """A key can conflict or wait for a host's transaction, and a batch can be long."""
    return len(new_events) == 1 and new_events[0].dedupe_key is None


class Publisher:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._groups = PerProcess(
            lambda: Grouper[Published](lambda drafts: context.write(partial(_store, drafts)))
        )

    def publish(
        self, new_events: Sequence[NewEvent], host: HostConnection | None
    ) -> list[Published]:
        with otel.publishing(len(new_events)) as trace:
            drafts = self._drafts(new_events, trace)
            if host is None and may_share_commit(new_events):
                return [self._groups.get().run(drafts[0])]
            return self._context.write(partial(_store, drafts), host)

    async def apublish_shared(self, new_event: NewEvent, threads: Executor) -> Published:
        """Encoding holds the GIL wherever it runs, so only the commit leaves the loop."""
        with otel.publishing(1) as trace:
            return await self._groups.get().arun(self._drafts([new_event], trace)[0], threads)

    def ping(self, webhook_id: str, message: str) -> WebhookDelivery:
        data = {"message": checks.string(message, "message", limits.DESCRIPTION)}

        def work(trace: str | None, tx: Transaction) -> WebhookDelivery:
            tenant = lookups.open_webhook(tx, webhook_id).tenant or None
            [ping] = self._drafts([NewEvent("test.ping", data, tenant=tenant)], trace)
            row = ping.row._replace(is_ping=1)
            now = ids.time_of(row.id)
            job = chains.first_job(ids.new(now), row, webhook_id, now)
            tx.add_events([row])
            tx.save_jobs([job])
            return views.delivery(job, row)

        with otel.publishing(1) as trace:
            return self._context.write(partial(work, trace))

    def _drafts(self, new_events: Sequence[NewEvent], trace: str | None) -> list[Published]:
        format, limit = self._context.format, self._context.max_payload_bytes
        now = self._context.now()
        drafts: list[Published] = []
        room = limits.BATCH_BYTES
        for id, new in zip(ids.many(now, len(new_events)), new_events, strict=True):
            try:
                drafts.append(Published(*draft(id, new, format, limit, trace), []))
            except InvalidInputError as error:
                if len(new_events) > 1:
                    error.args = (*error.args, f"(in item {len(drafts)} of the batch)")
                raise
            if (room := room - drafts[-1].row.size) < 0:
                raise payload.too_large("new_events", limits.BATCH_BYTES)
        return drafts


def _store(drafts: Sequence[Published], tx: Transaction) -> list[Published]:
    tx.add_events([one.row for one in drafts])
    published, fresh = _resolve_keys(drafts, tx)
    subscribers = {
        (tenant, type): sorted(tx.subscribers(tenant, patterns.selecting(type)))
        for tenant, type in {(one.row.tenant, one.row.type) for one in fresh}
    }
    # Events that were drafted together share a time, which their first attempts take too.
    for created_at, some in groupby(fresh, lambda one: one.event.created_at):
        targets = [(one, id) for one in some for id in subscribers[one.row.tenant, one.row.type]]
        now = to_micros(created_at, "clock")
        for id, (one, webhook_id) in zip(ids.many(now, len(targets)), targets, strict=True):
            one.jobs.append(chains.first_job(id, one.row, webhook_id, now))
    tx.save_jobs([job for one in fresh for job in one.jobs])
    return published


def _resolve_keys(
    drafts: Sequence[Published], tx: Transaction
) -> tuple[list[Published], list[Published]]:
    """What each draft has become, and those of them that are new.

    Only a key needs a read-back: to learn who won it, or the event's place in line.
    """
    keys = {(row.tenant, row.dedupe_key) for _, row, _ in drafts if row.dedupe_key}
    first = {(row.tenant, row.dedupe_key): row for row in tx.events_by_key(keys)}
    if len(first) < len(keys):
        raise StorageError("the event with this dedupe_key was pruned just now; publish again")
    ordered = [row.id for _, row, _ in drafts if row.order_key]
    places = {row.id: row.seq for row in tx.events(ordered, content=False)}
    published, fresh = [], []
    for event, row, _ in drafts:
        if row.dedupe_key and (winner := first[row.tenant, row.dedupe_key]).id != row.id:
            published.append(_repeat(event, winner))
        else:
            placed = row._replace(seq=places[row.id]) if row.order_key else row
            fresh.append(Published(event, placed, []))
            published.append(fresh[-1])
    return published, fresh


def _repeat(event: Event, first_row: EventRow) -> Published:
    first = views.event(first_row)
    same_type = first.type.lower() == event.type.lower()
    if not (same_type and payload.same_data(first.data_json, event.data_json)):
        raise ConflictError(
            f"this dedupe_key belongs to event {first.id}, which has another type or data; "
            "give each event its own key"
        )
    return Published(first, first_row, [])
