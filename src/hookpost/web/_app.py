"""Put the app together."""

from fastapi import FastAPI, Request, Response

from hookpost._api import options
from hookpost._api.dispatcher import Dispatcher
from hookpost.errors import InvalidInputError
from hookpost.web import _api, _errors, _pages, _render
from hookpost.web._gate import Authorize, Gate


def create_app(dispatcher: Dispatcher, authorize: Authorize) -> FastAPI:
    """Return an ASGI app for the host to mount. It starts no worker and no server.

    Args:
        dispatcher: Whose webhooks and deliveries to serve.
        authorize: Gets each request, and returns an `Access`, or `None` for 401. It may be
            async. To send people to a login page, raise Starlette's `HTTPException`.
    """
    if not callable(authorize):
        raise InvalidInputError("authorize", "must be a function that returns an Access or None")
    app = FastAPI(
        title="Webhooks",
        version="1",
        # FastAPI's own docs pages load their scripts from another site.
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.dispatcher = options.instance(dispatcher, "dispatcher", Dispatcher, "a Dispatcher")
    app.add_middleware(Gate, authorize=authorize)
    for kind in _errors.HANDLED:
        app.add_exception_handler(kind, _errors.respond)
    app.state.routes = []
    for router in (_api.lists, _api.routes, _pages.routes):
        app.include_router(router)
        app.state.routes += router.routes

    @app.get("/openapi.json", include_in_schema=False)
    def openapi(request: Request) -> Response:
        return _render.json(app.openapi() | {"servers": [{"url": _render.prefix(request) or "/"}]})

    return app
