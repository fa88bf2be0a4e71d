"""The reads that the API and the pages share."""

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from hookpost._stored.lookups import missing
from hookpost._values import ids
from hookpost.records import Webhook, WebhookDelivery
from hookpost.web._access import Hooks
from hookpost.web._inputs import Paging

R = TypeVar("R", Webhook, WebhookDelivery)


class Page(NamedTuple, Generic[R]):
    data: list[R]
    next: str | None


def page(listing: Callable[..., Iterator[R]], filters: Paging, *arguments: str) -> Page[R]:
    # One more than fits tells whether another page follows.
    found = list(listing(*arguments, **filters.given() | {"limit": filters.limit + 1}))
    data = found[: filters.limit]
    return Page(data, str(data[-1].id) if len(found) > len(data) else None)


def delivery(hooks: Hooks, webhook_id: str, delivery_id: str) -> WebhookDelivery:
    owner, id = ids.parse(webhook_id, "id"), ids.parse(delivery_id, "deliveryId")
    found = hooks.get_delivery(id)
    if found.webhook_id.hex != owner:
        raise missing("delivery", id)
    return found
