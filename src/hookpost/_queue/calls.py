"""The calls that the host's callbacks are owed. The transaction that gives cause stores them."""

from collections.abc import Sequence

import msgspec

from hookpost._values import ids
from hookpost.records import AlertKind
from hookpost.storage import CallRow, LogRow, Transaction, WebhookRow

ON_DELIVERY = "on_delivery"
ON_DISABLED = "on_disabled"
ON_ALERT = "on_alert"


class Calls:
    """Gathers one transaction's calls, for those callbacks that the host has given."""

    def __init__(self, callbacks: frozenset[str], now: int) -> None:
        self._callbacks = callbacks
        self._now = now
        self.rows: list[CallRow] = []

    @property
    def wants_alerts(self) -> bool:
        return ON_ALERT in self._callbacks

    def finished(self, rows: Sequence[LogRow]) -> None:
        if ON_DELIVERY not in self._callbacks:
            return
        for id, row in zip(ids.many(self._now, len(rows)), rows, strict=True):
            delivery = msgspec.json.encode(row).decode()
            self.rows.append(
                CallRow(
                    id, ON_DELIVERY, row.tenant, row.webhook_id, row.event_id, delivery=delivery
                )
            )

    def alert(self, kind: AlertKind, webhook: WebhookRow, event_id: str | None = None) -> None:
        if self.wants_alerts:
            self._add(ON_ALERT, kind, webhook, event_id)

    def disabled(self, webhook: WebhookRow) -> None:
        self.alert(AlertKind.DISABLED, webhook)
        if ON_DISABLED in self._callbacks:
            self._add(ON_DISABLED, AlertKind.DISABLED, webhook, None)

    def store(self, tx: Transaction) -> None:
        tx.add_calls(self.rows)

    def _add(
        self, callback: str, kind: AlertKind, webhook: WebhookRow, event_id: str | None
    ) -> None:
        reason = webhook.disabled_reason if kind is AlertKind.DISABLED else None
        id = ids.new(self._now)
        self.rows.append(
            CallRow(id, callback, webhook.tenant, webhook.id, event_id, kind.value, reason)
        )
