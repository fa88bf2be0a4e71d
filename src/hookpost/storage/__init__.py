"""The `Storage` protocol, what a backend's author needs with it, and the built-in backends."""

from hookpost.storage._memory import MemoryStorage
from hookpost.storage._protocol import HostConnection, Lock, Storage, Transaction
from hookpost.storage._rows import (
    DELETED,
    EventRow,
    JobRow,
    JobState,
    Lane,
    Line,
    LogRow,
    Match,
    Pair,
    Span,
    Tally,
    WebhookRow,
)
from hookpost.storage._sqlite import SQLiteStorage

__all__ = [
    "DELETED",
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
    "SQLiteStorage",
    "Span",
    "Storage",
    "Tally",
    "Transaction",
    "WebhookRow",
]
