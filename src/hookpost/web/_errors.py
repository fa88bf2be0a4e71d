"""Every failure as one JSON shape, or as a page."""

from http.client import responses

from fastapi import Request, Response

from hookpost.web import _failures
from hookpost.web._handlers import access_of
from hookpost.web._pages import errors
from hookpost.web._rest import outputs

_CODES = {400: "invalid_input", 413: "too_large", 422: "invalid_input"}
# HTTP requires a challenge with a 401. With this scheme a browser opens no password box.
_CHALLENGE = 'Bearer realm="webhooks"'


async def respond(request: Request, error: Exception) -> Response:
    failure = _failures.explain(error, access_of(request))
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if path.split("/")[1:2] == ["manage"]:
        response = errors.error_page(request, error, failure)
    else:
        phrase = responses.get(failure.status, "Error")
        code = _CODES.get(failure.status, phrase.lower().replace(" ", "_"))
        problem = {"code": code, "message": failure.message, "field": failure.field}
        response = outputs.json({"error": problem}, failure.status)
    response.headers.update(getattr(error, "headers", None) or {})
    if failure.status == 401:
        response.headers.setdefault("WWW-Authenticate", _CHALLENGE)
    if failure.status == 405:
        # The router names only the methods of the first route that it finds.
        routes = [route for route in request.app.state.routes if route.path_regex.match(path)]
        if methods := {method for route in routes for method in route.methods}:
            response.headers["Allow"] = ", ".join(sorted(methods))
    return response
