"""How a webhook moves between active, paused and disabled."""

from hookpost._rules.attempts import Result
from hookpost._values import times
from hookpost._webhooks import pacing
from hookpost.records import WebhookState
from hookpost.storage._rows import WebhookRow

FAILURES_TO_DISABLE = 20
_OPEN = (WebhookState.ACTIVE.value, WebhookState.PAUSED.value)


def is_open(webhook: WebhookRow) -> bool:
    """Whether work may be queued for it."""
    return webhook.state in _OPEN


def moved_to(webhook: WebhookRow, state: str, now: int, reason: str | None = None) -> WebhookRow:
    if state == webhook.state:
        return webhook
    if webhook.state == WebhookState.DISABLED or state == WebhookState.ACTIVE:
        webhook = webhook._replace(failures=0, failing_since=None)
    webhook = pacing.with_pause(webhook, state == WebhookState.PAUSED)
    return webhook._replace(state=str(state), disabled_reason=reason, updated_at=now)


def after(webhook: WebhookRow, result: Result, disable_after: int | None, now: int) -> WebhookRow:
    """The webhook once this result is counted."""
    if result.succeeded and not webhook.failures:
        return webhook
    endpoint = result.attempt.endpoint
    # Neither a dead worker nor an earlier URL says anything about today's receiver.
    if (
        result.lost
        or not is_open(webhook)
        or not endpoint
        or str(endpoint.target.url) != webhook.url
    ):
        return webhook
    if result.succeeded:
        return webhook._replace(failures=0, failing_since=None)
    since = result.ended_at if webhook.failing_since is None else webhook.failing_since
    webhook = webhook._replace(failures=webhook.failures + 1, failing_since=since)
    if result.reply.status == 410:
        return moved_to(webhook, WebhookState.DISABLED, now, "the receiver answered 410 Gone")
    failed_long = disable_after is not None and result.ended_at - since >= disable_after
    if failed_long and webhook.failures >= FAILURES_TO_DISABLE:
        reason = f"it has been failing since {times.to_text(times.to_datetime(since))}"
        return moved_to(webhook, WebhookState.DISABLED, now, reason)
    return webhook
