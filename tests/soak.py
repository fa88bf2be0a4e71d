"""Kill workers at random while a receiver flaps, then count what was lost.

python -m tests.soak [--postgres]
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from typing import NamedTuple

from tenacity import stop_never, wait_fixed

from hookpost import Dispatcher, NewEvent, RetryPolicy
from tests.support import postgres
from tests.support.hooks import LOOPBACK, open_storage
from tests.support.processes import python, until
from tests.support.server import Server, answer

WEBHOOKS = 20
WORKER = "import sys; from tests import soak; soak.dispatcher(sys.argv[1]).run()"


class Outcome(NamedTuple):
    events: int
    kills: int
    requests: int
    lost_attempts: int
    missing: int
    """Events that no receiver accepted, or whose log has no success."""
    unlogged: int
    """Requests that came without a log row. One attempt may repeat on a new connection."""
    pending: int


def dispatcher(database, ahead=0):
    return Dispatcher(
        open_storage(database),
        retry=RetryPolicy(wait=wait_fixed(0.2), stop=stop_never),
        timeout=5,
        clock=lambda: datetime.fromtimestamp(time.time() + ahead, UTC),
        **LOOPBACK,
    )


def run(database, events, kills):
    chance, accepted, flapping = random.Random(1), set(), True

    async def flap(request, writer):
        await asyncio.sleep(chance.random() * 0.02)
        # Each webhook is down for one second in five.
        if flapping and (int(request.at) + int(request.path[1:])) % 5 == 0:
            return answer(503) if chance.random() < 0.7 else writer.close()
        accepted.add(request.data)
        return answer()

    with Server(flap) as server, closing(dispatcher(database)) as hooks:
        for n in range(WEBHOOKS):
            hooks.create_webhook(f"{server.url}/{n}", events=f"t{n}")
        with ExitStack() as stack:
            workers = [stack.enter_context(python(WORKER, database)) for _ in range(3)]
            for round in range(kills):
                before = len(server.requests)
                numbers = range(round * events // kills, (round + 1) * events // kills)
                hooks.publish_many(NewEvent(f"t{n % WEBHOOKS}", n) for n in numbers)
                share = chance.uniform(0.2, 0.9) * len(numbers)
                until(lambda mark=before + share: len(server.requests) > mark, 120)
                workers.pop(0).kill()
                workers.append(stack.enter_context(python(WORKER, database)))
            flapping = False
        # A clock that is ahead spares the wait for the dead workers' leases.
        with closing(dispatcher(database, ahead=60)) as last:
            last.drain(600)
        log = [(row.id.hex, row.status, row.error, row.request_body) for row in hooks.deliveries()]

    succeeded = {body["data"] for _, status, _, body in log if status == "success"}
    came = Counter(request.headers["hookpost-delivery-id"] for request in server.requests)
    return Outcome(
        events,
        kills,
        came.total(),
        sum((error or "").startswith("lost") for _, _, error, _ in log),
        missing=len(set(range(events)) - (accepted & succeeded)),
        unlogged=len(came.keys() - {f"whd_{id}" for id, *_ in log}),
        pending=sum(status == "pending" for _, status, *_ in log),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    with ExitStack() as outer:
        if parser.parse_args().postgres:
            address = outer.enter_context(postgres.cluster()).url()
        else:
            address = outer.enter_context(tempfile.TemporaryDirectory()) + "/soak.db"
        print(result := run(address, events=100_000, kills=60))
    raise SystemExit(bool(result.missing or result.unlogged or result.pending))
