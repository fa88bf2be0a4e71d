"""Store events, and queue one job for each webhook that they match."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from hookpost._base import checks, ids, limits
from hookpost._base.process import PerProcess
from hookpost._base.rows import EventRow, JobRow
from hookpost._queue import lookups, views
from hookpost._queue.context import Context
from hookpost._queue.grouping import Grouper
from hookpost._rules import chains, patterns, payload
from hookpost._rules.drafts import draft
from hookpost._telemetry import otel
from hookpost.errors import ConflictError, InvalidInputError, StorageError
from hookpost.records import Event, NewEvent, WebhookDelivery
from hookpost.storage import HostConnection, Transaction


class Published(NamedTuple):
    event: Event
    row: EventRow
    jobs: Sequence[JobRow] = ()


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
            # An event with a key can conflict or wait for a host, so it shares no commit.
            if host is None and len(drafts) == 1 and drafts[0].row.dedupe_key is None:
                return [self._groups.get().run(drafts[0])]
            return self._context.write(partial(_store, drafts), host)

    def ping(self, webhook_id: str, message: str) -> WebhookDelivery:
        data = {"message": checks.string(message, "message", limits.DESCRIPTION)}

        def work(trace: str | None, tx: Transaction) -> WebhookDelivery:
            tenant = lookups.open_webhook(tx, webhook_id).tenant or None
            [ping] = self._drafts([NewEvent("test.ping", data, tenant=tenant)], trace)
            row = ping.row._replace(is_ping=1)
            [job] = _first_jobs(row, [webhook_id])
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
                drafts.append(Published(*draft(id, new, format, limit, trace)))
            except InvalidInputError as error:
                if len(new_events) > 1:
                    error.args = (*error.args, f"(in item {len(drafts)} of the batch)")
                raise
            if (room := room - drafts[-1].row.size) < 0:
                raise payload.too_large("new_events", limits.BATCH_BYTES)
        return drafts


def _first_jobs(row: EventRow, webhook_ids: Sequence[str]) -> list[JobRow]:
    now = ids.time_of(row.id)
    return [
        chains.first_job(id, row, webhook_id, now)
        for id, webhook_id in zip(ids.many(now, len(webhook_ids)), webhook_ids, strict=True)
    ]


def _store(drafts: Sequence[Published], tx: Transaction) -> list[Published]:
    rows = [one.row for one in drafts]
    tx.add_events(rows)
    # Only a key needs a read-back: to learn who won it, or the event's place in line.
    keys = {(row.tenant, row.dedupe_key) for row in rows if row.dedupe_key}
    first = {(row.tenant, row.dedupe_key): row for row in tx.events_by_key(keys)}
    ordered = [row.id for row in rows if row.order_key]
    places = {row.id: row.seq for row in tx.events(ordered, content=False)}
    subscribers: dict[tuple[str, str], list[str]] = {}
    published = []
    for event, row, _ in drafts:
        if row.dedupe_key and (winner := first.get((row.tenant, row.dedupe_key))) is None:
            raise StorageError("the event with this dedupe_key was pruned just now; publish again")
        if row.dedupe_key and winner and winner.id != row.id:
            published.append(_repeat(event, winner))
            continue
        if row.order_key:
            row = row._replace(seq=places[row.id])
        if (topic := (row.tenant, row.type)) not in subscribers:
            subscribers[topic] = sorted(tx.subscribers(row.tenant, patterns.selecting(row.type)))
        published.append(Published(event, row, _first_jobs(row, subscribers[topic])))
    tx.save_jobs([job for one in published for job in one.jobs])
    return published


def _repeat(event: Event, first_row: EventRow) -> Published:
    first = views.event(first_row)
    same_type = first.type.lower() == event.type.lower()
    if not (same_type and payload.same_data(first.data_json, event.data_json)):
        raise ConflictError(
            f"this dedupe_key belongs to event {first.id}, which has another type or data; "
            "give each event its own key"
        )
    return Published(first, first_row)
