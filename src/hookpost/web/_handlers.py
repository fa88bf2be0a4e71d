"""How a handler is run, and what it is given.

A handler is a plain function that takes a `Caller`. Only handlers call the dispatcher.
"""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool

from hookpost import Dispatcher, TenantView
from hookpost._values.checks import UNSET
from hookpost.web._access import Access
from hookpost.web._settings import settings_of

T = TypeVar("T")


async def run_blocking(request: Request, function: Callable[[], T]) -> T:
    """Run a function in the thread pool, or by the scope's `hookpost.run_sync` if it has one.

    A framework that ties its database connection to a thread puts its own runner there.
    """
    result: T = await request.scope.get("hookpost.run_sync", run_in_threadpool)(function)
    return result


def access_of(request: Request) -> Access | None:
    """What `authorize` returned, or `None` if the request has not been let in."""
    access: Access | None = request.scope.get("hookpost.access")
    return access


def mount_path(request: Request) -> str:
    """Where the host has mounted the app."""
    return quote(request.scope.get("root_path", "").rstrip("/"))


class Admitted:
    """A request that `authorize` has let in."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.access: Access = request.scope["hookpost.access"]
        self._hooks: Dispatcher | TenantView | None = None

    @property
    def hooks(self) -> Dispatcher | TenantView:
        """A handler's only way to the records, already narrowed to what the caller may reach."""
        if self._hooks is None:
            self._hooks = self._narrowed()
        return self._hooks

    def _narrowed(self) -> Dispatcher | TenantView:
        settings = settings_of(self.request)
        if self.access.tenant is UNSET:
            return settings.dispatcher
        return settings.dispatcher.for_customer(
            self.access.tenant, max_webhooks=settings.max_webhooks
        )


async def _admitted(request: Request) -> Admitted:
    return Admitted(request)


Caller = Annotated[Admitted, Depends(_admitted)]


class BlockingRoute(APIRoute):
    """A route whose handler is run by `run_blocking`."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        # Some versions of FastAPI make a route anew, from its endpoint, when they include it.
        if not inspect.iscoroutinefunction(endpoint):
            endpoint = _off_the_loop(endpoint)
        super().__init__(path, endpoint, **options)


def _off_the_loop(handler: Callable[..., Response]) -> Callable[..., Awaitable[Response]]:
    async def endpoint(caller: Admitted, **arguments: Any) -> Response:
        return await run_blocking(caller.request, partial(handler, caller, **arguments))

    # FastAPI would see through `functools.wraps`, and take this for the plain function.
    endpoint.__name__ = handler.__name__
    endpoint.__doc__ = handler.__doc__
    endpoint.__signature__ = inspect.signature(handler)  # type: ignore[attr-defined]
    return endpoint
