"""What the templates ask about a record, as in `webhook is open`."""

from datetime import datetime

from hookpost import Event, Webhook, WebhookState


def is_open(webhook: Webhook) -> bool:
    """Whether it takes work."""
    return webhook.state in (WebhookState.ACTIVE, WebhookState.PAUSED)


def is_scheduled(event: Event, now: datetime) -> bool:
    """Whether its time is still to come."""
    return event.deliver_at is not None and event.deliver_at > now


def is_sendable(event: Event, webhook: Webhook, now: datetime) -> bool:
    return is_open(webhook) and event.cancelled_at is None and not is_scheduled(event, now)
