"""Put the app together."""

from collections.abc import Iterable
from typing import Any

from fastapi import FastAPI

from hookpost import Dispatcher, InvalidInputError
from hookpost._values import checks
from hookpost.web import _errors, _failures, _origins
from hookpost.web._brand import Brand
from hookpost.web._gate import Authorize, Gate
from hookpost.web._pages import actions, assets, deliveries, editing, events, webhooks
from hookpost.web._rest import routes
from hookpost.web._settings import Settings

_ROUTERS = (
    routes.lists,
    routes.routes,
    *(pages.routes for pages in (webhooks, editing, actions, deliveries, events, assets)),
)
ROUTES: list[Any] = [route for router in _ROUTERS for route in router.routes]


def create_app(
    dispatcher: Dispatcher,
    authorize: Authorize,
    *,
    max_webhooks: int = 100,
    trusted_origins: str | Iterable[str] = (),
    frame_ancestors: str | Iterable[str] = (),
    brand: Brand | None = None,
) -> FastAPI:
    """Return an ASGI app for the host to mount. It starts no worker and no server.

    Args:
        dispatcher: Whose webhooks and deliveries to serve.
        authorize: Gets each request, and returns an `Access`, or `None` for 401. It may be
            async. To send people to a login page, raise Starlette's `HTTPException`.
        max_webhooks: A tenant's callers cannot create a webhook once it has this many.
        trusted_origins: Other origins from which a browser may write, such as your front end's.
        frame_ancestors: Origins that may show the pages in a frame. `'self'` is their own.
        brand: Your name, colour and logo on the pages.
    """
    if not isinstance(dispatcher, Dispatcher):
        raise InvalidInputError("dispatcher", "must be a Dispatcher")
    if not callable(authorize):
        raise InvalidInputError("authorize", "must be a function that returns an Access or None")
    if not isinstance(brand, Brand | None):
        raise InvalidInputError("brand", 'must be a Brand, like Brand(name="Acme")')
    settings = Settings(
        dispatcher=dispatcher,
        max_webhooks=checks.whole(max_webhooks, "max_webhooks", 0),
        trusted_origins=_origins.check_trusted(trusted_origins),
        frame_ancestors=_origins.check_ancestors(frame_ancestors),
        brand=brand or Brand(),
    )
    app = FastAPI(
        title=f"{settings.brand.name} webhooks" if settings.brand.name else "Webhooks",
        version="1",
        # FastAPI's own docs pages load their scripts from another site.
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.routes = ROUTES
    app.add_middleware(Gate, authorize=authorize, settings=settings)
    for kind in _failures.EXPECTED:
        app.add_exception_handler(kind, _errors.respond)
    for router in _ROUTERS:
        app.include_router(router)
    return app
