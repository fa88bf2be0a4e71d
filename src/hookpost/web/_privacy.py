"""What is the host's own, and so is kept from a tenant's callers."""

import re

import attrs

from hookpost import WebhookDelivery
from hookpost.web._access import Access

WEBHOOK_FIELDS = ("metadata",)
EVENT_FIELDS = ("dedupe_key", "order_key")

# Advice for the host is the last clause of a message, and names the dispatcher or its option.
_HOST_ADVICE = re.compile(r"; [^;]*\b(Dispatcher|allow_networks|allow_http|ca_file)\b.*", re.S)
_SENDERS_FAULT = "sender: the request could not be sent, through no fault of the receiver"


def message_for(access: Access | None, message: str) -> str:
    return message if access and access.is_staff else _HOST_ADVICE.sub("", message)


def delivery_for(access: Access, delivery: WebhookDelivery) -> WebhookDelivery:
    if access.is_staff or delivery.error is None:
        return delivery
    if delivery.error.startswith("sender:"):
        return attrs.evolve(delivery, error=_SENDERS_FAULT)
    return attrs.evolve(delivery, error=message_for(access, delivery.error))
