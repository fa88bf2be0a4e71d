"""The list of events, one event's page, and the catalogue of their types."""

from typing import Any, NamedTuple

from fastapi import Response

from hookpost import (
    Event,
    InvalidInputError,
    Outcome,
    OutcomeState,
    Webhook,
    WebhookDelivery,
)
from hookpost.web._handlers import Admitted, Caller
from hookpost.web._pages import forms, paging, render
from hookpost.web._pages.forms import Form

routes = render.router()

_WEBHOOKS_SHOWN = 100


class Fate(NamedTuple):
    """What became of an event at one webhook."""

    webhook: Webhook
    outcome: Outcome
    latest: WebhookDelivery | None


@routes.get("/events")
def list_events(caller: Caller) -> Response:
    boxes = ["search", "type", "since", "until", *(["tenant"] if caller.access.is_staff else [])]
    filters = forms.query(caller, *boxes)
    found: list[Event] = []
    links, failure = paging.Links(), None
    try:
        asked: dict[str, Any] = filters | forms.query(caller, "before")
        since, until = forms.span(filters, caller.hooks.now())
        page = caller.hooks.event_page(
            created_at_gte=since,
            created_at_lt=until,
            limit=paging.PAGE_SIZE,
            **{name: text for name, text in asked.items() if name not in ("since", "until")},
        )
        found, links = page.data, paging.by_cursor(caller, filters, page)
    except InvalidInputError as error:
        failure = forms.refusal(caller, error)
    return render.page(
        caller,
        "events",
        failure.status if failure else 200,
        events=found,
        form=filters,
        links=links,
        failure=failure,
    )


@routes.get("/events/{id}")
def show_event(caller: Caller, id: str) -> Response:
    event = caller.hooks.get_event(id)
    outcomes = caller.hooks.outcomes(event.id)
    outcomes.sort(key=lambda outcome: outcome.state == OutcomeState.NOT_SUBSCRIBED)
    webhooks = {webhook.id: webhook for webhook in caller.hooks.webhooks(tenant=event.tenant)}
    fates = [
        Fate(webhooks[outcome.webhook_id], outcome, _latest(caller, event, outcome))
        for outcome in outcomes[:_WEBHOOKS_SHOWN]
        # A webhook may have been deleted a moment ago.
        if outcome.webhook_id in webhooks
    ]
    return render.page(
        caller,
        "event",
        event=event,
        fates=fates,
        webhook_count=len(outcomes),
        is_cut=len(outcomes) > _WEBHOOKS_SHOWN,
        now=caller.hooks.now(),
    )


@routes.post("/webhooks/{id}/events/{event_id}/send")
def send_missed(caller: Caller, id: str, event_id: str, form: Form) -> Response:
    def act() -> Response:
        key = forms.request_key(caller, form)
        caller.hooks.recover_event(id, event.id, request_key=key)
        return render.go(caller, f"/events/{event.id}")

    event = caller.hooks.get_event(event_id)
    return forms.button(caller, f"/events/{event.id}", act)


@routes.get("/event-types")
def list_event_types(caller: Caller) -> Response:
    listed = sorted(caller.hooks.event_types(), key=lambda one: one.deprecated)
    return render.page(caller, "event_types", event_types=listed)


def _latest(caller: Admitted, event: Event, outcome: Outcome) -> WebhookDelivery | None:
    if outcome.state == OutcomeState.NOT_SUBSCRIBED:
        return None
    return next(caller.hooks.deliveries(outcome.webhook_id, event_id=event.id, limit=1), None)
