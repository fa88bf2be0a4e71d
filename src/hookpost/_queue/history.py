"""Read back what is stored: lazy listings, newest first, and the size of the backlog."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from operator import attrgetter
from typing import TypeVar

import attrs

from hookpost._queue import lookups, views
from hookpost._queue.context import Context
from hookpost._values import ids
from hookpost.records import DeliveryStatus, Event, Stats, Webhook, WebhookDelivery, WebhookState
from hookpost.storage import Transaction
from hookpost.storage._rows import EventRow, JobRow, JobState, LogRow, Match, Span

R = TypeVar("R")
Delivery = JobRow | LogRow

_PAGE = 100
_id = attrgetter("id")


def _paged(
    context: Context,
    span: Span,
    page: Callable[[Span, Transaction], Sequence[R]],
    key: Callable[[R], str] = _id,
) -> Iterator[Sequence[R]]:
    """Each page is its own transaction, so a listing that is left unfinished holds nothing."""
    while span.limit > 0:
        rows = context.read(partial(page, span._replace(limit=min(span.limit, _PAGE))))
        yield rows
        if len(rows) < _PAGE:
            return
        span = Span(span.after, key(rows[-1]), span.limit - len(rows))


def webhooks(context: Context, tenant: str | None, span: Span) -> Iterator[Webhook]:
    for rows in _paged(
        context, span, lambda span, tx: tx.list_webhooks(tenant, span), attrgetter("stamp")
    ):
        yield from map(views.webhook, rows)


def _with_events(context: Context, event_ids: list[str]) -> dict[str, EventRow]:
    rows = context.read(lambda tx: tx.events(set(event_ids), content=True)) if event_ids else []
    return {row.id: row for row in rows}


def events(context: Context, tenant: str | None, type: str | None, span: Span) -> Iterator[Event]:
    for rows in _paged(context, span, lambda span, tx: tx.list_events(tenant, type, span)):
        whole = _with_events(context, [row.id for row in rows])
        yield from (views.event(whole[row.id]) for row in rows if row.id in whole)


def as_deliveries(context: Context, rows: Sequence[Delivery]) -> Iterator[WebhookDelivery]:
    """A row whose event was pruned since it was read has no `request_body`."""
    whole = _with_events(context, [row.event_id for row in rows])
    return (views.delivery(row, whole.get(row.event_id)) for row in rows)


def deliveries(
    context: Context, match: Match, status: DeliveryStatus | None, span: Span
) -> Iterator[WebhookDelivery]:
    def page(span: Span, tx: Transaction) -> list[Delivery]:
        rows: list[Delivery] = []
        if status in (None, DeliveryStatus.PENDING):
            rows += tx.list_jobs(match, span)
        if status != DeliveryStatus.PENDING:
            rows += tx.list_log(match, status and status.value, span)
        return sorted(rows, key=_id, reverse=True)[: span.limit]

    for rows in _paged(context, span, page):
        yield from (one for one in as_deliveries(context, rows) if one.request_body is not None)


def deliveries_by_id(context: Context, delivery_ids: list[str]) -> list[WebhookDelivery]:
    rows = context.read(lambda tx: lookups.deliveries(tx, delivery_ids))
    return list(as_deliveries(context, rows))


def recent_statuses(context: Context, webhook_id: str, limit: int) -> list[DeliveryStatus]:
    match, span = Match(webhook_id=webhook_id), Span(ids.FIRST, ids.LAST, limit)
    rows = context.read(lambda tx: tx.list_log(match, None, span))
    return [DeliveryStatus(row.status) for row in rows]


def with_backlog(context: Context, stats: Stats) -> Stats:
    tallies = context.read(lambda tx: tx.tally_jobs())
    now = context.now()
    jobs = {state: sum(t.jobs for t in tallies if t.job_state == state) for state in JobState}
    due_since = [
        tally.earliest_due_at
        for tally in tallies
        if tally.job_state in (JobState.READY, JobState.WAITING)
        and tally.webhook_state == WebhookState.ACTIVE
    ]
    return attrs.evolve(
        stats,
        backlog=sum(jobs.values()) - jobs[JobState.RUNNING],
        scheduled=jobs[JobState.WAITING],
        in_flight=jobs[JobState.RUNNING],
        oldest_due_age=timedelta(microseconds=now - min([now, *due_since])),
    )
