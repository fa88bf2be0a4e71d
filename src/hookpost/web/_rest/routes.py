"""The REST routes."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from hookpost import InvalidInputError
from hookpost._values import ids
from hookpost.web import _reading
from hookpost.web._handlers import BlockingRoute, Caller, mount_path
from hookpost.web._rest import catalogue, inputs, outputs
from hookpost.web._rest.outputs import json

DeliveryId = Annotated[str, Path(alias="deliveryId")]


async def _no_repeats(request: Request) -> None:
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if count > 1:
            raise InvalidInputError(name[:100], "is given more than once; give it once")


async def _no_query(request: Request) -> None:
    for name in request.query_params:
        raise InvalidInputError(name[:100], "is not known here; this route takes no query")


_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": outputs.Error} for status in (400, 401, 403, 404, 409, 413, 422, 503)
}
lists = APIRouter(route_class=BlockingRoute, dependencies=[Depends(_no_repeats)], responses=_ERRORS)
routes = APIRouter(route_class=BlockingRoute, dependencies=[Depends(_no_query)], responses=_ERRORS)


@lists.get("/openapi.json", include_in_schema=False)
def openapi(caller: Caller) -> Response:
    document = caller.request.app.openapi() | {
        "servers": [{"url": mount_path(caller.request) or "/"}]
    }
    hooks = caller.hooks
    return json(catalogue.with_event_types(document, hooks.event_types(), hooks.default_format()))


@lists.get("/webhooks", response_model=outputs.WebhookList)
def list_webhooks(caller: Caller, filters: Annotated[inputs.WebhookFilters, Query()]) -> Response:
    """Newest first."""
    page = caller.hooks.webhook_page(**filters.given())
    webhooks = [outputs.webhook(caller.access, one) for one in page.data]
    return json({"data": webhooks, "next": page.next})


@routes.post("/webhooks", response_model=outputs.CreatedWebhook, status_code=201)
def create_webhook(caller: Caller, body: inputs.NewWebhook) -> Response:
    """The answer holds the secret, which is never shown again."""
    webhook, secret = caller.hooks.create_webhook(**body.given())
    return json(outputs.webhook(caller.access, webhook) | {"secret": secret}, 201)


@routes.get("/webhooks/{id}", response_model=outputs.Webhook)
def get_webhook(caller: Caller, id: str) -> Response:
    return json(outputs.webhook(caller.access, caller.hooks.get_webhook(id)))


@routes.patch("/webhooks/{id}", response_model=outputs.Webhook)
def update_webhook(caller: Caller, id: str, body: inputs.WebhookChanges) -> Response:
    """Changes the fields that are given.

    A `url` with another scheme, host or port drops the stored `headers`, login, `auth` and
    `client_cert`, unless they are given again.
    """
    return json(outputs.webhook(caller.access, caller.hooks.update_webhook(id, **body.given())))


@routes.delete("/webhooks/{id}", status_code=204)
def delete_webhook(caller: Caller, id: str) -> Response:
    """Ends its queued work. Its deliveries stay readable."""
    caller.hooks.delete_webhook(id)
    return Response(status_code=204)


@routes.post("/webhooks/{id}/rotate-secret", response_model=outputs.Secret)
def rotate_secret(caller: Caller, id: str, body: inputs.Rotation | None = None) -> Response:
    return json({"secret": caller.hooks.rotate_secret(id, **body.given() if body else {})})


@routes.post("/webhooks/{id}/ping", response_model=outputs.Delivery, status_code=202)
def ping(caller: Caller, id: str, body: inputs.Ping | None = None) -> Response:
    """Queues a `test.ping` event, or the example of a `type`, to be tried once."""
    delivery = caller.hooks.ping(ids.parse(id, "id"), **body.given() if body else {})
    return json(delivery.to_dict(), 202)


@routes.post("/webhooks/{id}/recover", response_model=outputs.Recovered, status_code=202)
def recover(caller: Caller, id: str, body: inputs.Recovery) -> Response:
    """Queues each event of the span that has not succeeded at this webhook."""
    return json({"count": caller.hooks.recover(ids.parse(id, "id"), **body.given())}, 202)


@lists.get("/webhooks/{id}/deliveries", response_model=outputs.DeliveryList)
def list_deliveries(
    caller: Caller, id: str, filters: Annotated[inputs.DeliveryFilters, Query()]
) -> Response:
    """Newest first."""
    # One row more than fits tells whether another page follows.
    arguments: dict[str, Any] = filters.given() | {"limit": filters.limit + 1}
    found = list(caller.hooks.deliveries(ids.parse(id, "id"), **arguments))
    rows = found[: filters.limit]
    next = str(rows[-1].id) if len(found) > len(rows) else None
    # A deleted webhook's log stays readable. One with no log at all must exist.
    if not rows and not caller.hooks.recent_statuses(id, limit=1):
        caller.hooks.get_webhook(id)
    return json({"data": [row.to_dict() for row in rows], "next": next})


@routes.get("/webhooks/{id}/deliveries/{deliveryId}", response_model=outputs.Delivery)
def get_delivery(caller: Caller, id: str, delivery_id: DeliveryId) -> Response:
    return json(_reading.delivery(caller, id, delivery_id).to_dict())


@routes.post(
    "/webhooks/{id}/deliveries/{deliveryId}/replay",
    response_model=outputs.Delivery,
    status_code=202,
)
def replay(caller: Caller, id: str, delivery_id: DeliveryId) -> Response:
    """Queues the delivery's event again, and answers with the new delivery."""
    delivery = caller.hooks.replay(_reading.delivery(caller, id, delivery_id).id)
    return json(delivery.to_dict(), 202)


@routes.get("/event-types", response_model=outputs.EventTypeList)
def list_event_types(caller: Caller) -> Response:
    """All of them, on one page."""
    return json({"data": [one.to_dict() for one in caller.hooks.event_types()], "next": None})


@lists.get("/events", response_model=outputs.EventList)
def list_events(caller: Caller, filters: Annotated[inputs.EventFilters, Query()]) -> Response:
    """Newest first. A search's page may be empty while `next` is set."""
    page = caller.hooks.event_page(**filters.given())
    events = [outputs.event(caller.access, event) for event in page.data]
    return json({"data": events, "next": page.next})


@routes.get("/events/{id}", response_model=outputs.EventInFull)
def get_event(caller: Caller, id: str) -> Response:
    """With its data, and what became of it at each webhook."""
    event = caller.hooks.get_event(id)
    outcomes = [outcome.to_dict() for outcome in caller.hooks.outcomes(event.id)]
    return json(outputs.event(caller.access, event) | {"data": event.data, "outcomes": outcomes})
