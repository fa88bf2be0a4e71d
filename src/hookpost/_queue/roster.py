"""The webhooks that one worker believes to have ready work, in the order of their turns."""

from collections.abc import Iterable
from itertools import islice

from hookpost._values import ids
from hookpost.storage import Transaction


class Roster:
    """A walk over the jobs' index fills it, at one seek a webhook however long its backlog."""

    def __init__(self, stretch: int) -> None:
        self._stretch = stretch
        self._cursor = ids.FIRST
        self._waiting: dict[str, None] = {}

    @property
    def runs_low(self) -> bool:
        """Whether the walk is unfinished, and too few are listed to fill the slots."""
        return self.mid_walk and len(self._waiting) < self._stretch

    @property
    def mid_walk(self) -> bool:
        return self._cursor != ids.FIRST

    def walk(self, tx: Transaction, now: int, soon: int) -> int:
        """List the next stretch. Return when the first that is held comes free, or else `soon`."""
        found = tx.ready_webhooks(self._cursor, soon, self._stretch)
        self._cursor = found[-1][0] if len(found) == self._stretch else ids.FIRST
        self.add([id for id, held_until in found if held_until <= now])
        return min([soon, *(held_until for _, held_until in found if held_until > now)])

    def first(self, count: int) -> list[str]:
        return list(islice(self._waiting, count))

    def add(self, webhook_ids: Iterable[str]) -> None:
        self._waiting.update(dict.fromkeys(webhook_ids))

    def drop(self, webhook_ids: Iterable[str]) -> None:
        for id in webhook_ids:
            self._waiting.pop(id, None)

    def send_to_back(self, webhook_ids: set[str]) -> None:
        self.drop(webhook_ids)
        self.add(webhook_ids)
