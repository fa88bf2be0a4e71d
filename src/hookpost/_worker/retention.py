"""Prune what is older than `retention`, a batch at a time between the worker's turns."""

from collections.abc import Iterator

from hookpost._events import pruning
from hookpost._stored.database import Database, then_rest
from hookpost._values.times import SECOND

_INTERVAL = 60 * SECOND


class Retention:
    def __init__(self, database: Database, keep: int | None) -> None:
        self._database = database
        self._keep = keep
        self._next_pass_at = 0
        self._batches: Iterator[int] | None = None

    def step(self) -> bool:
        """Delete a batch if a pass is due or under way. Return whether there may be more."""
        keep = self._keep
        if keep is None:
            return False
        if self._batches is None:
            now = self._database.now()
            # A pass that is further off than the interval was set by a wrong clock.
            if 0 < self._next_pass_at - now <= _INTERVAL:
                return False
            self._next_pass_at = now + min(keep, _INTERVAL)
            self._batches = pruning.batches(self._database, now - keep)
        with then_rest():
            if next(self._batches, None) is None:
                self._batches = None
        return self._batches is not None
