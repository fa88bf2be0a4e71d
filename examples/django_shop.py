"""A Django shop in one file: events in its transactions, and the pages behind its login.

    python examples/django_shop.py migrate
    python examples/django_shop.py hookpost_worker &
    python examples/django_shop.py runserver

Open http://127.0.0.1:8000/login/acme and add a webhook, then POST to /orders/20 with that session.
It uses shop.db, or the PostgreSQL database that DATABASE_URL names. gunicorn can serve
django_shop:wsgi, and uvicorn django_shop:asgi.
"""

import os
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.core.asgi import get_asgi_application
from django.core.management import execute_from_command_line
from django.core.wsgi import get_wsgi_application
from django.db import connection, models, transaction
from django.db.models.signals import post_migrate
from django.dispatch import receiver
from django.http import JsonResponse
from django.shortcuts import redirect
from django.urls import include, path
from django.views.decorators.http import require_POST

from hookpost.django import hooks
from hookpost.web import Access


def authorize(request):
    return Access(request.user.pk) if request.user.is_authenticated else None


def database():
    url = urlsplit(os.environ.get("DATABASE_URL", ""))
    if not url.scheme:
        options = {"transaction_mode": "IMMEDIATE"}
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db", "OPTIONS": options}
    return {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": url.path.lstrip("/"),
        "HOST": url.hostname,
        "PORT": url.port,
        "USER": url.username,
        "PASSWORD": url.password,
    }


settings.configure(
    ALLOWED_HOSTS=["127.0.0.1", "localhost"],
    DATABASES={"default": database()},
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "django.contrib.sessions",
        "hookpost.django",
    ],
    # Loopback is admitted so that you can try it with a receiver on this machine.
    HOOKPOST={"authorize": authorize, "allow_http": True, "allow_networks": ["127.0.0.0/8"]},
    LOGIN_URL="/login/acme",
    MIDDLEWARE=[
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="only for this example",
)
wsgi, asgi = get_wsgi_application(), get_asgi_application()


class Order(models.Model):
    id = models.BigAutoField(primary_key=True)
    total = models.IntegerField()

    class Meta:
        app_label = "shop"


@receiver(post_migrate)
def create_the_orders_table(**_):
    """Stands in for the shop's own migrations."""
    if Order._meta.db_table not in connection.introspection.table_names():
        with connection.schema_editor() as editor:
            editor.create_model(Order)


def login(request, name):
    """Stands in for a real login page: it asks for no password."""
    auth.login(request, auth.get_user_model().objects.get_or_create(username=name)[0])
    return redirect("hookpost:pages")


@require_POST
def place_order(request, total):
    if not request.user.is_authenticated:
        return JsonResponse({"error": "sign in first"}, status=401)
    with transaction.atomic():
        order = Order.objects.create(total=total)
        data = {"id": order.id, "total": total}
        hooks.publish("order.placed", data, tenant=request.user.pk)
        if total > 1000:
            transaction.set_rollback(True)  # the event goes with the order
            return JsonResponse({"error": "the card was declined"}, status=402)
    return JsonResponse(data, status=201)


urlpatterns = [
    path("login/<name>", login),
    path("orders/<int:total>", place_order),
    path("v1/", include("hookpost.django.urls")),
]

if __name__ == "__main__":
    execute_from_command_line()
