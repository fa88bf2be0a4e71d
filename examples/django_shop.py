"""A Django shop in one file: events in its transactions, and the pages behind its login.

    uvicorn --app-dir examples django_shop:application

Open http://127.0.0.1:8000/login/acme and add a webhook, then POST to /orders/20 with that session.
It uses shop.db, or the PostgreSQL database that DATABASE_URL names.
"""

import contextlib
import os
import secrets
from importlib import import_module
from types import SimpleNamespace

from django.conf import settings
from django.core.asgi import get_asgi_application
from django.core.management import call_command
from django.db import close_old_connections, connection, models, transaction
from django.http import JsonResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.http import require_POST
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount

from hookpost import Dispatcher, SQLiteStorage
from hookpost.web import Access, create_app

if url := os.environ.get("DATABASE_URL"):
    from psycopg.conninfo import conninfo_to_dict

    from hookpost.storage.postgres import PostgresStorage

    storage, options = PostgresStorage(url), conninfo_to_dict(url)
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
else:
    storage, options = SQLiteStorage("shop.db"), {"transaction_mode": "IMMEDIATE"}
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    DATABASES={"default": {**database, "OPTIONS": options}},
    INSTALLED_APPS=[f"django.contrib.{name}" for name in ("auth", "contenttypes", "sessions")],
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY=secrets.token_hex(),
)
django_application = get_asgi_application()
auth = import_module("django.contrib.auth")

# Loopback is admitted so that you can try it with a receiver on this machine.
hooks = Dispatcher(storage, allow_http=True, allow_networks=["127.0.0.0/8"])


class Order(models.Model):
    id = models.BigAutoField(primary_key=True)
    total = models.IntegerField()

    class Meta:
        app_label = "shop"


def login(request, name):
    """Stands in for a real login page: it asks for no password."""
    auth.login(request, auth.get_user_model().objects.get_or_create(username=name)[0])
    return redirect("/v1/manage")


@require_POST
def place_order(request, total):
    if not request.user.is_authenticated:
        return JsonResponse({"error": "sign in first"}, status=401)
    with transaction.atomic():
        order = Order.objects.create(total=total)
        data = {"id": order.id, "total": total}
        hooks.publish("order.placed", data, tenant=request.user.id, connection=connection)
        if total > 1000:
            transaction.set_rollback(True)  # the event goes with the order
            return JsonResponse({"error": "the card was declined"}, status=402)
    return JsonResponse(data, status=201)


urlpatterns = [path("login/<name>", login), path("orders/<int:total>", place_order)]


def authorize(request):
    store = import_module(settings.SESSION_ENGINE).SessionStore
    session = store(request.cookies.get(settings.SESSION_COOKIE_NAME))
    try:
        user = auth.get_user(SimpleNamespace(session=session))
    finally:
        close_old_connections()  # Django does this only after its own requests
    return Access(user.id) if user.is_authenticated else None


def create_tables():
    call_command("migrate", verbosity=0)
    if Order._meta.db_table not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Order)


@contextlib.asynccontextmanager
async def lifespan(app):
    await run_in_threadpool(create_tables)
    async with hooks:
        yield


application = Starlette(
    routes=[Mount("/v1", create_app(hooks, authorize)), Mount("", django_application)],
    lifespan=lifespan,
)
