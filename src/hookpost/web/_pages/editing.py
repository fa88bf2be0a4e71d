"""The pages that add and edit a webhook."""

from typing import Any

from fastapi import Response

from hookpost import InvalidInputError
from hookpost.web._handlers import Admitted, Caller
from hookpost.web._pages import forms, render, settings_form
from hookpost.web._pages.edits import Edit
from hookpost.web._pages.forms import Fields, Form

routes = render.router()


@routes.api_route("/new", methods=["GET", "POST"])
def create(caller: Caller, form: Form) -> Response:
    def act() -> Response:
        filled = {name for name, text in boxes.items() if text} | {"url", "events"}
        webhook, secret = caller.hooks.create_webhook(
            tenant=_chosen_tenant(boxes) if caller.access.is_staff else None,
            request_key=forms.request_key(caller, form),
            **settings_form.arguments(boxes, filled),
        )
        return render.page(caller, "secret", 201, webhook=webhook, secret=secret, new=True)

    boxes = {"url": "", "events": "*"} | forms.query(caller, "tenant") | settings_form.tidy(form)
    return forms.form_page(caller, "settings", act, **_shown(caller, boxes))


@routes.api_route("/webhooks/{id}/edit", methods=["GET", "POST"])
def change(caller: Caller, id: str, form: Form) -> Response:
    def act() -> Response:
        if arguments := edit.arguments():
            caller.hooks.update_webhook(id, **arguments)
        return render.go(caller, f"/webhooks/{webhook.id}", notice="saved")

    webhook = caller.hooks.get_webhook(id)
    edit = Edit(webhook, settings_form.tidy(form))
    shown = _shown(caller, edit.form)
    return forms.form_page(caller, "settings", act, webhook=webhook, digests=edit.digests, **shown)


def _chosen_tenant(form: Fields) -> str | None:
    """An empty box is more often a slip than a wish for the host's own events."""
    tenant = form.get("tenant") or None
    if tenant is None and not form.get("no_tenant"):
        raise InvalidInputError("tenant", "is empty; name the tenant, or tick “No tenant”")
    if tenant is not None and form.get("no_tenant"):
        raise InvalidInputError("tenant", "is given, and “No tenant” is ticked; choose one")
    return tenant


def _shown(caller: Admitted, form: Fields) -> dict[str, Any]:
    """What the template needs to draw the form. No secret is among it."""
    withheld = settings_form.without_secrets(form)
    patterns = settings_form.patterns(form)
    offered = [
        one for one in caller.hooks.event_types() if not one.deprecated or one.name in patterns
    ]
    names = {one.name for one in offered}
    return {
        "form": form | withheld,
        "withheld": list(withheld),
        "event_types": offered,
        "patterns": patterns,
        "other_patterns": [pattern for pattern in patterns if pattern not in names],
        "formats": list(caller.hooks.formats()),
    }
