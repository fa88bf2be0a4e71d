"""Whose records a caller may reach. Every tenant check is here."""

from hookpost._queue import lookups
from hookpost._queue.context import Context
from hookpost._values import checks, ids
from hookpost._values.checks import UNSET
from hookpost.errors import InvalidInputError
from hookpost.storage import Transaction


class AllTenants:
    """Turns a caller's tenants and ids into their stored forms."""

    def tenant(self, given: object) -> str:
        """The tenant of something new."""
        return checks.tenant(given)

    def filter(self, given: object) -> str | None:
        """The tenant of a listing, or `None` for all."""
        return None if given is UNSET else checks.tenant(given)

    def id(self, kind: str, given: object, field: str) -> str:
        """The id of a webhook, an event or a delivery."""
        return ids.parse(given, field)


class OneTenant(AllTenants):
    def __init__(self, context: Context, tenant: object) -> None:
        self._context = context
        self._tenant = checks.tenant(tenant)

    def tenant(self, given: object) -> str:
        if given is not None and given is not UNSET and checks.tenant(given) != self._tenant:
            raise InvalidInputError("tenant", "differs from this view's tenant; leave it out")
        return self._tenant

    def filter(self, given: object) -> str:
        return self.tenant(given)

    def id(self, kind: str, given: object, field: str) -> str:
        id = ids.parse(given, field)
        # A record's tenant never changes, so this check cannot go stale.
        if self._context.read(lambda tx: _owner(tx, kind, id)) != self._tenant:
            raise lookups.missing(kind, id)
        return id


def _owner(tx: Transaction, kind: str, id: str) -> str:
    if kind == "event":
        return lookups.event(tx, id, content=False).tenant
    webhook_id = lookups.delivery(tx, id).webhook_id if kind == "delivery" else id
    return lookups.webhook(tx, webhook_id, or_deleted=True).tenant
