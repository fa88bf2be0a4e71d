"""Remember which webhooks subscribe to a tenant's type, so that `publish` need not ask first.

What is remembered is only a guess. The storage checks it as it adds the events.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from hookpost._webhooks import patterns
from hookpost.storage import SubscriptionRow, Topic, Transaction

Subject = tuple[str, str]
"""A tenant and an event's type."""

_REMEMBERED_WEBHOOKS = 50_000


class Audience(NamedTuple):
    subscribers: list[SubscriptionRow]
    """One for each webhook, in the order of their ids."""
    topics: list[Topic]
    checksum: int


class Audiences:
    def __init__(self) -> None:
        self._known: dict[Subject, Audience] = {}
        self._size = 0

    def of(
        self, tx: Transaction, subjects: Collection[Subject], *, afresh: bool
    ) -> dict[Subject, Audience]:
        found = {}
        for subject in () if afresh else subjects:
            if (audience := self._known.get(subject)) is not None:
                found[subject] = audience
        if len(found) < len(subjects):
            read = _read(tx, [subject for subject in subjects if subject not in found])
            self._remember(read)
            found.update(read)
        return found

    def _remember(self, audiences: dict[Subject, Audience]) -> None:
        if self._size > _REMEMBERED_WEBHOOKS:
            self._known, self._size = {}, 0
        self._known.update(audiences)
        self._size += sum(1 + len(audience.subscribers) for audience in audiences.values())


def _read(tx: Transaction, subjects: list[Subject]) -> dict[Subject, Audience]:
    topics = {}
    for tenant, type in subjects:
        topics[tenant, type] = [(tenant, pattern) for pattern in patterns.selecting(type)]
    by_topic = defaultdict(list)
    for row in tx.subscriptions({topic for some in topics.values() for topic in some}):
        by_topic[row.tenant, row.pattern].append(row)
    audiences = {}
    for subject, its_topics in topics.items():
        rows = [row for topic in its_topics for row in by_topic[topic]]
        by_webhook = {row.webhook_id: row for row in rows}
        subscribers = [by_webhook[id] for id in sorted(by_webhook)]
        audiences[subject] = Audience(subscribers, its_topics, sum(row.revision for row in rows))
    return audiences
