"""Send webhooks from your application: signed, retried and logged, with no server or broker."""

from typing import TYPE_CHECKING

from hookpost._values.lazy import lazy_names
from hookpost.errors import (
    ConflictError,
    DeletedError,
    ForbiddenError,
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
        Activity,
        Alert,
        AlertKind,
        ClientCert,
        DeliveryStatus,
        Event,
        EventType,
        NewEvent,
        OAuth2,
        Outcome,
        OutcomeState,
        Page,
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
                "Activity Alert AlertKind ClientCert DeliveryStatus Event EventType NewEvent "
                "OAuth2 Outcome OutcomeState Page ReceivedEvent Stats Webhook WebhookDelivery "
                "WebhookState"
            ),
            "hookpost.signing": "sign verify",
            "hookpost.storage": "MemoryStorage SQLiteStorage",
        },
    )

__all__ = [
    "Activity",
    "Alert",
    "AlertKind",
    "ClientCert",
    "ConflictError",
    "DeletedError",
    "DeliveryStatus",
    "Dispatcher",
    "Event",
    "EventType",
    "ForbiddenError",
    "HookpostError",
    "InvalidInputError",
    "MemoryStorage",
    "NewEvent",
    "NotFoundError",
    "OAuth2",
    "Outcome",
    "OutcomeState",
    "Page",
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
