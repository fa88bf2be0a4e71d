"""What a caller is told about an error."""

import logging
from typing import NamedTuple

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from hookpost import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, StorageError
from hookpost._values.advice import without_advice
from hookpost.web._access import Access

READ_ONLY = "Your access is read-only."
_STATUSES = {InvalidInputError: 422, ForbiddenError: 403, NotFoundError: 404, ConflictError: 409}
EXPECTED = (HTTPException, RequestValidationError, StorageError, *_STATUSES)
_MAX_FIELD = 100


class Failure(NamedTuple):
    status: int
    message: str
    field: str | None = None


def explain(error: Exception, access: Access | None) -> Failure:
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            message = str(error) if access and access.is_staff else without_advice(str(error))
            return Failure(status, message, getattr(error, "field", None))
    if isinstance(error, RequestValidationError):
        return _broken_rule(error)
    if isinstance(error, HTTPException):
        field = "body" if error.status_code in (400, 413) else None
        return Failure(error.status_code, str(error.detail), field)
    if isinstance(error, StorageError):
        logging.getLogger("hookpost").error("a web request failed: %s", error)
        return Failure(503, "The service is not available just now. Try again shortly.")
    return Failure(500, "Something went wrong on the server.")


def _broken_rule(error: RequestValidationError) -> Failure:
    """Tell only the place and the rule, since the input itself may be a secret."""
    first = error.errors()[0]
    if isinstance(first.get("input"), bytes):
        return Failure(422, "body: must be JSON, sent as Content-Type: application/json", "body")
    part, *inside = (name[:_MAX_FIELD] for name in first["loc"] if isinstance(name, str))
    field = inside[0] if inside else part
    place = ".".join(inside) if field in ("auth", "client_cert") else field
    rule = "is not known here" if first["type"] == "extra_forbidden" else first["msg"]
    return Failure(422, f"{place}: {rule.removeprefix('Value error, ')}", field)
