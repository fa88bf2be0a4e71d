"""Each listing, under each filter and each pair of filters, against the model."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

from msgspec.structs import replace

from hookpost.storage import EventMatch, Match, Span, Storage, Transaction
from hookpost.testing._contract.model import TENANTS, History, random_history
from hookpost.testing._contract.samples import ALL, NOW

Filter = Sequence[Mapping[str, Any]]
"""The values to try for one filter, each as fields of a `Match` or of its `EventMatch`."""

_EVENT_FILTERS: list[Filter] = [
    [{"tenant": "t"}, {"tenant": ""}],
    [{"type": "a"}, {"type": "a_b"}],
    [{"folded_tag": "x"}, {"folded_tag": "x", "tag": "X"}],
    [{"due_by": NOW}],
]


def _history(storage: Storage) -> History:
    history = random_history(seed=1, events=40)
    storage.write(history.store)
    return history


def _matches(filters: Sequence[Filter]) -> Iterator[Match]:
    for count in (0, 1, 2):
        for chosen in combinations(filters, count):
            for values in product(*chosen):
                given = {name: value for one in values for name, value in one.items()}
                of_events = {n: given.pop(n) for n in EventMatch.__struct_fields__ if n in given}
                yield Match(EventMatch(**of_events), **given)


def _delivery_matches(history: History) -> Iterator[Match]:
    running = next(row for row in history.jobs if row.is_listed and row.attempt > 1)
    return _matches(
        [
            *_EVENT_FILTERS,
            [{"webhook_id": running.webhook_id}],
            [{"event_id": running.event_id}],
            [{"attempt_gte": 2}, {"attempt_gte": 3}],
            [{"attempt_lt": 3}],
        ]
    )


def _spans(found: Sequence[str]) -> Iterator[Span]:
    """All of a listing, a page from either end, and spans that its own ids bound."""
    yield ALL
    if len(found) > 2:
        yield replace(ALL, limit=len(found) - 1)
        yield Span(min(found), max(found), ALL.limit)
        yield Span(min(found), ALL.before, 2, oldest_first=True)


class ListingChecks:
    def test_webhooks_are_listed_by_tenant_and_stamp(self, storage: Storage) -> None:
        history = _history(storage)

        def check(tx: Transaction) -> None:
            for tenant in (None, "nobody", *TENANTS):
                for span in _spans([row.stamp for row in history.list_webhooks(tenant, ALL)]):
                    wanted = history.list_webhooks(tenant, span)
                    assert tx.list_webhooks(tenant, span) == wanted, (tenant, span)

        storage.read(check)

    def test_events_are_listed_under_each_filter(self, storage: Storage) -> None:
        history = _history(storage)

        def check(tx: Transaction) -> None:
            for match in _matches(_EVENT_FILTERS):
                for span in _spans([id for id, _ in history.list_summaries(match.events, ALL)]):
                    wanted = history.list_summaries(match.events, span)
                    assert tx.list_summaries(match.events, span) == wanted, (match, span)

        storage.read(check)

    def test_jobs_are_listed_under_each_filter(self, storage: Storage) -> None:
        history = _history(storage)

        def check(tx: Transaction) -> None:
            for match in _delivery_matches(history):
                for span in _spans([row.id for row in history.list_jobs(match, ALL)]):
                    assert tx.list_jobs(match, span) == history.list_jobs(match, span), (
                        match,
                        span,
                    )

        storage.read(check)

    def test_the_log_is_listed_under_each_filter(self, storage: Storage) -> None:
        history = _history(storage)

        def check(tx: Transaction) -> None:
            for match, status in product(_delivery_matches(history), (None, "success", "failed")):
                for span in _spans([row.id for row in history.list_log(match, status, ALL)]):
                    wanted = history.list_log(match, status, span)
                    assert tx.list_log(match, status, span) == wanted, (match, status, span)

        storage.read(check)
