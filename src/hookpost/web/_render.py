"""Make responses: JSON, and pages from templates that escape everything."""

import io
import json as json_module
from datetime import datetime
from functools import cache
from urllib.parse import quote

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse

_SHOWN_CHARACTERS = 100_000


def json(value: object, status: int = 200) -> Response:
    # ASCII only: an error may name a field that is not valid Unicode.
    return Response(json_module.dumps(value), status, media_type="application/json")


def prefix(request: Request) -> str:
    """Where the host has mounted the app."""
    return quote(request.scope.get("root_path", "").rstrip("/"))


def page(request: Request, name: str, status: int = 200, **values: object) -> Response:
    template = _templates().get_template(f"{name}.html")
    access = request.scope.get("hookpost.access")
    html = template.render(root=f"{prefix(request)}/manage", access=access, **values)
    return HTMLResponse(html, status)


def _when(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%d %H:%M:%S UTC")


def _pretty(value: object) -> str:
    # Piece by piece: indenting can make a deep payload a hundred times as long.
    text = io.StringIO()
    for piece in json_module.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value):
        text.write(piece)
        if text.tell() > _SHOWN_CHARACTERS:
            return text.getvalue()[:_SHOWN_CHARACTERS] + "\n… (cut here; the API has all of it)"
    return text.getvalue()


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hookpost.web"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(when=_when, pretty=_pretty)
    return environment
