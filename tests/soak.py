"""Kill workers at random while a receiver flaps, then count what was lost.

Filters, formats, OAuth2, alerts and erasing are all in use. On PostgreSQL the primary crashes half
way, and its synchronous standby is promoted.

python -m tests.soak [--postgres] [--events N] [--kills N]
"""

import argparse
import asyncio
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import tenacity

from hookpost import Dispatcher, NewEvent, OAuth2, RetryPolicy, StorageError
from hookpost.formats import StandardFormat
from tests.support import postgres
from tests.support.hooks import LOOPBACK, open_storage
from tests.support.processes import python, until
from tests.support.server import Server, answer

WEBHOOKS = 20
# These webhooks differ from the others. The one that refuses exhausts each of its events.
FILTERED, STANDARD, WITH_OAUTH2, REFUSING = (0, 1, 2), (2, 3, 4), (4, 5, 6), 7
WORKER = "import sys; from tests import soak; soak.dispatcher(*sys.argv[1:]).run()"


class Outcome(NamedTuple):
    events: int
    kills: int
    requests: int
    lost_attempts: int
    erased: int
    alerts: int
    missing: int
    """Events that no receiver accepted, or whose log has no success."""
    unlogged: int
    """Requests that came without a log row. One attempt may repeat on a new connection."""
    pending: int
    unwanted: int
    """Requests that a filter should have withheld, or that had the wrong format or no token."""
    unerased: int
    """Events and rows that outlived their erasure."""
    wrong_alerts: int
    """Causes without an alert, and alerts without a cause of their own."""

    @property
    def faults(self):
        first = self._fields.index("missing")
        return {name: getattr(self, name) for name in self._fields[first:] if getattr(self, name)}


def dispatcher(database, alerts_file, ahead=0):
    def on_alert(alert):
        with open(alerts_file, "a") as file:
            file.write(f"{alert.id} {alert.kind} {alert.event_id}\n")

    return Dispatcher(
        open_storage(database),
        retry=RetryPolicy(
            wait=tenacity.wait_fixed(0.2), stop=tenacity.stop_never, final_statuses=[400]
        ),
        timeout=5,
        clock=lambda: datetime.fromtimestamp(time.time() + ahead, UTC),
        formats={"standard": StandardFormat()},
        on_alert=on_alert,
        **LOOPBACK,
    )


def is_filtered_out(number):
    return number % WEBHOOKS in FILTERED and number % 7 == 0


def is_erased(number):
    return number % 47 == 0


def new_event(number, round):
    tags = [f"sevenths:{number % 7}", f"erase:{round}" if is_erased(number) else "keep"]
    return NewEvent(f"t{number % WEBHOOKS}", number, tags=tags)


class Receiver:
    """All the webhooks, each under its number as a path, and their token endpoint."""

    def __init__(self):
        self.chance, self.flapping = random.Random(1), True
        self.requests, self.accepted, self.unwanted = [], set(), 0

    async def reply(self, request, writer):
        if request.path == "/token":
            token = {"access_token": "good", "token_type": "Bearer", "expires_in": 3600}
            return answer(200, json.dumps(token).encode(), b"Content-Type: application/json")
        self.requests.append(request)
        webhook = int(request.path[1:])
        self.unwanted += (
            is_filtered_out(request.data)
            or ("webhook-signature" in request.headers) != (webhook in STANDARD)
            or (request.headers.get("authorization") == "Bearer good") != (webhook in WITH_OAUTH2)
        )
        await asyncio.sleep(self.chance.random() * 0.02)
        # Each webhook is down for one second in five.
        if self.flapping and (int(request.at) + webhook) % 5 == 0:
            return answer(503) if self.chance.random() < 0.7 else writer.close()
        if webhook == REFUSING:
            return answer(400)
        self.accepted.add(request.data)
        return answer()


def create_webhooks(hooks, url):
    for n in range(WEBHOOKS):
        hooks.create_webhook(
            f"{url}/{n}",
            events=f"t{n}",
            filter={"tags": {"$nin": ["sevenths:0"]}} if n in FILTERED else None,
            format="standard" if n in STANDARD else None,
            auth=OAuth2(f"{url}/token", "client", "secret") if n in WITH_OAUTH2 else None,
        )


