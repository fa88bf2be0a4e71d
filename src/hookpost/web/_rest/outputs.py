"""What the API answers, and its schemas for the OpenAPI document."""

from collections.abc import Collection
from json import dumps
from typing import Any

import attrs
from fastapi import Response
from pydantic import BaseModel, Field, create_model

import hookpost
from hookpost.web._access import Access

# A customer's records have these blank, and its answers leave them out.
_STAFFS_WEBHOOK_FIELDS = ("metadata",)
_STAFFS_EVENT_FIELDS = ("dedupe_key", "order_key")


def json(value: object, status: int = 200) -> Response:
    # The text is ASCII, because an error may name a field that is not valid Unicode.
    return Response(dumps(value), status, media_type="application/json")


def webhook(access: Access, record: hookpost.Webhook) -> dict[str, Any]:
    return _shown(access, record.to_dict(), _STAFFS_WEBHOOK_FIELDS)


def event(access: Access, record: hookpost.Event) -> dict[str, Any]:
    return _shown(access, record.to_dict(), _STAFFS_EVENT_FIELDS)


def _shown(access: Access, fields: dict[str, Any], private: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if access.is_staff or name not in private}


def _model(
    record: type[attrs.AttrsInstance], name: str, private: Collection[str] = ()
) -> type[BaseModel]:
    """The schema of a record's `to_dict`, which so cannot drift from the record."""
    fields: dict[str, Any] = {}
    for field in attrs.fields(record):
        if field.name in private:
            note = "Present only for callers with access to all tenants."
            fields[field.name] = (field.type, Field(default_factory=dict, description=note))
        elif field.metadata.get("json", True):
            fields[field.name] = (field.type, ...)
    return create_model(name, **fields)


def _list_of(item: type[BaseModel]) -> tuple[Any, Any]:
    return list[item], ...  # type: ignore[valid-type]


def _page(item: type[BaseModel]) -> type[BaseModel]:
    return create_model(f"{item.__name__}List", data=_list_of(item), next=(str | None, ...))


class EventType(BaseModel):
    name: str
    description: str
    # `BaseModel` has a method of this name.
    data_schema: Any = Field(alias="schema", description="The JSON Schema of the event's data.")
    example: Any
    deprecated: bool


Webhook = _model(hookpost.Webhook, "Webhook", _STAFFS_WEBHOOK_FIELDS)
CreatedWebhook = create_model("CreatedWebhook", __base__=Webhook, secret=(str, ...))
Delivery = _model(hookpost.WebhookDelivery, "Delivery")
Event = _model(hookpost.Event, "Event", _STAFFS_EVENT_FIELDS)
Outcome = _model(hookpost.Outcome, "Outcome")
EventInFull = create_model(
    "EventInFull", __base__=Event, data=(Any, ...), outcomes=_list_of(Outcome)
)
WebhookList = _page(Webhook)
DeliveryList = _page(Delivery)
EventList = _page(Event)
EventTypeList = _page(EventType)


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
