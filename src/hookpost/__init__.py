"""Send webhooks from your application: signed, retried and logged, with no server or broker."""

from typing import TYPE_CHECKING

from hookpost._base.lazy import lazy_names
from hookpost.errors import (
    ConflictError,
    HookpostError,
    InvalidInputError,
    NotFoundError,
    StorageError,
    VerificationError,
)

if TYPE_CHECKING:
    from hookpost._api.dispatcher import Dispatcher, TenantView
    from hookpost._rules.retry import RetryPolicy
    from hookpost.receiving import receive
    from hookpost.records import (
        DeliveryStatus,
        Event,
        NewEvent,
        ReceivedEvent,
        Stats,
        Webhook,
        WebhookDelivery,
        WebhookState,
    )
    from hookpost.signing import sign, verify
    from hookpost.storage import MemoryStorage, SQLiteStorage
else:
    __getattr__ = lazy_names(
        globals(),
        {
            "hookpost._api.dispatcher": "Dispatcher TenantView",
            "hookpost._rules.retry": "RetryPolicy",
            "hookpost.receiving": "receive",
            "hookpost.records": (
                "DeliveryStatus Event NewEvent ReceivedEvent Stats Webhook WebhookDelivery "
                "WebhookState"
            ),
            "hookpost.signing": "sign verify",
            "hookpost.storage": "MemoryStorage SQLiteStorage",
        },
    )

__all__ = [
    "ConflictError",
    "DeliveryStatus",
    "Dispatcher",
    "Event",
    "HookpostError",
    "InvalidInputError",
    "MemoryStorage",
    "NewEvent",
    "NotFoundError",
    "ReceivedEvent",
    "RetryPolicy",
    "SQLiteStorage",
    "Stats",
    "StorageError",
    "TenantView",
    "VerificationError",
    "Webhook",
    "WebhookDelivery",
    "WebhookState",
    "receive",
    "sign",
    "verify",
]
