"""Send webhooks from your application: signed, retried and logged, with no server or broker."""

from typing import TYPE_CHECKING

from hookpost._values.lazy import lazy_names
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
    from hookpost._queue.retries import RetryPolicy
    from hookpost.receiving import receive
    from hookpost.records import (
        ClientCert,
        DeliveryStatus,
        Event,
        EventType,
        NewEvent,
        OAuth2,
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
            "hookpost._queue.retries": "RetryPolicy",
            "hookpost.receiving": "receive",
            "hookpost.records": (
                "DeliveryStatus Event NewEvent ReceivedEvent Stats Webhook WebhookDelivery "
                "WebhookState ClientCert EventType OAuth2"
            ),
            "hookpost.signing": "sign verify",
            "hookpost.storage": "MemoryStorage SQLiteStorage",
        },
    )

__all__ = [
    "ClientCert",
    "ConflictError",
    "DeliveryStatus",
    "Dispatcher",
    "Event",
    "EventType",
    "HookpostError",
    "InvalidInputError",
    "MemoryStorage",
    "NewEvent",
    "NotFoundError",
    "OAuth2",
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
