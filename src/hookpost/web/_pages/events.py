"""The list of events, one event's page, and the catalogue of their types."""

from typing import NamedTuple

from fastapi import Response

from hookpost import (
    Event,
    Outcome,
    OutcomeState,
    Webhook,
    WebhookDelivery,
)
from hookpost._values.checks import UNSET
from hookpost.web._handlers import Admitted, Caller
from hookpost.web._pages import forms, paging, render
from hookpost.web._pages.deliveries import outcome_of
from hookpost.web._pages.forms import Form
from hookpost.web._pages.paging import Listing

routes = render.router()

_WEBHOOKS_SHOWN = 100


class Fate(NamedTuple):
    """What became of an event at one webhook."""

    webhook: Webhook
    outcome: Outcome
    latest: WebhookDelivery | None


@routes.get("/events")
def list_events(caller: Caller) -> Response:
    def read() -> Listing:
        since, until = forms.span(filters, caller.hooks.now())
        page = caller.hooks.event_page(
            search=filters.get("search"),
            type=filters.get("type"),
            tenant=filters.get("tenant", UNSET),
            created_at_gte=since,
            created_at_lt=until,
            limit=paging.PAGE_SIZE,
            before=paging.cursor(caller),
        )
        return paging.by_cursor(caller, filters, page)

    filters = forms.query(caller, "search", "type", "since", "until", "tenant")
    return paging.list_page(caller, "events", filters, read)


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
        latest = next(caller.hooks.deliveries(id, event_id=event.id, limit=1), None)
        if not caller.hooks.recover_event(id, event.id, request_key=key) and latest:
            # Recovery leaves out a test, and an event that the webhook no longer subscribes to.
            outcome = outcome_of(caller, latest)
            if outcome and outcome.state == OutcomeState.MISSED:
                caller.hooks.replay(latest.id, request_key=key)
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
