"""What the templates ask about a record, as in `event is scheduled`."""

from datetime import datetime

from hookpost import Event, Webhook


def is_scheduled(event: Event, now: datetime) -> bool:
    """Whether its time is still to come."""
    return event.deliver_at is not None and event.deliver_at > now


def is_sendable(event: Event, webhook: Webhook, now: datetime) -> bool:
    return webhook.state.is_open and event.cancelled_at is None and not is_scheduled(event, now)
