"""What the buttons on a webhook's page do."""

import contextlib
from datetime import datetime, timedelta

from fastapi import HTTPException, Response

from hookpost import ConflictError, DeletedError, InvalidInputError, Webhook, WebhookState
from hookpost.web._handlers import Admitted, Caller
from hookpost.web._pages import forms, render, words
from hookpost.web._pages.deliveries import go_to_delivery
from hookpost.web._pages.forms import Form

routes = render.router()

_USUAL_RECOVERY = timedelta(days=7)


@routes.post("/webhooks/{id}/state")
def set_state(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        # After a first click, a second finds its wish fulfilled.
        try:
            caller.hooks.update_webhook(id, state=wanted, if_state=form.get("was"))
        except ConflictError:
            if caller.hooks.get_webhook(id).state != wanted:
                raise
        return render.go(caller, own_page)

    wanted, own_page = form.get("state", ""), _page_of(caller.hooks.get_webhook(id))
    return forms.button(caller, own_page, act)


@routes.api_route("/webhooks/{id}/suspend", methods=["GET", "POST"])
def suspend(caller: Caller, id: str) -> Response:
    def act() -> Response:
        caller.hooks.update_webhook(id, state=WebhookState.SUSPENDED)
        return render.go(caller, _page_of(webhook))

    webhook = caller.hooks.get_webhook(id)
    if not caller.access.is_staff:
        raise HTTPException(403, "Only staff can suspend a webhook.")
    return forms.form_page(caller, "suspend", act, webhook=webhook)


@routes.api_route("/webhooks/{id}/delete", methods=["GET", "POST"])
def delete(caller: Caller, id: str) -> Response:
    def act() -> Response:
        with contextlib.suppress(DeletedError):
            caller.hooks.delete_webhook(id)
        return done()

    def done() -> Response:
        return render.go(caller, "", notice="deleted", **forms.query(caller, "tenant"))

    try:
        webhook = caller.hooks.get_webhook(id)
    except DeletedError:
        # After a first click, a second finds its wish fulfilled.
        if caller.request.method == "POST":
            return done()
        raise
    return forms.form_page(caller, "delete", act, webhook=webhook)


@routes.api_route("/webhooks/{id}/rotate", methods=["GET", "POST"])
def rotate(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        grace, key = forms.number(form, "grace") or 0, forms.request_key(caller, form)
        secret = caller.hooks.rotate_secret(id, grace=grace, request_key=key)
        rotated = caller.hooks.get_webhook(id)
        return render.page(caller, "secret", webhook=rotated, secret=secret)

    webhook = caller.hooks.get_webhook(id)
    can_overlap = _supports_grace(caller, webhook)
    return forms.form_page(
        caller, "rotate", act, webhook=webhook, form=form, can_overlap=can_overlap
    )


@routes.post("/webhooks/{id}/end-grace")
def end_grace(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        if webhook.grace_until and form.get("until") not in (None, words.when(webhook.grace_until)):
            raise ConflictError("the secret has been rotated again")
        caller.hooks.end_grace(id)
        return render.go(caller, _page_of(webhook), notice="grace-ended")

    webhook = caller.hooks.get_webhook(id)
    return forms.button(caller, _page_of(webhook), act)


@routes.api_route("/webhooks/{id}/recover", methods=["GET", "POST"])
def recover(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        since, until = forms.span(form, now)
        if since is None:
            raise InvalidInputError("since", "is empty; give the day on which the trouble began")
        key = forms.request_key(caller, form)
        count = caller.hooks.recover(id, since=since, until=until, request_key=key)
        return render.go(caller, _page_of(webhook), recovered=count)

    webhook, now = caller.hooks.get_webhook(id), caller.hooks.now()
    suggested = {"since": words.when(_start_of_trouble(webhook, now))}
    return forms.form_page(caller, "recover", act, webhook=webhook, form=form or suggested)


@routes.post("/webhooks/{id}/ping")
def ping(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        delivery = caller.hooks.ping(id, request_key=forms.request_key(caller, form))
        return go_to_delivery(caller, delivery)

    return forms.button(caller, _page_of(caller.hooks.get_webhook(id)), act)


@routes.api_route("/webhooks/{id}/example", methods=["GET", "POST"])
def send_example(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        key = forms.request_key(caller, form)
        return go_to_delivery(
            caller, caller.hooks.ping(id, type=form.get("type", ""), request_key=key)
        )

    webhook = caller.hooks.get_webhook(id)
    types = [one for one in caller.hooks.event_types() if one.example is not None]
    return forms.form_page(caller, "example", act, webhook=webhook, form=form, event_types=types)


def _page_of(webhook: Webhook) -> str:
    return f"/webhooks/{webhook.id}"


def _supports_grace(caller: Admitted, webhook: Webhook) -> bool:
    if webhook.format is None:
        return caller.hooks.default_format().supports_grace
    format = caller.hooks.formats().get(webhook.format)
    return format is not None and format.supports_grace


def _start_of_trouble(webhook: Webhook, now: datetime) -> datetime:
    if webhook.missed_since:
        return webhook.missed_since
    # An event that failed at `failing_since` may have been published days before.
    return max((webhook.failing_since or now) - _USUAL_RECOVERY, webhook.created_at)
