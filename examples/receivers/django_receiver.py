"""WEBHOOK_SECRET=whsec_… gunicorn --pythonpath examples/receivers django_receiver:app"""

import os

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from hookpost import VerificationError, receive

SECRET = os.environ["WEBHOOK_SECRET"]
# In production, insert the key in a unique column, in the transaction that acts on the event.
handled = set()


@csrf_exempt
@require_POST
def webhooks(request):
    try:
        event = receive(request.body, request.headers, SECRET)
    except VerificationError as error:
        return JsonResponse({"error": error.reason}, status=401)
    if event.idempotency_key in handled:
        return JsonResponse({"repeat": True})
    print(event.type, event.data)
    handled.add(event.idempotency_key)
    return JsonResponse({"repeat": False})


urlpatterns = [path("webhooks", webhooks)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1", "localhost"])
app = get_wsgi_application()
