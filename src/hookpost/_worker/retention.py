"""Prune what is older than `retention`, a batch at a time between the worker's turns."""

from collections.abc import Iterator

from hookpost._queue import pruning
from hookpost._queue.context import Context, then_rest
from hookpost._values.times import SECOND

_INTERVAL = 60 * SECOND


class Retention:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._next_pass_at = 0
        self._batches: Iterator[int] | None = None

    def step(self) -> bool:
        """Delete a batch if a pass is due or under way. Return whether there may be more."""
        keep = self._context.retention
        if keep is None:
            return False
        if self._batches is None:
            now = self._context.now()
            if now < self._next_pass_at:
                return False
            self._next_pass_at = now + min(keep, _INTERVAL)
            self._batches = pruning.batches(self._context, now - keep)
        with then_rest():
            if next(self._batches, None) is None:
                self._batches = None
        return self._batches is not None
