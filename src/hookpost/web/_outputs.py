"""What the API answers, for its OpenAPI document."""

from typing import Any

import attrs
from pydantic import BaseModel, create_model

from hookpost import records


def _model(record: type[attrs.AttrsInstance], name: str, **more: Any) -> type[BaseModel]:
    """The schema of a record's `to_dict`, which so cannot drift from the record."""
    fields: dict[str, Any] = {
        field.name: (field.type, ...) for field in attrs.fields(record) if not field.metadata
    }
    return create_model(name, **fields, **more)


def _list(item: type[BaseModel]) -> type[BaseModel]:
    data: Any = list[item]  # type: ignore[valid-type]
    return create_model(f"{item.__name__}List", data=(data, ...), next=(str | None, ...))


Webhook = _model(records.Webhook, "Webhook")
CreatedWebhook = _model(records.Webhook, "CreatedWebhook", secret=(str, ...))
Delivery = _model(records.WebhookDelivery, "Delivery")
WebhookList = _list(Webhook)
DeliveryList = _list(Delivery)


class Secret(BaseModel):
    secret: str


class Recovered(BaseModel):
    count: int


class Problem(BaseModel):
    code: str
    message: str
    field: str | None


class Error(BaseModel):
    error: Problem
