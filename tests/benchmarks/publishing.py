"""Durable publishes per second."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import psycopg

from hookpost import NewEvent
from tests.benchmarks import peers
from tests.benchmarks.rig import (
    BACKENDS,
    ON_DISK,
    Figure,
    add_webhooks,
    payload,
    per_second,
    seconds,
)
from tests.support.trips import CountingRelay


def single(hooks, payloads, **options):
    for data in payloads:
        hooks.publish("t0", data, **options)


def keyed(hooks, payloads):
    for data in payloads:
        hooks.publish("t0", data, dedupe_key=data["id"])


def many(hooks, payloads):
    for start in range(0, len(payloads), 500):
        hooks.publish_many(NewEvent("t0", data) for data in payloads[start : start + 500])


def threads(hooks, payloads):
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(partial(single, hooks), [payloads[n::16] for n in range(16)]))


def tasks(hooks, payloads):
    async def task(some):
        for data in some:
            await hooks.apublish("t0", data)

    async def run():
        await asyncio.gather(*(task(payloads[n::16]) for n in range(16)))

    asyncio.run(run())


def rate(rig, backend, way, count, size=1024):
    name = rig.new_name()
    with closing(rig.hooks(backend, name)) as hooks:
        add_webhooks(hooks, rig.http, 7)
        payloads = [payload(n, size) for n in range(count)]
        if way is not None:
            return count / seconds(lambda: way(hooks, payloads))
        if backend == "SQLite":
            host = sqlite3.connect(rig.folder / f"{name}.db", isolation_level=None)
        else:
            host = psycopg.connect(rig.postgres_url, autocommit=True)
        with closing(host):
            return count / seconds(lambda: single(hooks, payloads, connection=host))


def _beside_huey(rig, cases, size=1024, count=4000):
    calls = [partial(rate, rig, backend, way, count, size) for _, backend, way in cases]
    peer, *ours = rig.medians(partial(peers.huey_enqueues, rig, count, size), *calls)
    for (name, backend, _), figure in zip(cases, ours, strict=True):
        yield per_second(f"{name}, {backend}", figure, peer, "huey with fsync")


WAYS = {
    "publish": single,
    "publish_many": many,
    "publish from 16 threads": threads,
    "apublish from 16 tasks": tasks,
}


def publish(rig):
    yield from _beside_huey(rig, [(name, "SQLite", way) for name, way in WAYS.items()])


def publish_elsewhere(rig):
    cases = [(name, backend, way) for backend in BACKENDS[::2] for name, way in WAYS.items()]
    cases += [("publish with dedupe_key", backend, keyed) for backend in ON_DISK]
    cases += [("publish with connection=", backend, None) for backend in ON_DISK]
    yield from _beside_huey(rig, cases, count=2000)


def publish_postgres(rig):
    ours, peer = rig.medians(
        partial(rate, rig, "PostgreSQL", single, 3000),
        partial(peers.procrastinate_defers, rig, 3000),
    )
    yield per_second("Single publishes, PostgreSQL", ours, peer, "procrastinate")
    with closing(rig.hooks("PostgreSQL")) as hooks:
        add_webhooks(hooks, rig.http, 1)
        relay = CountingRelay(rig.postgres_url)
        with psycopg.connect(relay.url) as host:
            host.execute("SELECT 1")
            publish = partial(hooks.publish, "t0", 1, order_key="o", connection=host)
            first, usual = (relay.trips_of(partial(publish, dedupe_key=n)) for n in range(2))
    measure = "Round trips that publish(connection=…) adds, with both keys"
    yield Figure(measure, str(usual), f"the first time {first}")


def publish_large(rig):
    yield from _beside_huey(rig, [("publish, 100 KB", "SQLite", single)], 100_000, 200)
