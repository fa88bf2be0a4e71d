"""Deliveries per second, and the time from publish to arrival."""

import asyncio
import random
import statistics
import time
from contextlib import closing
from functools import partial

import urllib3

from tests.benchmarks import peers
from tests.benchmarks.rig import (
    ON_DISK,
    Figure,
    add_webhooks,
    payload,
    per_second,
    processes,
    queue_events,
    seconds,
)


def drain_rate(
    rig,
    backend,
    url,
    count,
    *,
    webhooks=7,
    size=1024,
    keys=0,
    tenant=None,
    asynchronous=False,
    **options,
):
    with closing(rig.hooks(backend, **options)) as hooks:
        owner = hooks if tenant is None else hooks.for_tenant(tenant)
        add_webhooks(owner, url, webhooks)
        queue_events(owner, count, webhooks, size, keys)
        return timed_drain(hooks, count, asynchronous)


def timed_drain(hooks, count, asynchronous=False):
    """Attempts per second, up to the last row's commit. The worker's threads start beforehand."""
    import hookpost._http.curl_wire  # noqa: F401  Imports are timed apart, for the peers too.

    started = time.perf_counter()
    made = asyncio.run(hooks.adrain()) if asynchronous else hooks.drain()
    took = time.perf_counter() - started
    assert made == count, (made, count)
    return count / took


def sqlite(rig):
    for name, url in (("Deliveries, SQLite, 1 KB", rig.http), ("The same over TLS", rig.https)):
        rates = rig.medians(
            partial(drain_rate, rig, "SQLite", url, 20_000),
            partial(peers.huey_deliveries, rig, url, 6000),
        )
        yield per_second(name, *rates, "huey")


def shapes(rig):
    for name, backend, count, options in (
        ("Deliveries, SQLite, adrain", "SQLite", 10_000, {"asynchronous": True}),
        ("Deliveries, memory", "memory", 10_000, {}),
        ("Deliveries, SQLite, one webhook", "SQLite", 10_000, {"webhooks": 1}),
        ("Deliveries, SQLite, 100 B", "SQLite", 10_000, {"size": 100}),
        ("Deliveries, SQLite, 100 KB", "SQLite", 1000, {"size": 100_000}),
    ):
        rates = rig.medians(
            partial(drain_rate, rig, backend, rig.http, count, **options),
            partial(peers.huey_deliveries, rig, rig.http, count // 3, options.get("size", 1024)),
        )
        yield per_second(name, *rates, "huey")


def slow(rig):
    for backend in ON_DISK:
        call = partial(drain_rate, rig, backend, f"{rig.http}/slow", 15_000, webhooks=250)
        of_the_host, of_a_tenant = rig.medians(call, partial(call, tenant="one"))
        yield per_second(f"250 webhooks that take 100 ms, {backend}", of_the_host, 2500, "ideal")
        yield per_second("The same, all of one tenant", of_a_tenant, 2500, "ideal")


def postgres(rig):
    rates = rig.medians(
        partial(drain_rate, rig, "PostgreSQL", rig.http, 15_000),
        partial(peers.procrastinate_deliveries, rig, 2000),
    )
    yield per_second("Deliveries, PostgreSQL, 1 KB", *rates, "procrastinate")


def _work(rig, backend, name, start_at, stop_at, concurrency=250):
    with closing(rig.hooks(backend, name, concurrency=concurrency)) as hooks:
        time.sleep(max(0, start_at - time.monotonic()))
        hooks.start()
        time.sleep(stop_at - time.monotonic())


def _team_rate(rig, workers):
    name = rig.new_name()
    with closing(rig.hooks("PostgreSQL", name)) as hooks, processes(workers) as pool:
        add_webhooks(hooks, f"{rig.http}/slow", 40)
        queue_events(hooks, 10_000, 40)
        at = time.monotonic() + 4
        team = [pool.submit(_work, rig, "PostgreSQL", name, at, at + 8, 20) for _ in range(workers)]
        time.sleep(at + 2 - time.monotonic())
        rate = rig.arrival_rate(5)
        for worker in team:
            worker.result()
        return rate


def team(rig):
    name = "4 workers, PostgreSQL, concurrency 20, 100 ms receivers"
    yield per_second(name, _team_rate(rig, 4), _team_rate(rig, 1), "one worker")


def delays(rig, call, samples, pause):
    """Milliseconds from each call to its request's arrival."""
    found = []
    for _ in range(samples):
        time.sleep(random.uniform(0.5, 1) * pause)
        before, started = rig.arrivals()[0], time.monotonic()
        call()
        # Asking the receiver sooner would compete with the delivery.
        time.sleep(0.01)
        found.append((rig.await_arrivals(before + 1) - started) * 1000)
    return found


def _median_delay(*arguments):
    return statistics.median(delays(*arguments))


def latency(rig):
    pool, data = urllib3.PoolManager(), payload(1)

    def post():
        body, headers = peers.signed(data)
        pool.request("POST", rig.http, body=body, headers=headers)

    for backend in ON_DISK:
        name = rig.new_name()
        with closing(rig.hooks(backend, name)) as hooks:
            add_webhooks(hooks, rig.http, 1)
            publish = partial(hooks.publish, "t0", data)
            with hooks:
                ours, direct = (_median_delay(rig, call, 150, 0.02) for call in (publish, post))
            measure = f"Publish to arrival, {backend}, worker in"
            beside = f"direct POST {direct:.2f} ms"
            yield Figure(f"{measure} the same process", f"{ours:.2f} ms", beside, ours / direct)
            with processes(1) as other:
                worker = other.submit(_work, rig, backend, name, 0, time.monotonic() + 50)
                time.sleep(3)
                ours = _median_delay(rig, publish, 70, 0.6)
                worker.result()
            yield Figure(f"{measure} another process", f"{ours:.0f} ms")
            took = seconds(lambda hooks=hooks: [hooks.send("t0", data) for _ in range(500)])
            yield per_second(f"send, one at a time, {backend}", 500 / took)
