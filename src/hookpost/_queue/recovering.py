"""After an outage, make due each event of a span that a webhook should have had."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from hookpost._queue import chains
from hookpost._stored import lookups, receipts
from hookpost._stored.database import Database, then_rest
from hookpost._values import ids
from hookpost._values.times import DAY
from hookpost._webhooks import states
from hookpost._webhooks.formats import Formats
from hookpost._webhooks.subscribing import Candidate
from hookpost.storage import (
    EventMatch,
    EventRow,
    JobRow,
    JobState,
    Lane,
    Lock,
    LogRow,
    ReceiptRow,
    Span,
    Transaction,
    WebhookRow,
)

_BATCH = 250
# A filter needs the events' data, which may be large.
_FILTERED_BATCH = 50


class Recovery:
    """One call of `recover`."""

    def __init__(
        self, database: Database, formats: Formats, webhook_id: str, receipt: str | None
    ) -> None:
        self._database = database
        self._formats = formats
        self._webhook_id = webhook_id
        self._receipt = receipt
        self._count = 0

    def run(self, since: int, until: int | None) -> int:
        webhook = self._database.write(self._begin)
        if webhook is None:
            return self._count
        for event_ids in self._candidates(webhook, since, until):
            if matching := self._database.read(partial(_matching, webhook, event_ids)):
                with then_rest():
                    self._count = self._database.write(partial(self._make_due, matching))
        return self._database.write(partial(self._finish, webhook.misses, since, until))

    def run_one(self, event_id: str) -> int:
        def work(tx: Transaction) -> int:
            webhook = self._begin(tx)
            if webhook is None:
                return self._count
            event = lookups.event(tx, event_id, content=True)
            is_owed = event.tenant == webhook.tenant and Candidate(event).is_for(webhook)
            return self._make_due([event_id] if is_owed else [], tx, finished=True)

        return self._database.write(work)

    def _begin(self, tx: Transaction) -> WebhookRow | None:
        """Return `None` if a call with the same key has finished."""
        if receipt := self._take_receipt(tx):
            self._count = int(receipt.result or 0)
            if receipt.finished:
                return None
        return states.lock_open(tx, self._webhook_id)

    def _candidates(
        self, webhook: WebhookRow, since: int, until: int | None
    ) -> Iterator[list[str]]:
        read, match = self._database.read, EventMatch(webhook.tenant)
        size = _BATCH if webhook.event_filter is None else _FILTERED_BATCH
        created_at = ids.time_of(webhook.stamp)
        # A publisher whose clock is behind dates a later event before the webhook's creation.
        after = ids.at(since if since > created_at else created_at - DAY)
        before = ids.LAST if until is None else ids.at(until)

        # Those that were published earlier, but were scheduled for a time in the span, count too.
        end = self._database.now() + 1 if until is None else until
        scheduled = read(lambda tx: tx.scheduled_events(webhook.tenant, since, end))
        scheduled = sorted(id for id in scheduled if id < after)
        for start in range(0, len(scheduled), size):
            yield scheduled[start : start + size]

        # The end is fixed now, or a busy publisher could keep this going for ever.
        for newest, _ in read(lambda tx: tx.list_summaries(match, Span(after, before, 1))):
            span = Span(after, newest + ids.LAST, size, oldest_first=True)
            while event_ids := read(partial(lookups.event_ids, match, span)):
                yield event_ids
                span = replace(span, after=event_ids[-1])

    def _make_due(self, event_ids: list[str], tx: Transaction, *, finished: bool = False) -> int:
        """Return the count so far."""
        receipt = self._take_receipt(tx)
        webhook = states.lock_open(tx, self._webhook_id)
        now = self._database.now()
        events = sorted(tx.events(event_ids, content=False, lock=Lock.WAIT), key=lambda e: e.id)
        pairs = [(event.id, self._webhook_id) for event in events]
        rows, jobs = defaultdict(list), defaultdict(list)
        for row in tx.log_of(pairs):
            rows[row.event_id].append(row)
        for job in tx.jobs_of(pairs):
            jobs[job.event_id].append(job)

        due = []
        for id, event in zip(ids.many(now, len(events)), events, strict=True):
            delivered = any(row.succeeded for row in rows[event.id])
            if delivered or event.cancelled_at or not event.is_due(now):
                continue
            if not jobs[event.id]:
                job = chains.first_job(id, event, self._webhook_id, now)
                due.append(replace(job, idempotency_key=_earlier_key(rows[event.id])))
            elif all(self._is_stuck(job, event, webhook, now) for job in jobs[event.id]):
                due.append(replace(jobs[event.id][0], state=JobState.READY, due_at=now))
        tx.save_jobs([replace(job, format_name=self._formats.default.name) for job in due])
        tx.set_next_retry([job.id for job in due if job.lane == Lane.RETRY], now, now)
        return self._add_to_count(tx, receipt, len(due), finished=finished)

    def _is_stuck(self, job: JobRow, event: EventRow, webhook: WebhookRow, now: int) -> bool:
        """Whether it waits for a later time, or for a format that is no longer in use."""
        if job.state == JobState.WAITING and job.due_at > now:
            return True
        if job.state == JobState.RUNNING or webhook.format_key is not None:
            return False
        return job.default_format(event) not in self._formats.by_name

    def _finish(self, misses: int, since: int, until: int | None, tx: Transaction) -> int:
        """`misses` is the webhook's count as the call began. A later miss may still be owed."""
        count = self._add_to_count(tx, self._take_receipt(tx), 0, finished=True)
        for webhook in tx.webhooks([self._webhook_id], Lock.WAIT):
            missed_since = webhook.missed_since
            if missed_since is None or webhook.misses != misses or not states.is_open(webhook):
                continue
            if since <= max(missed_since, ids.time_of(webhook.stamp)):
                is_all = until is None or until > self._database.now()
                left = None if is_all else max(missed_since, until or 0)
                tx.save_webhooks([replace(webhook, missed_since=left)])
        return count

    def _take_receipt(self, tx: Transaction) -> ReceiptRow | None:
        if self._receipt is None:
            return None
        return receipts.take(tx, self._receipt, self._database.now())

    def _add_to_count(
        self, tx: Transaction, receipt: ReceiptRow | None, more: int, *, finished: bool
    ) -> int:
        """Calls with one key that run side by side share the work, and so share the count."""
        if receipt is None:
            return self._count + more
        count = int(receipt.result or 0) + more
        done = int(finished or receipt.finished)
        tx.save_receipt(replace(receipt, result=str(count), finished=done))
        return count


def _matching(webhook: WebhookRow, event_ids: list[str], tx: Transaction) -> list[str]:
    events = tx.events(event_ids, content=webhook.event_filter is not None)
    return [event.id for event in events if Candidate(event).is_for(webhook)]


def _earlier_key(rows: Sequence[LogRow]) -> str | None:
    """The receiver may have acted on an earlier attempt, in whatever format that went."""
    for row in rows:
        key = json.loads(row.request_headers).get("X-Idempotency-Key")
        if key is not None and row.replay_of is None:
            return str(key)
    return None
