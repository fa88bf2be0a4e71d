"""The reads that the API and the pages share."""

from uuid import UUID

from hookpost import NotFoundError, WebhookDelivery
from hookpost._values import ids
from hookpost.web._handlers import Admitted


def delivery(caller: Admitted, webhook_id: str, delivery_id: str) -> WebhookDelivery:
    """A delivery, if it belongs to the webhook in the path."""
    owner, id = ids.parse(webhook_id, "id"), ids.parse(delivery_id, "deliveryId")
    found = caller.hooks.get_delivery(id)
    if found.webhook_id.hex != owner:
        raise NotFoundError(f"there is no delivery {UUID(id)}")
    return found
