"""The page for a request that failed."""

from fastapi import Request, Response

from hookpost import DeletedError
from hookpost.web._failures import Failure
from hookpost.web._pages import render, words

_TITLES = {
    401: "You are signed out",
    403: "That is not allowed",
    404: "There is nothing here",
    409: "That cannot be done now",
    413: "That is too large",
    503: "Not available just now",
}
_NOT_FOUND = "The link may be incomplete, or the record may no longer be kept."
_DELETED = "Nothing is sent to it any more, and its secret is erased."


def error_page(request: Request, error: Exception, failure: Failure) -> Response:
    title = _TITLES.get(failure.status, "That did not work")
    if isinstance(error, DeletedError):
        title, failure = "This webhook was deleted", failure._replace(message=_DELETED)
    elif failure.status == 404 or failure.field in ("id", "deliveryId"):
        title, failure = _TITLES[404], Failure(404, _NOT_FOUND)
    return render.bare_page(
        request,
        "error",
        failure.status,
        title=title,
        problem=words.for_people(failure),
        can_resend=request.method == "POST" and failure.status in (401, 500, 503),
    )
