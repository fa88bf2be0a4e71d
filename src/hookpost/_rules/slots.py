"""How one worker shares its slots among webhooks, so that none can hold up the rest.

Any webhook may take one slot. Its further slots are bounded by a window, which grows while it
answers. Wide windows that suddenly hang would still fill every slot, so all further slots
together take at most half.
"""

import heapq
from collections import Counter
from collections.abc import Iterable

from hookpost._rules.attempts import Reply

_FIRST_WINDOW = 4
_REMEMBERED = 50_000


class Slots:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._used = 0
        self._held: Counter[str] = Counter()
        self._windows: dict[str, int] = {}

    @property
    def free(self) -> int:
        return self._concurrency - self._used

    @property
    def busy_webhooks(self) -> int:
        return len(self._held)

    def offer(self, webhook_ids: Iterable[str]) -> dict[str, int]:
        """How many attempts each may start. The next slot always goes to who holds fewest."""
        free = self.free
        half = self._concurrency // 2
        spare = half - (self._used - len(self._held))
        waiting = [(self._held.get(id, 0), place, id) for place, id in enumerate(webhook_ids)]
        heapq.heapify(waiting)
        offers: dict[str, int] = {}
        while waiting and free:
            held, place, id = waiting[0]
            if held:
                window = self._windows.get(id)
                # Webhooks that have never answered leave half of the spare slots to the others.
                if held >= (window or _FIRST_WINDOW) or spare <= (0 if window else half // 2):
                    heapq.heappop(waiting)
                    continue
                spare -= 1
            free -= 1
            offers[id] = offers.get(id, 0) + 1
            heapq.heapreplace(waiting, (held + 1, place, id))
        return offers

    def take(self, webhook_ids: list[str]) -> None:
        self._used += len(webhook_ids)
        self._held.update(webhook_ids)
        if len(self._windows) > _REMEMBERED:
            self._windows.clear()

    def release(self, webhook_id: str, reply: Reply) -> None:
        self._used -= 1
        if held := self._held.pop(webhook_id) - 1:
            self._held[webhook_id] = held
        window = self._windows.get(webhook_id, _FIRST_WINDOW)
        if reply.status in (429, 503) or (reply.error or "").startswith("timeout"):
            self._windows[webhook_id] = max(1, window // 2)
        elif reply.status is not None and window < self._concurrency:
            self._windows[webhook_id] = window + 1
