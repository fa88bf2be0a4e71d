"""What the listings must hold, worked out in plain Python."""

import json
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import TypeVar

from hookpost.storage import (
    DELETED,
    Batch,
    EventMatch,
    EventRow,
    JobRow,
    JobState,
    Lane,
    LogRow,
    Match,
    Span,
    TagRow,
    Transaction,
    WebhookRow,
)
from hookpost.testing._contract.jobs import STATES
from hookpost.testing._contract.samples import NOW, event, id_of, job, logged, webhook

T = TypeVar("T")

TENANTS = ("", "t", "T")
TYPES = ("a", "A", "a.b", "a_b")
TAGS = ("x", "X", "x:1", "y")
_WEBHOOK_STATES = ("active", "paused", "disabled", DELETED)


@dataclass
class History:
    """Rows that hookpost could have written, and the listings that they make."""

    webhooks: list[WebhookRow] = field(default_factory=list)
    events: dict[str, EventRow] = field(default_factory=dict)
    tags: list[TagRow] = field(default_factory=list)
    jobs: list[JobRow] = field(default_factory=list)
    log: list[LogRow] = field(default_factory=list)

    def store(self, tx: Transaction) -> None:
        for row in self.webhooks:
            tx.add_webhook(row)
        tx.add_events(Batch(list(self.events.values()), tags=self.tags))
        tx.save_jobs(self.jobs)
        tx.add_log(self.log)

    def list_webhooks(self, tenant: str | None, span: Span) -> list[WebhookRow]:
        live = [row for row in self.webhooks if row.state != DELETED]
        return _page([row for row in live if tenant in (None, row.tenant)], span, "stamp")

    def list_summaries(self, match: EventMatch, span: Span) -> list[tuple[str, str]]:
        found = [row for row in self.events.values() if _has_event(match, row)]
        return [(row.id, row.summary) for row in _page(found, span)]

    def list_jobs(self, match: Match, span: Span) -> list[JobRow]:
        return _page([row for row in self.jobs if row.is_listed and self._has(match, row)], span)

    def list_log(self, match: Match, status: str | None, span: Span) -> list[LogRow]:
        found = [row for row in self.log if status in (None, row.status) and self._has(match, row)]
        return _page(found, span)

    def _has(self, match: Match, row: JobRow | LogRow) -> bool:
        return (
            match.webhook_id in (None, row.webhook_id)
            and match.event_id in (None, row.event_id)
            and (match.attempt_gte is None or row.attempt >= match.attempt_gte)
            and (match.attempt_lt is None or row.attempt < match.attempt_lt)
            and _has_event(match.events, self.events[row.event_id])
        )


def _has_event(match: EventMatch, row: EventRow) -> bool:
    tags = json.loads(row.tags) if row.tags else []
    return (
        match.tenant in (None, row.tenant)
        and match.type in (None, row.type.lower())
        and match.tag in (None, *tags)
        and match.folded_tag in (None, *map(str.lower, tags))
        and (match.due_by is None or (row.deliver_at or 0) <= match.due_by)
    )


def _page(rows: Iterable[T], span: Span, by: str = "id") -> list[T]:
    key: Callable[[T], str] = attrgetter(by)
    within = [row for row in rows if span.after < key(row) < span.before]
    return sorted(within, key=key, reverse=not span.oldest_first)[: span.limit]


def random_history(seed: int, events: int) -> History:
    """Ids are numbers below 1,000, in no order. Each tenant has a webhook in each state."""
    chance, history = random.Random(seed), History()
    numbers = iter(chance.sample(range(1000), 1000))
    for tenant in TENANTS:
        for state in _WEBHOOK_STATES:
            stamp = id_of(next(numbers))
            history.webhooks.append(webhook(next(numbers), stamp=stamp, tenant=tenant, state=state))
    for _ in range(events):
        tags = chance.sample(TAGS, chance.randrange(4))
        row = event(
            next(numbers),
            tenant=chance.choice(TENANTS),
            type=chance.choice(TYPES),
            tags=json.dumps(tags) if tags else None,
            deliver_at=chance.choice((None, None, None, NOW, NOW + 1)),
        )
        history.events[row.id] = row
        history.tags += [TagRow(row.tenant, tag.lower(), row.id, tag) for tag in tags]
        own = [one.id for one in history.webhooks if one.tenant == row.tenant]
        for webhook_id in chance.sample(own, 3):
            history.jobs.append(_random_job(chance, next(numbers), row, webhook_id))
            history.log.append(_random_log_row(chance, next(numbers), row, webhook_id))
    return history


def _random_job(chance: random.Random, number: int, its_event: EventRow, webhook_id: str) -> JobRow:
    state: int
    attempt, lane = 1, chance.choice((Lane.URGENT, Lane.NORMAL))
    if its_event.deliver_at is None:
        state = chance.choice([JobState.RUNNING, *[s for s in STATES if s != JobState.SCHEDULED]])
        if state != JobState.TENTATIVE:
            attempt = chance.choice((1, 1, 2, 3))
        if attempt > 1 and state != JobState.RUNNING:
            lane = Lane.RETRY
    else:
        state = chance.choice((JobState.SCHEDULED, JobState.SCHEDULED, JobState.TENTATIVE))
    return job(
        number,
        tenant=its_event.tenant,
        webhook_id=webhook_id,
        event_id=its_event.id,
        state=state,
        lane=lane,
        attempt=attempt,
        due_at=its_event.deliver_at or NOW + chance.randrange(2),
    )


def _random_log_row(
    chance: random.Random, number: int, its_event: EventRow, webhook_id: str
) -> LogRow:
    is_cut_short = its_event.deliver_at is not None or chance.random() < 0.2
    return logged(
        number,
        tenant=its_event.tenant,
        webhook_id=webhook_id,
        event_id=its_event.id,
        attempt=chance.randint(1, 4),
        status="failed" if is_cut_short else chance.choice(("success", "failed")),
        cut_short=int(is_cut_short),
    )
