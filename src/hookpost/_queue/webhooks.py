"""Create, change and delete webhooks."""

import contextlib
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from uuid import UUID

import attrs

from hookpost._queue import lookups
from hookpost._queue.context import Context, then_rest
from hookpost._values import checks, ids, limits, payload, signatures
from hookpost._webhooks import headers, pacing, patterns, states, urls
from hookpost._webhooks.credentials import Credentials
from hookpost.errors import ConflictError, InvalidInputError, StorageError
from hookpost.records import WebhookState
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import DELETED, Span, WebhookRow

_REENCRYPT_BATCH = 200
_SET_BY_HOST = "it was disabled on request"


def _check(context: Context, given: Mapping[str, object]) -> dict[str, Any]:
    checkers: dict[str, Callable[[Any], object]] = {
        "url": lambda value: urls.check_target(value, context.addresses),
        "events": patterns.check_patterns,
        "headers": lambda value: headers.check_custom(value, context.signed_names),
        "description": lambda value: checks.text(value, "description", limits.DESCRIPTION),
        "metadata": _check_metadata,
        "rate_limit": pacing.check_rate,
        "state": lambda value: checks.choice(value, "state", WebhookState),
    }
    return {
        name: checkers[name](value) for name, value in given.items() if value is not checks.UNSET
    }


def _check_metadata(value: object) -> str:
    if value is not None and not isinstance(value, Mapping):
        raise InvalidInputError("metadata", f"must be a dict, not {type(value).__name__}")
    return payload.serialise(value or {}, "metadata", limits.METADATA_BYTES).decode()


def _check_secret(context: Context, secret: object) -> str:
    checked = context.format.new_secret() if secret is None else signatures.check_secret(secret)
    context.format.key(checked)
    return checked


def _sealed(context: Context, row: WebhookRow, credentials: Credentials) -> WebhookRow:
    if credentials.login and "authorization" in map(str.lower, credentials.headers):
        raise InvalidInputError(
            "headers", "hold Authorization, and the URL has credentials; keep one of the two"
        )
    return row._replace(
        sealed=context.vault.seal(credentials),
        shown_headers=json.dumps(headers.shown(credentials.headers)),
        has_login=int(bool(credentials.login)),
    )


def _changed(context: Context, row: WebhookRow, changes: dict[str, Any], now: int) -> WebhookRow:
    if "url" in changes or "headers" in changes:
        credentials = context.vault.open(row.sealed)
        url, login = changes.get("url", (row.url, None))
        # What was meant for one origin must never be sent to another.
        if row.url and urls.origin(url) != urls.origin(row.url):
            credentials = attrs.evolve(credentials, headers={}, login=None)
        credentials = attrs.evolve(
            credentials,
            headers=changes.get("headers", credentials.headers),
            login=credentials.login if login is None else login,
        )
        row = _sealed(context, row._replace(url=url), credentials)
    if "events" in changes:
        row = row._replace(patterns=json.dumps(changes["events"]))
    if "state" in changes:
        state = changes["state"]
        row = states.moved_to(row, state, now, _SET_BY_HOST if state == "disabled" else None)
    if "rate_limit" in changes:
        row = pacing.with_rate(row, changes["rate_limit"], now)
    plain = {name: changes[name] for name in ("description", "metadata") if name in changes}
    return row._replace(updated_at=now, **plain)


def _blank(id: str, stamp: str, tenant: str, state: str, now: int) -> WebhookRow:
    return WebhookRow(
        id=id,
        stamp=stamp,
        tenant=tenant,
        state=state,
        url="",
        patterns="[]",
        description="",
        metadata="{}",
        shown_headers="{}",
        has_login=0,
        sealed="",
        rate_limit=None,
        held_until=0,
        failures=0,
        failing_since=None,
        disabled_reason=None,
        updated_at=now,
    )


def subscribe(tx: Transaction, row: WebhookRow) -> None:
    """Make `publish` find this webhook by its patterns, unless it takes no work."""
    tx.subscribe(row, patterns.folded(json.loads(row.patterns)) if states.is_open(row) else ())


def create(
    context: Context, tenant: str, id: str | None, secret: object, given: Mapping[str, object]
) -> tuple[WebhookRow, str]:
    changes = _check(context, given)
    credentials = Credentials(_check_secret(context, secret), {}, None)
    now = context.now()
    stamp = ids.new(now)
    blank = _blank(id or stamp, stamp, tenant, WebhookState.ACTIVE.value, now)
    row = _changed(context, _sealed(context, blank, credentials), changes, now)

    def work(tx: Transaction) -> None:
        if not tx.add_webhook(row):
            raise ConflictError(f"the webhook id {UUID(row.id)} is or was in use; choose another")
        subscribe(tx, row)

    context.write(work)
    return row, credentials.secret


def _rewrite(
    context: Context, id: str, change: Callable[[WebhookRow, int], WebhookRow]
) -> WebhookRow:
    def work(tx: Transaction) -> WebhookRow:
        old = lookups.webhook(tx, id, Lock.WAIT)
        new = change(old, context.now())
        tx.save_webhooks([new])
        if (new.patterns, new.state) != (old.patterns, old.state):
            subscribe(tx, new)
        return new

    return context.write(work)


def update(context: Context, id: str, given: Mapping[str, object]) -> WebhookRow:
    changes = _check(context, given)
    return _rewrite(context, id, lambda row, now: _changed(context, row, changes, now))


def delete(context: Context, id: str) -> None:
    _rewrite(context, id, lambda row, now: _blank(id, row.stamp, row.tenant, DELETED, now))
    # If a reader is in the way, the files lose the old secret as their pages are used again.
    with contextlib.suppress(StorageError):
        context.storage.scrub(thorough=False)


def rotate(context: Context, id: str, grace: int, secret: object) -> str:
    if grace and not context.format.supports_grace:
        raise InvalidInputError(
            "grace", f"needs room for two signatures, and {context.format.name} has one; pass 0"
        )
    new = _check_secret(context, secret)

    def change(row: WebhookRow, now: int) -> WebhookRow:
        old = context.vault.open(row.sealed)
        # Setting the same secret again, as a rerun script does, keeps the one before it.
        before = old.old_secret if new == old.secret and now < old.grace_until else old.secret
        keep = before if grace and before != new else None
        credentials = attrs.evolve(old, secret=new, old_secret=keep, grace_until=now + grace)
        return _sealed(context, row._replace(updated_at=now), credentials)

    _rewrite(context, id, change)
    return new


def reencrypt(context: Context) -> int:
    if not context.vault.encrypts:
        raise InvalidInputError("encryption_keys", "is empty; give the key to encrypt with")

    def batch(before: str, tx: Transaction) -> list[WebhookRow]:
        listed = tx.list_webhooks(None, Span(ids.FIRST, before, _REENCRYPT_BATCH))
        rows = tx.webhooks([row.id for row in listed], Lock.WAIT)
        tx.save_webhooks(
            [_sealed(context, row, context.vault.open(row.sealed)) for row in rows if row.sealed]
        )
        return listed

    count, before = 0, ids.LAST
    while True:
        with then_rest():
            rows = context.write(partial(batch, before))
        if not rows:
            context.storage.scrub(thorough=True)
            return count
        count, before = count + len(rows), rows[-1].stamp
