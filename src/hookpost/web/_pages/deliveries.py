"""One attempt's page."""

import httpx
from fastapi import Response

from hookpost import DeliveryStatus, Outcome, Webhook, WebhookDelivery
from hookpost.web import _reading
from hookpost.web._handlers import Admitted, Caller
from hookpost.web._pages import advice, forms, paging, render
from hookpost.web._pages.forms import Form

routes = render.router()


@routes.get("/webhooks/{id}/deliveries/{delivery_id}")
def show_delivery(caller: Caller, id: str, delivery_id: str) -> Response:
    webhook = caller.hooks.get_webhook(id)
    delivery = _reading.delivery(caller, id, delivery_id)
    event = caller.hooks.get_event(delivery.system_event_id)
    attempts = list(caller.hooks.deliveries(id, event_id=event.id, limit=paging.PAGE_SIZE + 1))
    success = next(caller.hooks.deliveries(id, event_id=event.id, status="success", limit=1), None)
    has_failed, is_cut = delivery.status == DeliveryStatus.FAILED, len(attempts) > paging.PAGE_SIZE
    may_retry = has_failed and not success and (is_cut or any(a.next_retry_at for a in attempts))
    return render.page(
        caller,
        "delivery",
        webhook=webhook,
        delivery=delivery,
        advice=advice.about(delivery) if has_failed else None,
        earlier_host=_earlier_host(webhook, delivery),
        event=event,
        outcome=outcome_of(caller, delivery) if may_retry else None,
        success=success,
        attempts=attempts[: paging.PAGE_SIZE],
        is_cut=is_cut,
        now=caller.hooks.now(),
    )


@routes.post("/webhooks/{id}/deliveries/{delivery_id}/replay")
def replay(caller: Caller, id: str, delivery_id: str, form: Form) -> Response:
    def act() -> Response:
        key = forms.request_key(caller, form)
        return go_to_delivery(caller, caller.hooks.replay(original.id, request_key=key))

    original = _reading.delivery(caller, id, delivery_id)
    return forms.button(caller, _page_of(original), act)


def go_to_delivery(caller: Admitted, delivery: WebhookDelivery) -> Response:
    return render.go(caller, _page_of(delivery))


def outcome_of(caller: Admitted, delivery: WebhookDelivery) -> Outcome | None:
    """What became of its event at its webhook."""
    outcomes = caller.hooks.outcomes(delivery.system_event_id, webhook_id=delivery.webhook_id)
    return outcomes[0] if outcomes else None


def _page_of(delivery: WebhookDelivery) -> str:
    return f"/webhooks/{delivery.webhook_id}/deliveries/{delivery.id}"


def _earlier_host(webhook: Webhook, delivery: WebhookDelivery) -> str | None:
    """Where the attempt went, if the webhook has since moved to another host."""
    host = delivery.request_headers.get("Host")
    return None if host == httpx.URL(webhook.url).netloc.decode() else host
