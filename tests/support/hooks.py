"""Short forms that many tests use."""

import json

from hookpost import SQLiteStorage
from hookpost.storage.postgres import PostgresStorage

URL = "https://example.com/in"
LOOPBACK = {"allow_http": True, "allow_networks": "127.0.0.0/8"}


def open_storage(address):
    return PostgresStorage(address) if "://" in address else SQLiteStorage(address)


def rows(hooks, *arguments, **filters):
    """The log, oldest first."""
    return list(hooks.deliveries(*arguments, **filters))[::-1]


def history(hooks, *arguments, **filters):
    return [(row.attempt, row.status) for row in rows(hooks, *arguments, **filters)]


def sent(receiver):
    return [json.loads(request.content)["data"] for request in receiver.requests]


def keys(receiver):
    return [request.headers["X-Idempotency-Key"] for request in receiver.requests]
