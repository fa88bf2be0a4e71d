"""The app of `create_app`, with Django's request and login behind `authorize`."""

import inspect
from collections.abc import Callable
from typing import Any

from asgiref.sync import sync_to_async
from django.core.exceptions import PermissionDenied
from django.http import Http404
from fastapi import FastAPI, HTTPException, Request

from hookpost.django import _settings
from hookpost.django._dispatcher import hooks
from hookpost.web import Access, create_app

REQUEST = "hookpost.django_request"
"""The key of Django's request in the ASGI scope."""

_NOT_ALLOWED = "Your account may not manage webhooks."


def make_app() -> FastAPI:
    options = _settings.web_options()
    authorize = options.pop("authorize", _only_superusers)
    with _settings.blamed():
        return create_app(
            hooks, _adapted(authorize) if callable(authorize) else authorize, **options
        )


def _only_superusers(request: Any) -> Access | None:
    user = getattr(request, "user", None)
    is_superuser = getattr(user, "is_superuser", False) and getattr(user, "is_active", False)
    return Access.all_tenants() if is_superuser else None


def _is_signed_in(request: Any) -> bool:
    return hasattr(request, "user") and bool(request.user.is_authenticated)


def _adapted(authorize: Callable[[Any], Any]) -> Callable[[Request], Any]:
    async def authorize_django_request(asgi_request: Request) -> Any:
        request = asgi_request.scope[REQUEST]
        try:
            access = await sync_to_async(lambda: authorize(request))()
            if inspect.isawaitable(access):
                access = await access
        except PermissionDenied as error:
            raise HTTPException(403, str(error) or _NOT_ALLOWED) from error
        except Http404 as error:
            raise HTTPException(404) from error
        # Sending someone who is signed in to the login page would only send them back.
        if access is None and await sync_to_async(_is_signed_in)(request):
            raise HTTPException(403, _NOT_ALLOWED)
        return access

    return authorize_django_request
