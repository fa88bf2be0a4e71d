"""The `Storage` protocol, what a backend's author needs, the built-in backends, and `copy`."""

from typing import TYPE_CHECKING

from hookpost._values.lazy import lazy_names
from hookpost.storage._protocol import BorrowedStorage, HostConnection, Lock, Storage, Transaction
from hookpost.storage._rows import (
    DELETED,
    ActivityRow,
    Batch,
    BodyRow,
    CallRow,
    EventMatch,
    EventRow,
    JobRow,
    JobState,
    Lane,
    Line,
    LogRow,
    Match,
    Pair,
    ReceiptRow,
    Span,
    SubscriptionRow,
    TagRow,
    Topic,
    WebhookRow,
)
from hookpost.storage._sqlite.memory import MemoryStorage
from hookpost.storage._sqlite.storage import SQLiteStorage

if TYPE_CHECKING:
    from hookpost.storage._copy.copying import CopyProgress, copy, reopen
else:
    __getattr__ = lazy_names(
        globals(), {"hookpost.storage._copy.copying": "CopyProgress copy reopen"}
    )

__all__ = [
    "DELETED",
    "ActivityRow",
    "Batch",
    "BodyRow",
    "BorrowedStorage",
    "CallRow",
    "CopyProgress",
    "EventMatch",
    "EventRow",
    "HostConnection",
    "JobRow",
    "JobState",
    "Lane",
    "Line",
    "Lock",
    "LogRow",
    "Match",
    "MemoryStorage",
    "Pair",
    "ReceiptRow",
    "SQLiteStorage",
    "Span",
    "Storage",
    "SubscriptionRow",
    "TagRow",
    "Topic",
    "Transaction",
    "WebhookRow",
    "copy",
    "reopen",
]
