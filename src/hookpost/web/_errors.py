"""Every failure as one JSON shape, or as a page."""

from http.client import responses
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from hookpost._telemetry.logs import logger
from hookpost.errors import ConflictError, InvalidInputError, NotFoundError, StorageError
from hookpost.web import _render

READ_ONLY = "Your access is read-only."
HANDLED = (
    HTTPException,
    RequestValidationError,
    ValidationError,
    InvalidInputError,
    NotFoundError,
    ConflictError,
    StorageError,
)
_CODES = {400: "invalid_input", 413: "too_large", 422: "invalid_input"}


class Failure(NamedTuple):
    status: int
    message: str
    field: str | None = None


def explain(error: Exception) -> Failure:
    if isinstance(error, (RequestValidationError, ValidationError)):
        # Only the place and the rule: the input itself may be a secret.
        first = error.errors()[0]
        names = [part for part in first["loc"] if isinstance(part, str)] or ["body"]
        field = names[1 if names[0] in ("body", "query", "path") and names[1:] else 0][:100]
        rule = "is not known here" if first["type"] == "extra_forbidden" else first["msg"]
        return Failure(422, f"{field}: {rule.removeprefix('Value error, ')}", field)
    if isinstance(error, InvalidInputError):
        # Advice on the dispatcher's options is for the host, not for its customers.
        return Failure(422, str(error).partition("; Dispatcher(")[0], error.field)
    if isinstance(error, HTTPException):
        field_name = "body" if error.status_code in (400, 413) else None
        return Failure(error.status_code, str(error.detail), field_name)
    if isinstance(error, (NotFoundError, ConflictError)):
        return Failure(404 if isinstance(error, NotFoundError) else 409, str(error))
    if isinstance(error, StorageError):
        logger.error("a web request failed: %s", error)
        return Failure(503, "The storage is not available. Try again shortly.")
    return Failure(500, "Something went wrong on the server.")


def respond(request: Request, error: Exception) -> Response:
    status, message, field = explain(error)
    phrase = responses.get(status, "Error")
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if path.split("/")[1:2] == ["manage"]:
        response = _render.page(request, "error", status, title=phrase, message=message)
    else:
        code = _CODES.get(status, phrase.lower().replace(" ", "_"))
        response = _render.json(
            {"error": {"code": code, "message": message, "field": field}}, status
        )
    response.headers.update(getattr(error, "headers", None) or {})
    if status == 405:
        # The router names only the methods of the first route that it finds.
        routes = [route for route in request.app.state.routes if route.path_regex.match(path)]
        if methods := {method for route in routes for method in route.methods}:
            response.headers["Allow"] = ", ".join(sorted(methods))
    return response
