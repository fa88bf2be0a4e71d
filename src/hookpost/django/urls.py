"""The REST API and the pages, for `path("webhooks/", include("hookpost.django.urls"))`."""

import re
from functools import cache
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.signals import setting_changed
from django.db import transaction
from django.urls import re_path
from django.views.decorators.csrf import csrf_exempt

from hookpost.django import _asgi, _web
from hookpost.web._app import ROUTES

_PAGES = "manage"

_app = cache(_web.make_app)


def _follow_setting(setting: str, **_: Any) -> None:
    if setting == "HOOKPOST":
        _app.cache_clear()


async def _serve(request: Any, *_: Any, hookpost_path: str = _PAGES, **__: Any) -> Any:
    app, scope = _app(), _asgi.scope_of(request, hookpost_path)
    response = await _asgi.respond(app, {**scope, _web.REQUEST: request}, request)
    is_page = hookpost_path.partition("/")[0] == _PAGES
    # A form that is posted gets the app's own 401 page, from which nothing typed is lost.
    if response.status_code == 401 and is_page and request.method in ("GET", "HEAD"):
        return _to_login(request) or response
    response.xframe_options_exempt = bool(app.state.settings.frame_ancestors)
    return response


def _to_login(request: Any) -> Any:
    """A project without Django's login has no page to send people to."""
    if not apps.is_installed("django.contrib.auth"):
        return None
    from django.contrib.auth.views import redirect_to_login

    return redirect_to_login(request.get_full_path())


def _view() -> Any:
    # The app refuses writes from other sites, asks for the login, and makes its own transactions.
    view = csrf_exempt(_serve)
    view.login_required = False
    for alias in settings.DATABASES:
        view = transaction.non_atomic_requests(alias)(view)
    return view


def _pattern() -> str:
    """Only the app's own paths match, so the project may serve others under the same prefix."""
    starts = sorted({re.escape(route.path.split("/")[1]) for route in ROUTES})
    return f"^(?P<hookpost_path>(?:{'|'.join(starts)})(?:/.*)?)$"


setting_changed.connect(_follow_setting)

app_name = "hookpost"
urlpatterns = [re_path(f"^{_PAGES}$", _view(), name="pages"), re_path(_pattern(), _view())]
