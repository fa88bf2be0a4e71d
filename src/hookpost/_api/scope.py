"""Whose records a caller may reach, and what it may do with them. Every such check is here."""

import attrs
from msgspec.structs import replace

from hookpost._history import outcomes
from hookpost._stored import lookups, views
from hookpost._stored.database import Database
from hookpost._values import checks, ids
from hookpost._values.advice import without_advice
from hookpost._values.checks import UNSET
from hookpost._webhooks.settings import Given
from hookpost.errors import ForbiddenError, InvalidInputError
from hookpost.records import Webhook, WebhookDelivery, WebhookState
from hookpost.storage import EventRow, Transaction, WebhookRow

_NO_DATA = b"null"
_SENDERS_FAULT = "sender: the request could not be sent, through no fault of the receiver"


class AllTenants:
    """The host's own scope. It turns a caller's tenants and ids into their stored forms."""

    most_webhooks: int | None = None
    callers = "host"
    """A `request_key` gives a new webhook's secret again only to the same kind of caller."""

    def tenant(self, given: object) -> str:
        """The tenant of something new."""
        return checks.tenant(given)

    def filter(self, given: object) -> str | None:
        """The tenant of a listing, or `None` for all."""
        return None if given is UNSET else checks.tenant(given)

    def id(self, kind: str, given: object, field: str) -> str:
        """The id of a webhook, an event or a delivery."""
        return ids.parse(given, field)

    def due_by(self) -> int | None:
        """Events that are scheduled past this time are hidden."""
        return None

    def is_due(self, event: EventRow) -> bool:
        due_by = self.due_by()
        return due_by is None or event.is_due(due_by)

    def check_settings(self, given: Given) -> None:
        """Raise if the caller may not give these."""

    def check_change(self, webhook: WebhookRow) -> None:
        """Raise if the caller may not change this webhook."""

    def shown_webhook(self, webhook: Webhook) -> Webhook:
        return webhook

    def shown_event(self, tx: Transaction, row: EventRow) -> EventRow:
        """Every answer about an event is worked out from this, so none tells what it leaves out."""
        return row

    def shown_deliveries(self, tx: Transaction, loaded: list[views.Loaded]) -> list[views.Loaded]:
        return loaded

    def delivery_record(self, loaded: views.Loaded) -> WebhookDelivery:
        return views.delivery(loaded)


class OneTenant(AllTenants):
    def __init__(self, database: Database, tenant: object) -> None:
        self._database = database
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
        if not self._database.read(lambda tx: self._may_reach(tx, kind, id)):
            raise lookups.missing(kind, id)
        return id

    def _may_reach(self, tx: Transaction, kind: str, id: str) -> bool:
        if kind == "webhook":
            return lookups.webhook(tx, id, or_deleted=True).tenant == self._tenant
        event_id = lookups.delivery(tx, id).event_id if kind == "delivery" else id
        events = tx.events([event_id], content=False)
        return any(event.tenant == self._tenant and self.is_due(event) for event in events)


class Customer(OneTenant):
    """A tenant's own callers, from whom the host keeps some things."""

    callers = "customer"

    def __init__(self, database: Database, tenant: object, most_webhooks: int) -> None:
        super().__init__(database, tenant)
        self.most_webhooks = most_webhooks

    def due_by(self) -> int:
        return self._database.now()

    def check_settings(self, given: Given) -> None:
        if "metadata" in given:
            raise ForbiddenError("metadata is not yours to set; leave it out", "metadata")
        state = checks.choice(given.get("state", WebhookState.ACTIVE), "state", WebhookState)
        if state is WebhookState.SUSPENDED:
            raise ForbiddenError("only staff may suspend a webhook; disable it instead", "state")

    def check_change(self, webhook: WebhookRow) -> None:
        if webhook.state == WebhookState.SUSPENDED:
            raise ForbiddenError("this webhook is suspended, and only staff may change it")

    def shown_webhook(self, webhook: Webhook) -> Webhook:
        return attrs.evolve(webhook, metadata={})

    def shown_event(self, tx: Transaction, row: EventRow) -> EventRow:
        row = replace(row, dedupe_key=None, order_key=None)
        if not _is_withheld(tx, row):
            return row
        return replace(row, content=_NO_DATA, data_start=0, data_end=len(_NO_DATA))

    def shown_deliveries(self, tx: Transaction, loaded: list[views.Loaded]) -> list[views.Loaded]:
        shown = []
        for one in loaded:
            if one.event is not None and self.is_due(one.event):
                shown.append(one._replace(body=None) if _is_withheld(tx, one.event) else one)
        return shown

    def delivery_record(self, loaded: views.Loaded) -> WebhookDelivery:
        record = views.delivery(loaded)
        if record.error is None:
            return record
        if record.error.startswith("sender:"):
            return attrs.evolve(record, error=_SENDERS_FAULT)
        return attrs.evolve(record, error=without_advice(record.error))


def _is_withheld(tx: Transaction, event: EventRow) -> bool:
    return event.cancelled_at is not None and not outcomes.was_sent(tx, event.id)