def run(database, events, kills, half_way=None):
    """`half_way` is a further blow, which is dealt once, in mid-flow."""
    chance, receiver, erased = random.Random(1), Receiver(), 0
    patiently = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(StorageError),
        wait=tenacity.wait_fixed(0.2),
        stop=tenacity.stop_after_delay(30),
    )
    with (
        tempfile.NamedTemporaryFile() as alerts,
        Server(receiver.reply) as server,
        closing(dispatcher(database, alerts.name)) as hooks,
    ):
        create_webhooks(hooks, server.url)
        with ExitStack() as stack:
            start_worker = partial(python, WORKER, database, alerts.name)
            workers = [stack.enter_context(start_worker()) for _ in range(3)]
            for round in range(kills):
                numbers = range(round * events // kills, (round + 1) * events // kills)
                mark = len(receiver.requests) + chance.uniform(0.2, 0.9) * len(numbers)
                patiently(hooks.publish_many, [new_event(number, round) for number in numbers])
                until(lambda mark=mark: len(receiver.requests) > mark, 120)
                if half_way and round == kills // 2:
                    half_way()
                workers.pop(0).kill()
                workers.append(stack.enter_context(start_worker()))
                erased += patiently(hooks.erase, tag=f"erase:{round}", tenant=None)
            receiver.flapping = False
        # A clock that is ahead spares the wait for the dead workers' leases.
        with closing(dispatcher(database, alerts.name, ahead=600)) as last:
            last.drain(600)
        told = {tuple(line.split()) for line in Path(alerts.name).read_text().splitlines()}
        return Outcome(events, kills, erased=erased, **compare(hooks, events, receiver, told))


def attempt_of(headers):
    """What tells one attempt's request from another's, in either format."""
    headers = httpx.Headers(headers)
    names = ("X-Idempotency-Key", "Hookpost-Delivery-Id", "webhook-timestamp")
    return tuple(headers.get(name) for name in names)


def compare(hooks, events, receiver, told):
    number_of = {str(event.id): event.data for event in hooks.events()}
    logged, succeeded, statuses, lost, unerased = set(), set(), Counter(), 0, 0
    for row in hooks.deliveries():
        logged.add(attempt_of(row.request_headers))
        statuses[row.status] += 1
        lost += (row.error or "").startswith("lost")
        unerased += is_erased(row.request_body["data"])
        if row.status == "success":
            succeeded.add(row.request_body["data"])

    owed = {n for n in range(events) if not is_erased(n) and not is_filtered_out(n)}
    refused = {n for n in owed if n % WEBHOOKS == REFUSING}
    came = {attempt_of(one.headers) for one in receiver.requests if not is_erased(one.data)}
    # An event that is gone may have been told of before its erasure.
    exhausted = Counter(
        number_of[id] for _, kind, id in told if kind == "exhausted" and id in number_of
    )
    return {
        "requests": len(receiver.requests),
        "lost_attempts": lost,
        "alerts": len(told),
        "missing": len(owed - refused - (receiver.accepted & succeeded)),
        "unlogged": len(came - logged),
        "pending": statuses["pending"],
        "unwanted": receiver.unwanted,
        "unerased": unerased + sum(map(is_erased, number_of.values())),
        "wrong_alerts": len(refused - set(exhausted)) + (exhausted - Counter(refused)).total(),
    }


def run_with_failover(events, kills):
    with postgres.cluster() as primary, postgres.cluster(standby_of=primary) as standby:

        def fail_over():
            primary.crash()
            standby.promote()

        primary.wait_for_standby_at_each_commit()
        return run(postgres.url_of_either(primary, standby), events, kills, fail_over)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--events", type=int, default=100_000)
    parser.add_argument("--kills", type=int, default=60)
    arguments = parser.parse_args()
    if arguments.postgres:
        result = run_with_failover(arguments.events, arguments.kills)
    else:
        with tempfile.TemporaryDirectory() as folder:
            result = run(f"{folder}/soak.db", arguments.events, arguments.kills)
    print(result)
    raise SystemExit(bool(result.faults))
