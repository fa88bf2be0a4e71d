"""Every request passes here first: who is calling, from where, and with how much."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hookpost import InvalidInputError
from hookpost.web import _errors, _failures
from hookpost.web._access import Access
from hookpost.web._handlers import run_blocking
from hookpost.web._origins import origin_of
from hookpost.web._pages import styles
from hookpost.web._settings import Settings

Authorize = Callable[[Request], Access | Awaitable[Access | None] | None]

MAX_BODY_BYTES = 512 * 1024
_READS = ("GET", "HEAD", "OPTIONS")
_FROM_ELSEWHERE = (
    "Changes from another site are refused. If this is the service's own site, its operator can "
    "list it in trusted_origins."
)


def _guarding_headers(settings: Settings) -> dict[str, str]:
    logo_origin = origin_of(settings.brand.logo_url or "")
    policy = {
        "default-src": "'none'",
        "style-src": f"'self' '{styles.digest(settings.brand.color)}'",
        "script-src": "'self'",
        "connect-src": "'self'",
        "img-src": f"'self' {logo_origin}" if logo_origin else "'self'",
        "form-action": "'self'",
        "base-uri": "'none'",
        "frame-ancestors": " ".join(settings.frame_ancestors) or "'none'",
    }
    return {
        "Content-Security-Policy": "; ".join(f"{name} {value}" for name, value in policy.items()),
        # Any answer may hold a secret or a payload.
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }


class Gate:
    def __init__(self, app: ASGIApp, authorize: Authorize, settings: Settings) -> None:
        self._app = app
        self._authorize = authorize
        self._trusted_origins = settings.trusted_origins
        self._headers = _guarding_headers(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        answered = False

        async def send_guarded(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        request = Request(scope, receive)
        try:
            body = await _body(request)
            scope["hookpost.access"] = await self._admit(Request(scope, _again(body, receive)))
            return await self._app(scope, _again(body, receive), send_guarded)
        except HTTPException as error:
            response = await _errors.respond(request, error)
            return await response(scope, receive, send_guarded)
        except ClientDisconnect:
            return None
        except Exception:
            # Whatever its kind, this is the host's fault or ours, and not the caller's.
            if not answered:
                response = await _errors.respond(request, Exception())
                await response(scope, receive, send_guarded)
            raise

    async def _admit(self, request: Request) -> Access:
        access: object
        if inspect.iscoroutinefunction(self._authorize):
            access = self._authorize(request)
        else:
            access = await run_blocking(request, partial(self._authorize, request))
        if inspect.isawaitable(access):
            access = await access
        if access is None:
            raise HTTPException(401, "Sign in first.")
        if not isinstance(access, Access):
            raise InvalidInputError("authorize", "must return an Access or None")
        if request.method not in _READS:
            if access.read_only:
                raise HTTPException(403, _failures.READ_ONLY)
            is_trusted = request.headers.get("origin", "").lower() in self._trusted_origins
            if _is_cross_origin(request) and not is_trusted:
                raise HTTPException(403, _FROM_ELSEWHERE)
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
