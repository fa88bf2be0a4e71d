"""Write the dumps in this folder, and what the released version itself reads from them.

git archive f9c1897 src | tar -x -C /tmp
PYTHONPATH=/tmp/src python -m tests.storage.released.write
"""

import json
import re
import sqlite3
import tempfile
import threading
from contextlib import closing
from datetime import UTC, datetime

import attrs
import httpx
from tenacity import stop_after_attempt, wait_fixed

from hookpost import Dispatcher, RetryPolicy
from hookpost.testing import FakeClock
from tests.support import postgres
from tests.support.databases import is_postgres
from tests.support.fakes import HOUR, Receivers, url
from tests.support.gate import Gate
from tests.support.hooks import open_storage
from tests.support.released import FIXTURES

START = datetime(2026, 1, 1, tzinfo=UTC)
KEY = "dGhpcyBrZXkgb25seSBndWFyZHMgdGVzdCBkYXRhISE="
RETRY = RetryPolicy(wait=wait_fixed(HOUR), stop=stop_after_attempt(2), final_statuses=[400])


def secret_of(name):
    return f"the-secret-of-{name}"


def fill(hooks, encrypting, receivers, clock):
    """Each webhook is named for its situation, and takes the event type of that name."""

    def create(name, by=hooks, address=None, **options):
        options = {"events": name, "secret": secret_of(name), "description": name, **options}
        clock.advance(1)
        return by.create_webhook(address or url(name), **options)[0].id

    create("done", tenant="acme", events=["Done", "done.*"], metadata={"plan": "gold"})
    hooks.send(
        "done.well", {"name": "Zoë's", "n": 1.5}, tenant="acme", dedupe_key="k", summary="Hi"
    )

    create("exhausted")
    receivers["exhausted"].respond(httpx.Response(400, text="No.", headers={"X-Why": "bad"}))
    hooks.send("exhausted", "exhausted")

    create("scheduled", tenant="acme")
    receivers["scheduled"].respond(500)
    hooks.send("scheduled", "scheduled", tenant="acme")

    create("ordered")
    receivers["ordered"].respond(httpx.ConnectError)
    for n in range(3):
        hooks.send("ordered", n, order_key="o")

    hooks.publish("disabled", "older than its webhook")
    create("disabled")
    receivers["disabled"].respond(410)
    hooks.send("disabled", "gone")
    hooks.publish("disabled", "missed")

    deleted = create("deleted")
    hooks.publish("deleted", "deleted")
    hooks.delete_webhook(deleted)

    hooks.update_webhook(create("paused", tenant="acme"), state="paused")
    hooks.publish("paused", "paused", tenant="acme")

    create("replayed")
    [row] = hooks.send("replayed", "replayed")
    hooks.replay(row.id)

    hooks.ping(create("pinged"), "pinged")

    login = url("encrypted").replace("//", "//user:the-password@")
    encrypted = create("encrypted", encrypting, login, headers={"X-Token": "the-token"})
    encrypting.rotate_secret(encrypted, secret="the-next-secret", grace=24 * HOUR)
    hooks.publish("encrypted", "encrypted")

    create("queued", tenant="other")
    hooks.publish("queued", "queued", tenant="other")

    create("flying", tenant="other")
    create("limited", rate_limit=1 / 600)
    for n in range(3):
        hooks.send("limited", n)


def plain_event(event):
    names = ("type", "tenant", "summary", "dedupe_key", "order_key", "data")
    return {"id": str(event.id)} | {name: getattr(event, name) for name in names}


def dump(address):
    if is_postgres(address):
        return postgres.dump(address)
    with closing(sqlite3.connect(address)) as db:
        return "\n".join(db.iterdump()) + "\n"


def write(name, address):
    clock, receivers, gate = FakeClock(START), Receivers(), Gate()

    def dispatcher(transport=receivers, **options):
        return Dispatcher(
            open_storage(address), clock=clock, transport=transport, retry=RETRY, **options
        )

    hooks = dispatcher()
    fill(hooks, dispatcher(encryption_keys=KEY), receivers, clock)
    sender = dispatcher(gate).for_tenant("other")
    (in_flight := threading.Thread(target=sender.send, args=["flying", "flying"])).start()
    held = gate.nth(0)
    (FIXTURES / f"{name}.sql").write_text(dump(address))
    read = {
        "now": clock().isoformat(),
        "stats": attrs.asdict(hooks.stats(), filter=lambda _, value: type(value) is int),
        "webhooks": [webhook.to_dict() for webhook in hooks.webhooks()],
        "events": [plain_event(event) for event in hooks.events()],
        "deliveries": [row.to_dict() for row in hooks.deliveries()],
    }
    # One record to a line keeps the file short and its differences readable.
    text = re.sub(r' ?(\{"id": "(?!evt_))', r"\n\1", json.dumps(read))
    (FIXTURES / f"{name}.json").write_text(text + "\n")
    held.set_result(200)
    in_flight.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, postgres.cluster() as server:
        write("sqlite", f"{folder}/hooks.db")
        write("postgres", server.url())
