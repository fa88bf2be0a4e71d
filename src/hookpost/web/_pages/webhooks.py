"""The list of webhooks, and one webhook's page."""

from datetime import datetime
from typing import Any

from fastapi import Response

from hookpost import InvalidInputError, Webhook, WebhookDelivery
from hookpost.web._handlers import Caller
from hookpost.web._pages import chart, forms, paging, render
from hookpost.web._pages.forms import Fields

routes = render.router()


@routes.get("")
@routes.get("/")
def list_webhooks(caller: Caller) -> Response:
    filters = forms.query(caller, "search", *(["tenant"] if caller.access.is_staff else []))
    found: list[Webhook] = []
    links, failure = paging.Links(), None
    try:
        asked: dict[str, Any] = filters | forms.query(caller, "before")
        page = caller.hooks.webhook_page(limit=paging.PAGE_SIZE, **asked)
        found, links = page.data, paging.by_cursor(caller, filters, page)
    except InvalidInputError as error:
        failure = forms.refusal(caller, error)
    return render.page(
        caller,
        "webhooks",
        failure.status if failure else 200,
        rows=[(webhook, caller.hooks.recent_statuses(webhook.id)) for webhook in found],
        form=filters,
        links=links,
        failure=failure,
    )


@routes.get("/webhooks/{id}")
def show_webhook(caller: Caller, id: str) -> Response:
    webhook, now = caller.hooks.get_webhook(id), caller.hooks.now()
    filters = forms.query(caller, "status", "type", "attempt", "since", "until", "period")
    rows: list[WebhookDelivery] = []
    links, failure = paging.Links(), None
    try:
        rows, links = paging.deliveries(caller, id, filters, **_matching(filters, now))
    except InvalidInputError as error:
        failure = forms.refusal(caller, error)
    return render.page(
        caller,
        "webhook",
        failure.status if failure else 200,
        webhook=webhook,
        chart=chart.of(caller, webhook.id, filters.get("period"), now),
        periods=chart.PERIODS,
        has_examples=any(one.example is not None for one in caller.hooks.event_types()),
        deliveries=rows,
        form=filters,
        is_filtered=bool(filters.keys() - {"period"}),
        links=links,
        failure=failure,
    )


def _matching(filters: Fields, now: datetime) -> dict[str, Any]:
    since, until = forms.span(filters, now)
    attempt = filters.get("attempt")
    if attempt and not (attempt.isdecimal() and len(attempt) < 10):
        raise InvalidInputError("attempt", "must be a whole number, such as 2")
    return {
        "status": filters.get("status"),
        "type": filters.get("type"),
        "attempt_gte": int(attempt) if attempt else None,
        "created_at_gte": since,
        "created_at_lt": until,
    }
