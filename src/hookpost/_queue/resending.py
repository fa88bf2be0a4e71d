"""Send stored events again: one by `replay`, or a span of them by `recover`."""

import json
from collections import defaultdict
from functools import partial
from uuid import uuid4

from hookpost._queue import lookups, views
from hookpost._queue.context import Context, then_rest
from hookpost._rules import chains
from hookpost._values import ids
from hookpost._webhooks import patterns
from hookpost.errors import ConflictError
from hookpost.records import WebhookDelivery
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import EventRow, JobState, Lane, Span

_RECOVER_BATCH = 250


def replay(context: Context, delivery_id: str) -> WebhookDelivery:
    def work(tx: Transaction) -> WebhookDelivery:
        original = lookups.delivery(tx, delivery_id)
        webhook = lookups.open_webhook(tx, original.webhook_id)
        # The lock keeps `prune` off the event until its job exists.
        event = lookups.event(tx, original.event_id, content=True, lock=Lock.WAIT)
        if event.format != context.format.name:
            raise ConflictError(
                f"the event is in the format {event.format}; replay it from a Dispatcher with that"
            )
        now = context.now()
        key = context.format.event_id(uuid4())
        job = chains.first_job(
            ids.new(now), event, webhook.id, now, replay_of=delivery_id, replay_key=key
        )
        tx.save_jobs([job])
        return views.delivery(job, event)

    return context.write(work)


def recover(context: Context, webhook_id: str, since: int, until: int | None) -> int:
    webhook = context.write(lambda tx: lookups.open_webhook(tx, webhook_id))
    wanted = patterns.folded(json.loads(webhook.patterns))

    def listed(span: Span, *, oldest_first: bool) -> list[EventRow]:
        return context.read(
            lambda tx: tx.list_events(webhook.tenant, None, span, oldest_first=oldest_first)
        )

    after = max(ids.at(since), webhook.stamp)
    # The end is fixed now, or a busy publisher could keep this going for ever.
    newest = listed(
        Span(after, ids.LAST if until is None else ids.at(until), 1), oldest_first=False
    )
    before = newest[0].id + ids.LAST if newest else after
    count = 0
    while events := listed(Span(after, before, _RECOVER_BATCH), oldest_first=True):
        after = events[-1].id
        matching = [
            event.id
            for event in events
            if not event.is_ping and not wanted.isdisjoint(patterns.selecting(event.type))
        ]
        if matching:
            with then_rest():
                count += context.write(partial(_make_due, context, webhook_id, matching))
    return count


def _make_due(context: Context, webhook_id: str, event_ids: list[str], tx: Transaction) -> int:
    lookups.open_webhook(tx, webhook_id)
    now = context.now()
    events = sorted(tx.events(event_ids, content=False, lock=Lock.WAIT))
    pairs = [(event.id, webhook_id) for event in events]
    succeeded = {id for _, id, _, status in tx.outcomes(pairs) if status == "success"}
    work = defaultdict(list)
    for job in tx.jobs_of(pairs):
        work[job.event_id].append(job)
    queued, pulled = [], []
    for id, event in zip(ids.many(now, len(events)), events, strict=True):
        if event.id in succeeded:
            continue
        jobs = work[event.id]
        if not jobs:
            queued.append(chains.first_job(id, event, webhook_id, now))
        elif all(
            j.lane == Lane.RETRY and j.state == JobState.WAITING and j.due_at > now for j in jobs
        ):
            pulled.append(jobs[0]._replace(state=JobState.READY, due_at=now))
    tx.save_jobs(queued + pulled)
    tx.set_next_retry([job.id for job in pulled], now, now)
    return len(queued) + len(pulled)
