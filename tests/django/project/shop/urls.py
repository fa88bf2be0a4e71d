from django.contrib import admin
from django.db import transaction
from django.http import HttpResponse
from django.urls import include, path

from hookpost.django import hooks


def order(request, total):
    hooks.publish("order.placed", total)
    if total > 1000:
        raise ValueError("the card was declined")
    return HttpResponse()


@transaction.non_atomic_requests
async def async_order(request, total):
    await hooks.apublish("order.placed", total)
    return HttpResponse()


urlpatterns = [
    path("admin/", admin.site.urls),
    path("webhooks/", include("hookpost.django.urls")),
    path("webhooks/from-the-bank", lambda request: HttpResponse("the shop's own")),
    path("order/<int:total>", order),
    path("async-order/<int:total>", async_order),
]
