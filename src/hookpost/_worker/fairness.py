"""How one worker shares its slots: between tenants first, then between a tenant's webhooks.

The next slot goes to the tenant that has fewest, and there to the webhook that has fewest. A slot
cannot be taken back, so nobody may take the last ones: each stops at a multiple of what is still
free. One tenant alone thus fills seven eighths of the slots, and whoever comes next finds the rest.

A tenant's webhooks likewise leave a twelfth of its share to the next of them.
Webhooks that are slow or failing count together as one more such party, whatever their tenants.
A webhook also has a window, which grows while it succeeds and halves when it is overloaded.
"""

import heapq
from collections import Counter
from itertools import islice

from hookpost._http.messages import Reply
from hookpost._worker.roster import Profile, Roster, Standing

_TENANT_MULTIPLE = 7
_WEBHOOK_MULTIPLE = 11
_MULTIPLES = {Standing.ERRING: 1, Standing.HANGING: 1}
_FIRST_WINDOW = 4
_REMEMBERED = 100_000


class Slots:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self.free = concurrency
        self._of_webhook: Counter[str] = Counter()
        self._of_tenant: Counter[str] = Counter()
        self._busy_webhooks: Counter[str] = Counter()
        self._of_standing = dict.fromkeys(Standing, 0)
        self._windows: dict[str, int] = {}

    def offer(self, roster: Roster) -> dict[str, int]:
        """How many attempts each of the roster's webhooks may start."""
        offers: dict[str, int] = {}
        waiting = self._waiting_tenants(roster)
        given: list[tuple[str, Profile]] = []
        while waiting and self.free:
            _, place, profile, webhooks = waiting[0]
            if not webhooks:
                webhooks += self._waiting_webhooks(roster, profile)
            id = self._next_webhook(webhooks, profile) if self._has_room(profile) else None
            if id is None:
                heapq.heappop(waiting)
                continue
            self.take(id, profile)
            given.append((id, profile))
            offers[id] = offers.get(id, 0) + 1
            heapq.heapreplace(waiting, (self._of_tenant[profile.tenant], place, profile, webhooks))
        # An offer is not yet an attempt.
        for id, profile in given:
            self._give_back(id, profile)
        return offers

    def take(self, webhook_id: str, profile: Profile) -> None:
        self.free -= 1
        self._of_webhook[webhook_id] += 1
        if self._of_webhook[webhook_id] == 1:
            self._busy_webhooks[profile.tenant] += 1
        self._of_tenant[profile.tenant] += 1
        self._of_standing[profile.standing] += 1

    def release(self, webhook_id: str, profile: Profile, reply: Reply) -> None:
        """`profile` is the one that the slot was taken with."""
        self._give_back(webhook_id, profile)
        window = self._window(webhook_id, profile)
        if reply.status in (429, 503) or (reply.error or "").startswith("timeout"):
            self._windows[webhook_id] = max(1, window // 2)
        elif reply.status is not None and window < self._concurrency:
            self._windows[webhook_id] = window + 1
        if len(self._windows) > _REMEMBERED:
            self._windows.clear()

    def _give_back(self, webhook_id: str, profile: Profile) -> None:
        self.free += 1
        self._of_standing[profile.standing] -= 1
        _count_down(self._of_webhook, webhook_id)
        _count_down(self._of_tenant, profile.tenant)
        if webhook_id not in self._of_webhook:
            _count_down(self._busy_webhooks, profile.tenant)

    def _window(self, webhook_id: str, profile: Profile) -> int:
        first = 1 if profile.standing is Standing.HANGING else _FIRST_WINDOW
        return self._windows.get(webhook_id, first)

    def _has_room(self, profile: Profile) -> bool:
        within_share = self._of_tenant[profile.tenant] < _TENANT_MULTIPLE * self.free
        return within_share and self._standing_has_room(profile.standing)

    def _standing_has_room(self, standing: Standing) -> bool:
        if standing is Standing.GOOD:
            return True
        troubled = self._concurrency - self.free - self._of_standing[Standing.GOOD]
        multiple = _MULTIPLES.get(standing, _TENANT_MULTIPLE)
        return (
            troubled < _TENANT_MULTIPLE * self.free
            and self._of_standing[standing] < multiple * self.free
        )

    def _waiting_tenants(
        self, roster: Roster
    ) -> list[tuple[int, int, Profile, list[tuple[int, int, str]]]]:
        """A heap of tenants by their slots, each with room for a heap of its webhooks."""
        waiting: list[tuple[int, int, Profile, list[tuple[int, int, str]]]] = []
        # Those that have slots may get no more, so it takes this many to be sure of filling all.
        enough = self.free + len(self._of_tenant)
        for standing, tenants in roster.tenants.items():
            if tenants and self._standing_has_room(standing):
                for tenant in islice(tenants, enough):
                    profile = Profile(tenant, standing)
                    waiting.append((self._of_tenant[tenant], len(waiting), profile, []))
        heapq.heapify(waiting)
        return waiting

    def _waiting_webhooks(self, roster: Roster, profile: Profile) -> list[tuple[int, int, str]]:
        listed = roster.tenants[profile.standing][profile.tenant]
        enough = self.free + self._of_tenant[profile.tenant]
        waiting = [(self._of_webhook[id], n, id) for n, id in enumerate(islice(listed, enough))]
        heapq.heapify(waiting)
        return waiting

    def _next_webhook(self, waiting: list[tuple[int, int, str]], profile: Profile) -> str | None:
        # This is how many more slots the tenant could take.
        room = (_TENANT_MULTIPLE * self.free - self._of_tenant[profile.tenant]) / (
            _TENANT_MULTIPLE + 1
        )
        share = _WEBHOOK_MULTIPLE * room / (self._busy_webhooks[profile.tenant] or 1)
        while waiting:
            has, place, id = waiting[0]
            if has < self._window(id, profile) and has < share:
                heapq.heapreplace(waiting, (has + 1, place, id))
                return id
            heapq.heappop(waiting)
        return None


def _count_down(counts: Counter[str], key: str) -> None:
    if left := counts.pop(key) - 1:
        counts[key] = left
