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
# In production, insert each in a unique column, in the transaction that acts on the event.
seen_keys, seen_signatures = set(), set()


@csrf_exempt
@require_POST
def webhooks(request):
    try:
        event = receive(request.body, request.headers, SECRET)
    except VerificationError as error:
        return JsonResponse({"error": error.reason}, status=401)
    # The key is not signed, so a captured request can come again under another key. What was
    # signed stands for the signature here, because the header can be spelt in many ways.
    signature = (event.id, event.signed_at)
    repeat = event.idempotency_key in seen_keys or signature in seen_signatures
    if not repeat:
        print(event.type, event.data)
        seen_keys.add(event.idempotency_key)
    seen_signatures.add(signature)
    return JsonResponse({"repeat": repeat})


urlpatterns = [path("webhooks", webhooks)]
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1", "localhost"])
app = get_wsgi_application()
