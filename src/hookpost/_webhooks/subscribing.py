"""Which events a webhook gets. `publish`, `recover` and `outcomes` all ask here."""

import json
import secrets
from functools import lru_cache
from typing import Any

from hookpost._stored import views
from hookpost._values import payload
from hookpost._webhooks import patterns
from hookpost._webhooks.filters import compile_filter
from hookpost.storage import EventRow, Transaction, WebhookRow

_REVISION_BITS = 40
_compiled = lru_cache(maxsize=4096)(compile_filter)


def subscribe(tx: Transaction, webhook: WebhookRow) -> None:
    """Let `publish` find the webhook, and see that its patterns, filter or state have changed."""
    tx.subscribe(webhook, _folded(webhook.patterns), secrets.randbits(_REVISION_BITS))


@lru_cache(maxsize=256)
def _folded(stored_patterns: str) -> frozenset[str]:
    return frozenset(patterns.folded(json.loads(stored_patterns)))


class Candidate:
    """An event that is held against webhooks. Its data is parsed once, and only for a filter."""

    def __init__(self, event: EventRow) -> None:
        self._event = event
        self._parsed: dict[str, Any] | None = None

    def passes(self, event_filter: str | None) -> bool:
        return event_filter is None or _compiled(event_filter)(self._subject())

    def is_selected_by(self, webhook: WebhookRow) -> bool:
        """Whether its age and its type fit. This needs none of its content."""
        event = self._event
        if event.is_ping or event.seq <= webhook.after_seq:
            return False
        return not _folded(webhook.patterns).isdisjoint(patterns.selecting(event.type))

    def is_for(self, webhook: WebhookRow) -> bool:
        return self.is_selected_by(webhook) and self.passes(webhook.event_filter)

    def _subject(self) -> dict[str, Any]:
        if self._parsed is None:
            event = self._event
            data = payload.parse(views.data_of(event))
            self._parsed = {"type": event.type, "tags": list(views.tags_of(event)), "data": data}
        return self._parsed
