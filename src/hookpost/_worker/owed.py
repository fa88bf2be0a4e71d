"""Lease the stored calls of one callback, load their records, and settle them."""

from collections import deque
from collections.abc import Callable, Collection
from functools import partial
from uuid import UUID

import attrs
import msgspec
from msgspec.structs import replace

from hookpost._queue import calls
from hookpost._stored import views
from hookpost._stored.database import Database
from hookpost._values import ids
from hookpost._values.times import MINUTE, SECOND, to_datetime
from hookpost._webhooks import views as webhook_views
from hookpost._webhooks.credentials import Vault
from hookpost.records import Alert, AlertKind, Webhook, WebhookState
from hookpost.storage import DELETED, CallRow, Lock, LogRow, Transaction, WebhookRow

_LEASE = 30 * SECOND
_FIRST_WAIT = 5 * SECOND
_LONGEST_WAIT = 5 * MINUTE
_decode_row = msgspec.json.Decoder(LogRow).decode


@attrs.define
class Lease:
    """Calls under this worker's lease."""

    untried: deque[CallRow] = attrs.Factory(deque)
    done: list[CallRow] = attrs.Factory(list)
    raised: list[CallRow] = attrs.Factory(list)
    cut_off: list[CallRow] = attrs.Factory(list)
    """These failed as the host shut down, and are still owed."""


@attrs.frozen
class Owed:
    callback: str
    database: Database
    vault: Vault

    def exchange(self, lease: Lease, size: int) -> Lease:
        """Settle a lease, and take the next."""
        is_empty = not (lease.untried or lease.done or lease.raised or lease.cut_off)
        if is_empty and not self.database.read(partial(self._due, 1, Lock.NONE)):
            return lease
        return self.database.write(partial(self._exchange, lease, size))

    def load(self, leased: Collection[CallRow]) -> list[Callable[[], object]]:
        """For each call, a function that makes its record. One that raises spoils no other."""
        if self.callback == calls.ON_DELIVERY:
            rows = [_decode_row(call.delivery or "") for call in leased]
            loaded = self.database.read(lambda tx: views.load(tx, rows))
            return [partial(views.delivery, one) for one in loaded]
        found = self.database.read(lambda tx: tx.webhooks({call.webhook_id for call in leased}))
        webhooks = {row.id: row for row in found}
        make = self._alert if self.callback == calls.ON_ALERT else self._webhook
        return [partial(make, call, webhooks[call.webhook_id]) for call in leased]

    def _due(self, size: int, lock: Lock, tx: Transaction) -> list[CallRow]:
        now = self.database.now()
        # No call is ever put off for longer than this, unless a wrong clock did it.
        horizon = now + _LONGEST_WAIT + MINUTE
        return tx.due_calls(self.callback, now, horizon, size, lock)

    def _exchange(self, lease: Lease, size: int, tx: Transaction) -> Lease:
        now = self.database.now()
        repeated = lease.raised if self.callback == calls.ON_ALERT else []
        tx.delete_calls([call.id for call in lease.done + ([] if repeated else lease.raised)])
        for call in repeated:
            wait = min(_FIRST_WAIT * 2 ** min(call.tries, 10), _LONGEST_WAIT)
            tx.postpone_calls([call.id], now + wait, more_tries=1)
        tx.postpone_calls([call.id for call in lease.cut_off], now + _FIRST_WAIT, more_tries=0)
        tx.postpone_calls([call.id for call in lease.untried], 0, more_tries=0)
        leased = self._due(size, Lock.SKIP, tx)
        tx.postpone_calls([call.id for call in leased], now + _LEASE, more_tries=0)
        return Lease(deque(leased))

    def _webhook(self, call: CallRow, row: WebhookRow) -> Webhook:
        """A call about a disabling shows the webhook disabled, whatever has happened since."""
        if call.disabled_reason or row.state == DELETED:
            reason = call.disabled_reason or "it was deleted"
            row = replace(row, state=WebhookState.DISABLED.value, disabled_reason=reason)
        return webhook_views.webhook(row, self.vault, self.database.now())

    def _alert(self, call: CallRow, row: WebhookRow) -> Alert:
        return Alert(
            id=UUID(call.id),
            kind=AlertKind(call.alert_kind or ""),
            webhook=self._webhook(call, row),
            event_id=UUID(call.event_id) if call.event_id else None,
            created_at=to_datetime(ids.time_of(call.id)),
        )
