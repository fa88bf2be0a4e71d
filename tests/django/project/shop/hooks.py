import httpx
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied

from hookpost.django import hooks

acme = hooks.for_tenant("acme")
publish = hooks.publish
transport = httpx.AsyncHTTPTransport()


def note_delivery(row):
    Group.objects.create(name=f"delivered {row.request_body['data']}")


async def anote_delivery(row):
    await Group.objects.acreate(name=f"delivered {row.request_body['data']}")


async def authorize(request):
    from hookpost.web import Access

    user = await request.auser()
    if user.username == "banned":
        raise PermissionDenied("You are banned.")
    return Access(user.username) if user.is_authenticated else None
