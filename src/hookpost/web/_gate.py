"""Every request passes here first: who is calling, from where, and with how much."""

import inspect
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hookpost.errors import InvalidInputError
from hookpost.web import _errors
from hookpost.web._access import Access

Authorize = Callable[[Request], Access | Awaitable[Access | None] | None]

MAX_BODY_BYTES = 512 * 1024
_READS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Any answer may hold a secret or a payload.
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    def __init__(self, app: ASGIApp, authorize: Authorize) -> None:
        self._app = app
        self._authorize = authorize

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        answered = False

        async def send_guarded(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        request = Request(scope, receive)
        try:
            body = await _body(request)
            scope["hookpost.access"] = await self._admit(Request(scope, _again(body, receive)))
            return await self._app(scope, _again(body, receive), send_guarded)
        except HTTPException as error:
            return await _errors.respond(request, error)(scope, receive, send_guarded)
        except ClientDisconnect:
            return None
        except Exception:
            # Whatever its kind, this is the host's fault or ours, and not the caller's.
            if not answered:
                await _errors.respond(request, Exception())(scope, receive, send_guarded)
            raise

    async def _admit(self, request: Request) -> Access:
        access: object
        if inspect.iscoroutinefunction(self._authorize):
            access = self._authorize(request)
        else:
            access = await run_in_threadpool(self._authorize, request)
        if inspect.isawaitable(access):
            access = await access
        if access is None:
            raise HTTPException(401, "Sign in first.")
        if not isinstance(access, Access):
            raise InvalidInputError("authorize", "must return an Access or None")
        if request.method not in _READS:
            if access.read_only:
                raise HTTPException(403, _errors.READ_ONLY)
            if _is_cross_origin(request):
                raise HTTPException(403, "Changes from another site are refused.")
        return access


def _is_cross_origin(request: Request) -> bool:
    """Browsers mark their requests. Other clients send neither header, and hold no cookies."""
    if (site := request.headers.get("sec-fetch-site")) is not None:
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    host = request.headers.get("host", "")
    # A proxy that ends TLS hides the scheme, so https is admitted whatever the app sees.
    own = (f"https://{host}".lower(), f"{request.scope['scheme']}://{host}".lower())
    return origin is not None and origin.lower() not in own


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"body is over the limit of {MAX_BODY_BYTES} bytes")
    return bytes(body)


def _again(body: bytes, receive: Receive) -> Receive:
    """Give a body that was already read once more."""
    messages = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return messages.pop() if messages else await receive()

    return receive_again
