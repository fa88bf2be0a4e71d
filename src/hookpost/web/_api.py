"""The REST routes. They are plain functions, which FastAPI runs off the event loop."""

from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from hookpost._values import ids
from hookpost.errors import InvalidInputError
from hookpost.web import _inputs, _outputs, _reading
from hookpost.web._access import Hooks
from hookpost.web._render import json

DeliveryId = Annotated[str, Path(alias="deliveryId")]


async def _no_repeats(request: Request) -> None:
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if count > 1:
            raise InvalidInputError(name[:100], "is given more than once; give it once")


async def _no_query(request: Request) -> None:
    for name in request.query_params:
        raise InvalidInputError(name[:100], "is not known here; this route takes no query")


_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": _outputs.Error} for status in (400, 401, 403, 404, 409, 413, 422, 503)
}
lists = APIRouter(dependencies=[Depends(_no_repeats)], responses=_ERRORS)
routes = APIRouter(dependencies=[Depends(_no_query)], responses=_ERRORS)


def _listed(page: _reading.Page[Any]) -> Response:
    return json({"data": [record.to_dict() for record in page.data], "next": page.next})


@lists.get("/webhooks", response_model=_outputs.WebhookList)
def list_webhooks(hooks: Hooks, filters: Annotated[_inputs.WebhookFilters, Query()]) -> Response:
    """Newest first."""
    return _listed(_reading.page(hooks.webhooks, filters))


@routes.post("/webhooks", response_model=_outputs.CreatedWebhook, status_code=201)
def create_webhook(hooks: Hooks, body: _inputs.NewWebhook) -> Response:
    """The answer holds the secret, which is never shown again."""
    webhook, secret = hooks.create_webhook(**body.given())
    return json({**webhook.to_dict(), "secret": secret}, 201)


@routes.get("/webhooks/{id}", response_model=_outputs.Webhook)
def get_webhook(hooks: Hooks, id: str) -> Response:
    return json(hooks.get_webhook(id).to_dict())


@routes.patch("/webhooks/{id}", response_model=_outputs.Webhook)
def update_webhook(hooks: Hooks, id: str, body: _inputs.WebhookChanges) -> Response:
    """Changes the fields that are given."""
    return json(hooks.update_webhook(id, **body.given()).to_dict())


@routes.delete("/webhooks/{id}", status_code=204)
def delete_webhook(hooks: Hooks, id: str) -> Response:
    """Ends its queued work. Its deliveries stay readable."""
    hooks.delete_webhook(id)
    return Response(status_code=204)


@routes.post("/webhooks/{id}/rotate-secret", response_model=_outputs.Secret)
def rotate_secret(hooks: Hooks, id: str, body: _inputs.Rotation | None = None) -> Response:
    return json({"secret": hooks.rotate_secret(id, **body.given() if body else {})})


@routes.post("/webhooks/{id}/ping", response_model=_outputs.Delivery, status_code=202)
def ping(hooks: Hooks, id: str, body: _inputs.Ping | None = None) -> Response:
    """Queues a `test.ping` event, to be tried once."""
    return json(hooks.ping(ids.parse(id, "id"), **body.given() if body else {}).to_dict(), 202)


@routes.post("/webhooks/{id}/recover", response_model=_outputs.Recovered, status_code=202)
def recover(hooks: Hooks, id: str, body: _inputs.Recovery) -> Response:
    """Queues each event of the span that has not succeeded at this webhook."""
    return json({"count": hooks.recover(ids.parse(id, "id"), **body.given())}, 202)


@lists.get("/webhooks/{id}/deliveries", response_model=_outputs.DeliveryList)
def list_deliveries(
    hooks: Hooks, id: str, filters: Annotated[_inputs.DeliveryFilters, Query()]
) -> Response:
    """Newest first."""
    page = _reading.page(hooks.deliveries, filters, ids.parse(id, "id"))
    # A deleted webhook's log stays readable. One with no log at all must exist.
    if not page.data and not hooks.recent_statuses(id, limit=1):
        hooks.get_webhook(id)
    return _listed(page)


@routes.get("/webhooks/{id}/deliveries/{deliveryId}", response_model=_outputs.Delivery)
def get_delivery(hooks: Hooks, id: str, delivery_id: DeliveryId) -> Response:
    return json(_reading.delivery(hooks, id, delivery_id).to_dict())


@routes.post(
    "/webhooks/{id}/deliveries/{deliveryId}/replay",
    response_model=_outputs.Delivery,
    status_code=202,
)
def replay(hooks: Hooks, id: str, delivery_id: DeliveryId) -> Response:
    """Queues the delivery's event again, and answers with the new delivery."""
    return json(hooks.replay(_reading.delivery(hooks, id, delivery_id).id).to_dict(), 202)
