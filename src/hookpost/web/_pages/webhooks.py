"""The list of webhooks, and one webhook's page."""

from datetime import datetime
from typing import Any

from fastapi import Response

from hookpost import InvalidInputError, Page
from hookpost._values.checks import UNSET
from hookpost.web._handlers import Caller
from hookpost.web._pages import chart, forms, paging, render
from hookpost.web._pages.forms import Fields
from hookpost.web._pages.paging import Listing

routes = render.router()


@routes.get("")
@routes.get("/")
def list_webhooks(caller: Caller) -> Response:
    def read() -> Listing:
        page = caller.hooks.webhook_page(
            search=filters.get("search"),
            tenant=filters.get("tenant", UNSET),
            limit=paging.PAGE_SIZE,
            before=paging.cursor(caller),
        )
        rows = [(webhook, caller.hooks.recent_statuses(webhook.id)) for webhook in page.data]
        return paging.by_cursor(caller, filters, Page(rows, page.next))

    filters = forms.query(caller, "search", "tenant")
    return paging.list_page(caller, "webhooks", filters, read)


@routes.get("/webhooks/{id}")
def show_webhook(caller: Caller, id: str) -> Response:
    webhook, now = caller.hooks.get_webhook(id), caller.hooks.now()
    filters = forms.query(caller, "status", "type", "attempt", "since", "until", "period")
    return paging.list_page(
        caller,
        "webhook",
        filters,
        lambda: paging.deliveries(caller, id, filters, **_matching(filters, now)),
        webhook=webhook,
        chart=chart.of(caller, webhook.id, filters.get("period"), now),
        periods=chart.PERIODS,
        has_examples=any(one.example is not None for one in caller.hooks.event_types()),
        is_filtered=bool(filters.keys() - {"period"}),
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
