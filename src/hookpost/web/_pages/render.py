"""Make the pages' responses, from templates that escape everything."""

import secrets
from functools import cache
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from hookpost.web._handlers import Admitted, BlockingRoute, access_of, mount_path
from hookpost.web._pages import conditions, schemas, styles, words
from hookpost.web._settings import settings_of


def router() -> APIRouter:
    return APIRouter(prefix="/manage", route_class=BlockingRoute, include_in_schema=False)


def page(caller: Admitted, template: str, status: int = 200, **values: object) -> Response:
    has_catalogue = bool(caller.hooks.event_types())
    return bare_page(caller.request, template, status, has_catalogue=has_catalogue, **values)


def bare_page(request: Request, template: str, status: int, **values: object) -> Response:
    """A page that asks the dispatcher nothing, so that it can be made outside a handler."""
    access, brand = access_of(request), settings_of(request).brand
    shared = {
        "root": _root(request),
        "access": access,
        "staff": access is not None and access.is_staff,
        "can_write": access is not None and not access.read_only,
        "brand": brand,
        "style_sheet": styles.sheet(brand.color),
        "form_id": secrets.token_hex(16),
        "notice": words.notice(request.query_params),
    }
    html = _templates().get_template(f"{template}.html").render(shared | values)
    # A JSON escape in a payload or a filter can spell a lone surrogate, which UTF-8 cannot hold.
    return HTMLResponse(html.encode(errors="replace"), status)


def go(caller: Admitted, path: str, **query: object) -> Response:
    """Send the browser to another of the pages."""
    location = _root(caller.request) + path + (f"?{urlencode(query)}" if query else "")
    if "hookpost-script" in caller.request.headers:
        # A script cannot read where a redirect leads, and takes any for the way to a login page.
        return Response(status_code=204, headers={"Location": location})
    return RedirectResponse(location, 303)


def _root(request: Request) -> str:
    return f"{mount_path(request)}/manage"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hookpost.web"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        when=words.when,
        count=words.count,
        pretty=words.pretty,
        shown_url=words.shown_url,
        reason=words.reason,
        fields=schemas.fields,
    )
    environment.tests.update(
        scheduled=conditions.is_scheduled,
        sendable=conditions.is_sendable,
    )
    environment.globals.update(labels=words.LABELS)
    return environment
