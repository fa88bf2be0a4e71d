"""WEBHOOK_SECRET=whsec_… flask --app examples/receivers/flask_receiver.py run"""

import os

from flask import Flask, request

from hookpost import VerificationError, receive

app = Flask(__name__)
SECRET = os.environ["WEBHOOK_SECRET"]
# In production, insert the key in a unique column, in the transaction that acts on the event.
handled = set()


@app.post("/webhooks")
def webhooks():
    try:
        event = receive(request.get_data(), request.headers, SECRET)
    except VerificationError as error:
        return {"error": error.reason}, 401
    if event.idempotency_key in handled:
        return {"repeat": True}
    print(event.type, event.data)
    handled.add(event.idempotency_key)
    return {"repeat": False}
