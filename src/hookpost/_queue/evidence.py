"""What an attempt says about its receiver, and when that is enough to disable the webhook.

A strike is a failure that cannot be the sender's doing: it has a status, or else other receivers
answered meanwhile. Only strikes lead to an alert or to disabling.
"""

from msgspec.structs import replace

from hookpost._queue.attempts import Result
from hookpost._values import times
from hookpost._values.times import HOUR, MINUTE
from hookpost._webhooks import states
from hookpost.records import WebhookState
from hookpost.storage import Transaction, WebhookRow

_STRIKES_TO_DISABLE = 20
_STRIKES_TO_ALERT = 3
_TIME_TO_ALERT = 30 * MINUTE
# The default schedule waits 24 hours and a fifth at most. A longer silence is no failure.
_SILENCE = 29 * HOUR
_SLOW_MS = 500
_ANSWERED_AT = "answered_at"
NOTE_EVERY = MINUTE
"""How often a worker that gets answers says so to the others."""


def last_answer(tx: Transaction) -> int:
    """When any worker last noted an answer from any receiver."""
    return int(tx.note(_ANSWERED_AT) or 0)


def note_answer(tx: Transaction, now: int) -> None:
    tx.set_note(_ANSWERED_AT, str(now))


def after(
    webhook: WebhookRow, result: Result, *, answered_at: int, disable_after: int | None, now: int
) -> WebhookRow:
    """The webhook once this result is counted. `answered_at` is as from `last_answer`."""
    then = result.attempt.webhook
    # Neither the sender's own fault nor an earlier URL or login says anything about the receiver.
    if then is None or result.is_senders_fault or not states.is_open(webhook):
        return webhook
    if then.sealed != webhook.sealed and not result.succeeded:
        return webhook
    is_slow = (result.reply.duration_ms or 0) >= _SLOW_MS or result.reply.timed_out
    if is_slow != webhook.is_slow:
        webhook = replace(webhook, is_slow=int(is_slow))
    if result.succeeded:
        if webhook.failures or webhook.alerted:
            return replace(states.without_failures(webhook), alerted=0)
        return webhook
    if not result.attempt.event.is_ping:
        webhook = _failed(webhook, result, answered_at, disable_after, now)
    if result.reply.status == 410:
        return states.moved_to(
            webhook, WebhookState.DISABLED, now, "the receiver answered 410 Gone"
        )
    return webhook


def is_due_an_alert(webhook: WebhookRow) -> bool:
    if webhook.alerted or webhook.strikes < _STRIKES_TO_ALERT or not states.is_open(webhook):
        return False
    return _struck_for(webhook) >= _TIME_TO_ALERT


def awaiting(webhook: WebhookRow, result: Result, retry_at: int) -> WebhookRow:
    """The wait for a strike's retry is no silence, however long the policy makes it."""
    if result.is_senders_fault or (webhook.last_strike_at or 0) < result.ended_at:
        return webhook
    if webhook.strikes_end_at is None or retry_at + HOUR <= webhook.strikes_end_at:
        return webhook
    if retry_at - (webhook.last_failed_at or 0) < _SILENCE:
        return webhook
    return replace(webhook, strikes_end_at=retry_at + HOUR)


def _failed(
    webhook: WebhookRow, result: Result, answered_at: int, disable_after: int | None, now: int
) -> WebhookRow:
    ended_at = result.ended_at
    if _streak_is_over(webhook, ended_at):
        webhook = states.without_failures(webhook)
    others_answer = abs(
        ended_at - answered_at
    ) <= 2 * NOTE_EVERY or webhook.last_answer_seen not in (None, answered_at)
    webhook = replace(
        webhook,
        failures=webhook.failures + 1,
        failing_since=webhook.failing_since or ended_at,
        last_failed_at=ended_at,
        last_answer_seen=answered_at,
    )
    if result.reply.status is None and not others_answer:
        return webhook
    webhook = _struck(webhook, ended_at)
    if disable_after is None or webhook.strikes < _STRIKES_TO_DISABLE:
        return webhook
    if _struck_for(webhook) < disable_after:
        return webhook
    since = times.to_text(times.to_datetime(webhook.failing_since or ended_at))
    return states.moved_to(
        webhook, WebhookState.DISABLED, now, f"it has been failing since {since}"
    )


def _streak_is_over(webhook: WebhookRow, time: int) -> bool:
    last = webhook.last_failed_at
    if last is None:
        return False
    # A failure that lies ahead was timed by a wrong clock.
    return last > time + HOUR or time > max(last + _SILENCE, webhook.strikes_end_at or 0)


def _struck(webhook: WebhookRow, time: int) -> WebhookRow:
    end_at = webhook.strikes_end_at
    if end_at is None or time > end_at:
        webhook = replace(webhook, strikes=0, strikes_since=time)
    return replace(
        webhook,
        strikes=webhook.strikes + 1,
        last_strike_at=time,
        strikes_end_at=max(time + _SILENCE, end_at or 0),
    )


def _struck_for(webhook: WebhookRow) -> int:
    return (webhook.last_strike_at or 0) - (webhook.strikes_since or 0)
