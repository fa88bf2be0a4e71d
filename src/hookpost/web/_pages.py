"""The pages for people, at /manage."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import ValidationError

from hookpost._values.checks import UNSET
from hookpost.errors import ConflictError, InvalidInputError
from hookpost.records import WebhookDelivery
from hookpost.web import _errors, _forms, _inputs, _reading
from hookpost.web._access import Hooks, access_of
from hookpost.web._forms import Form
from hookpost.web._render import page, prefix

routes = APIRouter(prefix="/manage", include_in_schema=False)

_REFUSALS = (InvalidInputError, ConflictError, ValidationError)
_ASSETS = {"style.css": "text/css", "live.js": "text/javascript", "icon.svg": "image/svg+xml"}
_ATTEMPTS_SHOWN = 25


def _go(request: Request, path: str) -> Response:
    return RedirectResponse(f"{prefix(request)}/manage{path}", 303)


def _go_to_delivery(request: Request, delivery: WebhookDelivery) -> Response:
    return _go(request, f"/webhooks/{delivery.webhook_id}/deliveries/{delivery.id}")


def _form_page(request: Request, name: str, act: Callable[[], Response], **values: Any) -> Response:
    """Show a form. On POST do what it asks, or show it again with what was wrong."""
    if access_of(request).read_only:
        raise HTTPException(403, _errors.READ_ONLY)
    if request.method != "POST":
        return page(request, name, 200, **values)
    try:
        return act()
    except _REFUSALS as error:
        failure = _errors.explain(error)
        values["form"] = _forms.without_secrets(values.get("form", {}))
        return page(request, name, failure.status, failure=failure, **values)


def _query(request: Request) -> dict[str, str]:
    """A form sends its empty boxes too."""
    return {name: text for name, value in request.query_params.items() if (text := value.strip())}


@routes.get("")
def webhooks(request: Request, hooks: Hooks) -> Response:
    query = _query(request)
    listed = _reading.page(hooks.webhooks, _inputs.WebhookFilters.model_validate(query))
    return page(
        request,
        "webhooks",
        rows=[(webhook, hooks.recent_statuses(webhook.id)) for webhook in listed.data],
        query=query,
        older=listed.next and urlencode(query | {"before": listed.next}),
        all_tenants=access_of(request).tenant is UNSET,
    )


@routes.api_route("/new", methods=["GET", "POST"])
def create(request: Request, hooks: Hooks, form: Form) -> Response:
    def act() -> Response:
        tenant = form.get("tenant", "").strip() or None
        webhook, secret = hooks.create_webhook(tenant=tenant, **_forms.settings(form))
        return page(request, "secret", 201, webhook=webhook, secret=secret)

    all_tenants = access_of(request).tenant is UNSET
    return _form_page(
        request, "settings", act, form=form or {"events": "*"}, all_tenants=all_tenants
    )


@routes.get("/webhooks/{id}")
def deliveries(request: Request, hooks: Hooks, id: str) -> Response:
    webhook = hooks.get_webhook(id)
    query = _query(request)
    recovered = query.pop("recovered", "")
    listed, failure = _reading.Page[WebhookDelivery]([], None), None
    try:
        listed = _reading.page(hooks.deliveries, _inputs.DeliveryFilters.in_utc(query), id)
    except _REFUSALS as error:
        failure = _errors.explain(error)
    return page(
        request,
        "webhook",
        failure.status if failure else 200,
        webhook=webhook,
        recent=hooks.recent_statuses(id),
        deliveries=listed.data,
        query=query,
        older=listed.next and urlencode(query | {"before": listed.next}),
        recovered=recovered if recovered.isdecimal() else None,
        failure=failure,
    )


@routes.api_route("/webhooks/{id}/edit", methods=["GET", "POST"])
def edit(request: Request, hooks: Hooks, id: str, form: Form) -> Response:
    def act() -> Response:
        hooks.update_webhook(id, **_forms.settings(form))
        return _go(request, f"/webhooks/{webhook.id}")

    webhook = hooks.get_webhook(id)
    stored = {
        "url": webhook.url,
        "events": ", ".join(webhook.events),
        "description": webhook.description,
        "rate_limit": str(webhook.rate_limit or "").removesuffix(".0"),
    }
    return _form_page(request, "settings", act, webhook=webhook, form=form or stored)


@routes.post("/webhooks/{id}/state")
def set_state(request: Request, hooks: Hooks, id: str, form: Form) -> Response:
    return _go(request, f"/webhooks/{hooks.update_webhook(id, state=form.get('state', '')).id}")


@routes.api_route("/webhooks/{id}/delete", methods=["GET", "POST"])
def delete(request: Request, hooks: Hooks, id: str) -> Response:
    def act() -> Response:
        hooks.delete_webhook(id)
        return _go(request, "")

    return _form_page(request, "delete", act, webhook=hooks.get_webhook(id))


@routes.api_route("/webhooks/{id}/rotate", methods=["GET", "POST"])
def rotate(request: Request, hooks: Hooks, id: str, form: Form) -> Response:
    def act() -> Response:
        secret = hooks.rotate_secret(id, grace=_forms.number(form, "grace") or 0)
        return page(request, "secret", webhook=webhook, secret=secret)

    webhook = hooks.get_webhook(id)
    return _form_page(request, "rotate", act, webhook=webhook)


@routes.api_route("/webhooks/{id}/recover", methods=["GET", "POST"])
def recover(request: Request, hooks: Hooks, id: str, form: Form) -> Response:
    def act() -> Response:
        span = _inputs.Recovery.in_utc({k: v for k, v in form.items() if v.strip()})
        count = hooks.recover(id, **span.given())
        return _go(request, f"/webhooks/{webhook.id}?recovered={count}")

    webhook = hooks.get_webhook(id)
    since = (webhook.failing_since or webhook.updated_at) - timedelta(days=7)
    default = {"since": max(since, webhook.created_at).date().isoformat()}
    return _form_page(request, "recover", act, webhook=webhook, form=form or default)


@routes.post("/webhooks/{id}/ping")
def ping(request: Request, hooks: Hooks, id: str) -> Response:
    return _go_to_delivery(request, hooks.ping(id))


@routes.get("/webhooks/{id}/deliveries/{delivery_id}")
def delivery(request: Request, hooks: Hooks, id: str, delivery_id: str) -> Response:
    found = _reading.delivery(hooks, id, delivery_id)
    attempts = hooks.deliveries(id, event_id=found.system_event_id, limit=_ATTEMPTS_SHOWN)
    return page(
        request,
        "delivery",
        webhook=hooks.get_webhook(id),
        delivery=found,
        event=hooks.get_event(found.system_event_id),
        attempts=list(attempts),
    )


@routes.post("/webhooks/{id}/deliveries/{delivery_id}/replay")
def replay(request: Request, hooks: Hooks, id: str, delivery_id: str) -> Response:
    return _go_to_delivery(request, hooks.replay(_reading.delivery(hooks, id, delivery_id).id))


@routes.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise HTTPException(404)
    return Response(_read_asset(name), media_type=_ASSETS[name])


@cache
def _read_asset(name: str) -> bytes:
    return files("hookpost.web").joinpath("static", name).read_bytes()
