"""Answer Django's request with an ASGI app, whose blocking work runs on the request's thread."""

from collections.abc import Callable
from typing import Any, TypeVar

from asgiref.sync import sync_to_async
from django.core.exceptions import RequestDataTooBig
from django.http import HttpResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Scope

T = TypeVar("T")


def scope_of(request: Any, rest: str) -> Scope:
    """`rest` is the part of the path that follows the prefix under which the app is included."""
    # This is the host that Django has checked, and that a trusted proxy may have forwarded.
    headers = {name.lower(): value for name, value in request.headers.items()}
    headers["host"] = request.get_host()
    return {
        "type": "http",
        "asgi": {"version": "3.0"},
        "http_version": "1.1",
        "method": request.method,
        "scheme": request.scheme,
        "path": request.path,
        "root_path": request.path.removesuffix(rest).removesuffix("/"),
        "query_string": _latin1(request.META.get("QUERY_STRING", "")),
        "headers": [(_latin1(name), _latin1(value)) for name, value in headers.items()],
        "hookpost.run_sync": _on_the_requests_thread,
    }


async def respond(app: ASGIApp, scope: Scope, request: Any) -> Any:
    response = HttpResponse()
    del response["Content-Type"]

    async def receive() -> Message:
        try:
            return {"type": "http.request", "body": await sync_to_async(lambda: request.body)()}
        except RequestDataTooBig as error:
            raise HTTPException(413, "body is over the server's limit") from error

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message["headers"]:
                response[name] = value
        elif request.method != "HEAD":
            response.write(message.get("body", b""))

    await app(scope, receive, send)
    if "Location" in response:
        # Django's test client follows a redirect by this, as its own redirects have it.
        response.url = response["Location"]
    return response


async def _on_the_requests_thread(work: Callable[[], T]) -> T:
    return await sync_to_async(work)()


def _latin1(value: object) -> bytes:
    return str(value).encode("latin-1", "replace")
