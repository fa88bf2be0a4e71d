"""Create, change and delete webhooks."""

from collections.abc import Callable
from functools import partial
from uuid import UUID

import attrs
from msgspec.structs import replace

from hookpost._stored import lookups, receipts
from hookpost._stored.database import Database, then_rest
from hookpost._values import ids, limits
from hookpost._webhooks import states
from hookpost._webhooks.credentials import Credentials
from hookpost._webhooks.settings import Given, Settings, secret_for
from hookpost._webhooks.subscribing import subscribe
from hookpost.errors import ConflictError, InvalidInputError
from hookpost.records import WebhookState
from hookpost.storage import DELETED, Lock, Span, Transaction, WebhookRow

Check = Callable[[WebhookRow], None]
"""Raises if the caller may not change this locked webhook."""

_REENCRYPT_BATCH = 200
_END_OF_TIME = 2**62


@attrs.frozen
class Manager:
    database: Database
    settings: Settings
    on_reopening: Callable[[Transaction, str, int], None]
    """Gets the queue of the webhook with this id ready to take work again, at this time."""

    def create(
        self,
        tenant: str,
        given: Given,
        *,
        id: str | None,
        secret: object,
        most: int | None,
        receipt: str | None,
    ) -> tuple[WebhookRow, str]:
        """`most` is how many webhooks the tenant may have."""
        now = self.database.now()
        stamp = ids.new(now)
        key = self.settings.formats.check_key(given.get("format"))
        new_secret = secret_for(self.settings.formats.of_webhook(key), secret)
        row = WebhookRow(id or stamp, stamp, tenant, WebhookState.ACTIVE.value, now, format_key=key)
        row = self.settings.sealed(row, Credentials(new_secret, {}, None))
        row = self.settings.applied(row, given, now)

        def add(tx: Transaction) -> str:
            if most is not None and tx.count_webhooks(tenant) >= most:
                raise ConflictError(f"the limit of {most} webhooks is reached; delete one first")
            if not tx.add_webhook(replace(row, after_seq=tx.last_seq())):
                raise ConflictError(
                    f"the webhook id {UUID(row.id)} is or was in use; choose another"
                )
            subscribe(tx, row)
            return _proof(row, new_secret)

        return self.database.write(partial(self._reveal_once, receipt, add))

    def update(self, id: str, given: Given, check: Check) -> WebhookRow:
        def work(tx: Transaction) -> tuple[WebhookRow, WebhookRow]:
            now = self.database.now()
            old = _lock_for_change(tx, id, check)
            new = self.settings.applied(old, given, now)
            if states.is_open(new) and not states.is_open(old):
                self.on_reopening(tx, id, now)
            _save(tx, old, new)
            return old, new

        old, new = self.database.write(work)
        if new.sealed != old.sealed:
            self.database.storage.scrub(thorough=False)
        return new

    def delete(self, id: str, check: Check) -> None:
        """The caller then ends its work, and scrubs the storage."""

        def work(tx: Transaction) -> None:
            old = _lock_for_change(tx, id, check)
            now = self.database.now()
            _save(
                tx, old, WebhookRow(id, old.stamp, old.tenant, DELETED, now, has_held=old.has_held)
            )
            tx.delete_activity(id, _END_OF_TIME, limits.NONE)

        self.database.write(work)

    def rotate(self, id: str, grace: int, secret: object, check: Check, receipt: str | None) -> str:
        def replace_secret(tx: Transaction) -> str:
            now = self.database.now()
            row = _lock_for_change(tx, id, check)
            format = self.settings.formats.of_webhook(row.format_key)
            if grace and not format.supports_grace:
                raise InvalidInputError(
                    "grace", f"needs room for two signatures, and {format.name} has one; pass 0"
                )
            new = secret_for(format, secret)
            credentials = _rotated(self.settings.credentials(row), new, grace, now)
            tx.save_webhooks([self.settings.sealed(replace(row, updated_at=now), credentials)])
            return _proof(row, new)

        _, new_secret = self.database.write(partial(self._reveal_once, receipt, replace_secret))
        self.database.storage.scrub(thorough=False)
        return new_secret

    def end_grace(self, id: str, check: Check) -> None:
        def work(tx: Transaction) -> None:
            row = _lock_for_change(tx, id, check)
            credentials = attrs.evolve(self.settings.credentials(row), old_secret=None)
            row = replace(row, updated_at=self.database.now())
            tx.save_webhooks([self.settings.sealed(row, credentials)])

        self.database.write(work)
        self.database.storage.scrub(thorough=False)

    def reencrypt(self) -> int:
        settings = self.settings
        if not settings.vault.encrypts:
            raise InvalidInputError("encryption_keys", "is empty; give the key to encrypt with")

        def batch(before: str, tx: Transaction) -> list[WebhookRow]:
            listed = tx.list_webhooks(None, Span(ids.FIRST, before, _REENCRYPT_BATCH))
            rows = [row for row in tx.webhooks([row.id for row in listed], Lock.WAIT) if row.sealed]
            tx.save_webhooks([settings.sealed(row, settings.credentials(row)) for row in rows])
            return listed

        count, before = 0, ids.LAST
        while True:
            with then_rest():
                rows = self.database.write(partial(batch, before))
            if not rows:
                self.database.storage.scrub(thorough=True)
                return count
            count, before = count + len(rows), rows[-1].stamp

    def _reveal_once(
        self, receipt: str | None, set_secret: Callable[[Transaction], str], tx: Transaction
    ) -> tuple[WebhookRow, str]:
        """A repeated call is shown the secret only while it is the one that the first call set."""
        proof = receipts.once(tx, receipt, self.database.now(), partial(set_secret, tx))
        row = lookups.webhook(tx, proof.partition(" ")[0])
        secret = self.settings.credentials(row).secret
        if _proof(row, secret) != proof:
            raise ConflictError("this was done before, and the secret has been replaced since")
        return row, secret


def _lock_for_change(tx: Transaction, id: str, check: Check) -> WebhookRow:
    row = lookups.webhook(tx, id, Lock.WAIT)
    check(row)
    return row


def _proof(row: WebhookRow, secret: str) -> str:
    return f"{row.id} {receipts.digest(row.stamp + secret)}"


def _save(tx: Transaction, old: WebhookRow, new: WebhookRow) -> None:
    tx.save_webhooks([new])
    if (new.patterns, new.event_filter, new.state) != (old.patterns, old.event_filter, old.state):
        subscribe(tx, new)


def _rotated(old: Credentials, secret: str, grace: int, now: int) -> Credentials:
    # Setting the same secret again, as a rerun script does, keeps the one before it.
    before = old.old_secret if secret == old.secret and now < old.grace_until else old.secret
    kept = before if grace and before != secret else None
    return attrs.evolve(old, secret=secret, old_secret=kept, grace_until=now + grace)
