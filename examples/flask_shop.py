"""A Flask shop: the pages behind its login through a2wsgi, and a worker in each web process.

    gunicorn --preload --workers 2 --pythonpath examples flask_shop:app

Open http://127.0.0.1:8000/login/acme and add a webhook, then POST to /orders/20 with that session.
It uses shop.db, or the PostgreSQL database that DATABASE_URL names.
"""

import functools
import os
import secrets

from a2wsgi import ASGIMiddleware
from flask import Flask, abort, redirect, session
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from hookpost import Dispatcher, SQLiteStorage
from hookpost.web import Access, create_app

if url := os.environ.get("DATABASE_URL"):
    from hookpost.storage.postgres import PostgresStorage

    storage = PostgresStorage(url)
else:
    storage = SQLiteStorage("shop.db")

app = Flask(__name__)
app.secret_key = secrets.token_hex()
# Loopback is admitted so that you can try it with a receiver on this machine.
hooks = Dispatcher(storage, allow_http=True, allow_networks=["127.0.0.0/8"])


@app.get("/login/<name>")
def login(name):
    """Stands in for a real login page: it asks for no password."""
    session["account"] = name
    return redirect("/v1/manage")


@app.post("/orders/<int:total>")
def place_order(total):
    account = session.get("account") or abort(401)
    if total > 1000:
        return {"error": "the card was declined"}, 402
    hooks.publish("order.placed", {"total": total}, tenant=account)
    return {"total": total}, 201


def authorize(request):
    account = app.session_interface.open_session(app, request).get("account")
    return Access(account) if account else None


flask_app = app.wsgi_app


@functools.cache
def started():
    """Threads do not survive a fork, so each process starts its own, at its first request."""
    hooks.start()
    return DispatcherMiddleware(flask_app, {"/v1": ASGIMiddleware(create_app(hooks, authorize))})


app.wsgi_app = lambda environ, start_response: started()(environ, start_response)
