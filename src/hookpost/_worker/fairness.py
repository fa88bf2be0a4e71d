"""How one worker shares its slots: between tenants first, then between a tenant's webhooks.

The next slot goes to the tenant that has fewest, and there to the webhook that has fewest. A slot
cannot be taken back, so nobody may take the last ones: each stops at a multiple of what is still
free. One tenant alone thus fills eleven twelfths of the slots, and the next one finds the rest.
A tenant's busy webhooks likewise leave a ninth of its share to its others. A host without tenants
is like one tenant whose share is all the slots.

Webhooks that are slow or failing also count together, whatever their tenants, and stop in the same
way. Last, each webhook has a window, which grows while it answers and halves when it is overloaded.
"""

import heapq
from itertools import islice

import attrs

from hookpost._http.messages import Reply
from hookpost._worker.roster import Profile, Roster, Standing

_TENANT_MULTIPLE = 11
_WEBHOOK_MULTIPLE = 8
_TROUBLED_MULTIPLE = 7
_STANDING_MULTIPLES = {Standing.SLOW: _TROUBLED_MULTIPLE, Standing.ERRING: 1, Standing.HANGING: 1}
_FIRST_WINDOW = 4
_REMEMBERED = 100_000

_Queue = list[tuple[int, int, str]]
"""A heap of webhooks: the slots that each has, its place in the roster, and its id."""


@attrs.define
class _Use:
    """Who has how many slots."""

    free: int
    has_tenants: bool = True
    troubled: int = 0
    """The slots of all webhooks that are not in good standing."""
    of_standing: dict[Standing, int] = attrs.Factory(dict)
    of_tenant: dict[str, int] = attrs.Factory(dict)
    of_webhook: dict[str, int] = attrs.Factory(dict)
    busy_webhooks: dict[str, int] = attrs.Factory(dict)
    """For each tenant, how many of its webhooks have any."""

    def change(self, webhook_id: str, profile: Profile, slots: int) -> None:
        tenant, standing = profile
        self.free -= slots
        _add(self.of_tenant, tenant, slots)
        was_busy = webhook_id in self.of_webhook
        _add(self.of_webhook, webhook_id, slots)
        if was_busy != (webhook_id in self.of_webhook):
            _add(self.busy_webhooks, tenant, -1 if was_busy else 1)
        if standing:
            self.troubled += slots
            self.of_standing[standing] = self.of_standing.get(standing, 0) + slots

    def copy(self) -> "_Use":
        counts = self.of_tenant.copy(), self.of_webhook.copy(), self.busy_webhooks.copy()
        return _Use(self.free, self.has_tenants, self.troubled, self.of_standing.copy(), *counts)

    def has_room_for(self, standing: Standing) -> bool:
        return standing is Standing.GOOD or (
            self.troubled < _TROUBLED_MULTIPLE * self.free
            and self.of_standing.get(standing, 0) < _STANDING_MULTIPLES[standing] * self.free
        )

    def share_of_a_webhook(self, tenant: str) -> float:
        """A webhook of this tenant may take a slot while it has fewer than this."""
        left_to_tenant: float = self.free
        if self.has_tenants:
            spare = _TENANT_MULTIPLE * self.free - self.of_tenant.get(tenant, 0)
            left_to_tenant = spare / (_TENANT_MULTIPLE + 1)
        return _WEBHOOK_MULTIPLE * left_to_tenant / self.busy_webhooks.get(tenant, 1)


class Slots:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self._use = _Use(concurrency)
        self._windows: dict[str, int] = {}

    def offer(self, roster: Roster, *, has_tenants: bool) -> dict[str, int]:
        """How many attempts each of the roster's webhooks may start."""
        self._use.has_tenants = has_tenants
        use, offers = self._use.copy(), dict[str, int]()
        tenants = self._tenants(roster)
        queues: dict[Profile, _Queue] = {}
        while tenants and use.free:
            _, place, profile = tenants[0]
            if profile not in queues:
                queues[profile] = self._webhooks(roster, profile)
            id = self._next_webhook(use, queues[profile], profile)
            if id is None:
                heapq.heappop(tenants)
                continue
            use.change(id, profile, 1)
            offers[id] = offers.get(id, 0) + 1
            heapq.heapreplace(tenants, (use.of_tenant[profile.tenant], place, profile))
        return offers

    def take(self, webhook_id: str, profile: Profile, slots: int) -> None:
        self._use.change(webhook_id, profile, slots)

    def release(self, webhook_id: str, profile: Profile, reply: Reply) -> None:
        """`profile` is the one that the slot was taken with."""
        self._use.change(webhook_id, profile, -1)
        window = self._windows.get(webhook_id) or _first_window(profile)
        if reply.status in (429, 503) or reply.timed_out:
            self._windows[webhook_id] = max(1, window // 2)
        elif reply.status is not None and window < self._concurrency:
            self._windows[webhook_id] = window + 1
        if len(self._windows) > _REMEMBERED:
            self._windows.clear()

    def _tenants(self, roster: Roster) -> list[tuple[int, int, Profile]]:
        """A heap like a `_Queue`. A tenant is in it once for each standing of its webhooks."""
        use = self._use
        waiting: list[tuple[int, int, Profile]] = []
        # Those that have slots may get no more, so it takes this many to be sure of filling all.
        enough = use.free + len(use.of_tenant)
        for standing, tenants in roster.tenants.items():
            for tenant in islice(tenants, enough if use.has_room_for(standing) else 0):
                has = use.of_tenant.get(tenant, 0)
                waiting.append((has, len(waiting), Profile(tenant, standing)))
        heapq.heapify(waiting)
        return waiting

    def _webhooks(self, roster: Roster, profile: Profile) -> _Queue:
        use = self._use
        enough = use.free + use.busy_webhooks.get(profile.tenant, 0)
        listed = islice(roster.tenants[profile.standing][profile.tenant], enough)
        waiting = [(use.of_webhook.get(id, 0), place, id) for place, id in enumerate(listed)]
        heapq.heapify(waiting)
        return waiting

    def _next_webhook(self, use: _Use, waiting: _Queue, profile: Profile) -> str | None:
        share = use.share_of_a_webhook(profile.tenant) if use.has_room_for(profile.standing) else 0
        while waiting and waiting[0][0] < share:
            has, place, id = waiting[0]
            if has < (self._windows.get(id) or _first_window(profile)):
                heapq.heapreplace(waiting, (has + 1, place, id))
                return id
            heapq.heappop(waiting)
        return None


def _first_window(profile: Profile) -> int:
    return 1 if profile.standing is Standing.HANGING else _FIRST_WINDOW


def _add(counts: dict[str, int], key: str, more: int) -> None:
    if total := counts.pop(key, 0) + more:
        counts[key] = total
