"""The pages' style sheet, script and icon."""

from importlib.resources import files

from fastapi import HTTPException, Response

from hookpost.web._handlers import Caller
from hookpost.web._pages import render, styles
from hookpost.web._settings import settings_of

routes = render.router()

_FILES = {"pages.js": "text/javascript", "icon.svg": "image/svg+xml"}


@routes.get("/static/{name}")
def asset(caller: Caller, name: str) -> Response:
    if name == "style.css":
        return Response(
            styles.sheet(settings_of(caller.request).brand.color), media_type="text/css"
        )
    if name not in _FILES:
        raise HTTPException(404)
    content = files("hookpost.web").joinpath("static", name).read_bytes()
    return Response(content, media_type=_FILES[name])
