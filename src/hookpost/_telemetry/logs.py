"""Standard logging under `hookpost`, with ids as fields."""

import logging
from collections.abc import Iterable
from uuid import UUID

from hookpost._values import urls
from hookpost.storage import LogRow, WebhookRow

logger = logging.getLogger("hookpost")


def finished(rows: Iterable[LogRow]) -> None:
    """A success is debug, a failure that will be retried is info, and a final one a warning."""
    debugging = logger.isEnabledFor(logging.DEBUG)
    for row in rows:
        if row.succeeded:
            if not debugging:
                continue
            level, outcome = logging.DEBUG, "succeeded"
        elif row.next_retry_at is not None:
            level, outcome = logging.INFO, "failed and will be retried"
        else:
            level, outcome = logging.WARNING, "failed and will not be retried"
        if logger.isEnabledFor(level):
            fields = {
                "delivery_id": str(UUID(row.id)),
                "webhook_id": str(UUID(row.webhook_id)),
                "event_id": str(UUID(row.event_id)),
                "attempt": row.attempt,
                "response_status": row.response_status,
                "duration_ms": row.duration_ms,
            }
            logger.log(
                level,
                "attempt %d at webhook %s %s (%s)",
                row.attempt,
                fields["webhook_id"],
                outcome,
                row.error or row.response_status,
                extra=fields,
            )


def disabled(webhook: WebhookRow) -> None:
    id = str(UUID(webhook.id))
    logger.warning(
        "webhook %s at %s was disabled: %s",
        id,
        urls.origin(webhook.url),
        webhook.disabled_reason,
        extra={"webhook_id": id},
    )
