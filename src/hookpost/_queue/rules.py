"""The dispatcher's options that rule the queue."""

import attrs

from hookpost._queue.retries import RetryPolicy
from hookpost._queue.signing import Signer


@attrs.frozen(kw_only=True)
class Rules:
    """Spans of time are microseconds."""

    signer: Signer
    retry: RetryPolicy
    timeout: int
    disable_after: int | None
    callbacks: frozenset[str]
    """The names of the callbacks that the host has given. Only their calls are stored."""
