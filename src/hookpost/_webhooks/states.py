"""How a webhook moves between its states."""

from uuid import UUID

from msgspec.structs import replace

from hookpost._stored import lookups
from hookpost.errors import ConflictError
from hookpost.records import WebhookState
from hookpost.storage import Lock, Transaction, WebhookRow

OPEN = frozenset(state.value for state in WebhookState if state.is_open)
"""The states in which a webhook takes work. In all others it is closed."""


def is_open(webhook: WebhookRow) -> bool:
    return webhook.state in OPEN


def lock_open(tx: Transaction, id: str) -> WebhookRow:
    """Lock a webhook in order to queue work for it."""
    webhook = lookups.webhook(tx, id, Lock.WAIT)
    if not is_open(webhook):
        raise ConflictError(f"webhook {UUID(id)} is {webhook.state}; it must be made active first")
    return webhook


def moved_to(webhook: WebhookRow, state: WebhookState, now: int, reason: str) -> WebhookRow:
    """`reason` is kept if the new state is a closed one."""
    if state == webhook.state:
        return webhook
    moved = replace(webhook, state=state.value, disabled_reason=None, updated_at=now)
    if not is_open(moved):
        return replace(having_missed(moved, now), disabled_reason=reason)
    return moved if is_open(webhook) else without_failures(moved)


def without_failures(webhook: WebhookRow) -> WebhookRow:
    return replace(
        webhook,
        failures=0,
        failing_since=None,
        last_failed_at=None,
        last_answer_seen=None,
        strikes=0,
        strikes_since=None,
        last_strike_at=None,
        strikes_end_at=None,
    )


def having_missed(webhook: WebhookRow, time: int) -> WebhookRow:
    """The webhook once it is known to lack an event of this time."""
    since = time if webhook.missed_since is None else min(webhook.missed_since, time)
    return replace(webhook, missed_since=since, misses=webhook.misses + 1)
