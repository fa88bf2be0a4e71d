"""The features around a plain delivery, and what a worker takes of its machine."""

import logging
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

from cryptography.fernet import Fernet
from tenacity import wait_fixed

from hookpost import Dispatcher, MemoryStorage, NewEvent, RetryPolicy
from hookpost.testing import FakeClock, FakeReceiver
from tests.benchmarks.delivering import delays, drain_rate, timed_drain
from tests.benchmarks.rig import (
    ON_DISK,
    Figure,
    add_webhooks,
    apart,
    payload,
    per_second,
    queue_events,
    seconds,
    worker_memory,
)

TOMORROW = RetryPolicy(wait=wait_fixed(86_400))


def _fan_out(rig, backend):
    with closing(rig.hooks(backend)) as hooks:
        for n in range(1000):
            hooks.create_webhook(f"{rig.http}/{n}")
        publish = seconds(lambda: [hooks.publish("a", payload(n)) for n in range(10)]) / 10
        return publish, timed_drain(hooks, 10_000)


def _behind_a_stuck_key(rig, backend):
    with closing(rig.hooks(backend, retry=TOMORROW)) as hooks:
        [webhook] = add_webhooks(hooks, f"{rig.http}/fail", 1)
        queue_events(hooks, 100_001, 1, size=100, keys=1)
        hooks.drain()
        hooks.update_webhook(webhook.id, url=rig.http)
        hooks.publish_many(NewEvent("t0", payload(n), order_key=1 + n % 500) for n in range(10_000))
        return timed_drain(hooks, 10_000)


def features(rig):
    for backend in ON_DISK:
        rate = partial(drain_rate, rig, backend, count=10_000)
        cases = {
            "A storm of failures": partial(rate, f"{rig.http}/fail", retry=TOMORROW),
            "500 order keys": partial(rate, rig.http, webhooks=1, keys=500),
            "The same beside a stuck key with 100,000": partial(_behind_a_stuck_key, rig, backend),
            "One order key": partial(rate, rig.http, count=1000, webhooks=1, keys=1),
            "Encryption": partial(rate, rig.http, encryption_keys=Fernet.generate_key()),
            "on_delivery": partial(rate, rig.http, on_delivery=id),
        }
        plain, *rates = rig.medians(partial(rate, rig.http), *cases.values())
        for name, figure in zip(cases, rates, strict=True):
            yield per_second(f"{name}, {backend}", figure, plain, "plain")
        publish, figure = apart(partial(_fan_out, rig, backend))
        yield Figure(f"One publish to 1,000 webhooks, {backend}", f"{publish * 1000:.0f} ms")
        yield per_second(f"Its deliveries, {backend}", figure, plain, "plain")


def rate_limits(rig):
    for backend in ON_DISK:
        with closing(rig.hooks(backend)) as hooks:
            add_webhooks(hooks, rig.http, 20, rate_limit=50)
            queue_events(hooks, 8000, 20)
            hooks.start()
            time.sleep(1)
            rate = rig.arrival_rate(5)
        yield per_second(f"20 webhooks limited to 50/s, {backend}", rate, 1000, "the limit")


def _worst_delay(measure, rig, hooks):
    found = delays(rig, partial(hooks.publish, "healthy", payload(1)), 40, 0.05)
    return Figure(
        measure, f"{max(found):.0f} ms at worst", f"median {statistics.median(found):.0f} ms"
    )


def neighbours(rig):
    for backend in ON_DISK:
        for name, path, webhooks, count in (
            ("100 hanging webhooks with 10,000 queued", "hang", 100, 10_000),
            ("4 fast webhooks that suddenly hang", "quiet", 4, 20_000),
            ("a fast webhook with 1,000,000 queued", "quiet", 1, 1_000_000),
        ):
            with closing(rig.hooks(backend, database := rig.new_name())) as hooks:
                others = add_webhooks(hooks, f"{rig.http}/{path}", webhooks)
                hooks.create_webhook(rig.http, events="healthy")
                queue_events(hooks, count, webhooks, size=100)
                rig.settle()
                hooks.start()
                time.sleep(1)
                for other in others if "suddenly" in name else ():
                    hooks.update_webhook(other.id, url=f"{rig.http}/hang")
                yield _worst_delay(f"Publish to arrival beside {name}, {backend}", rig, hooks)
                hooks.stop(0)
            rig.drop(backend, database)


def _beside_publishing(measure, hooks, call):
    with ThreadPoolExecutor(1) as pool:
        started, working, waits = time.perf_counter(), pool.submit(call), []
        while not working.done():
            waits.append(seconds(partial(hooks.publish, "other", 1)))
            time.sleep(0.02)
        rate = working.result() / (time.perf_counter() - started)
    return Figure(
        measure, f"{rate:,.0f}/s", f"slowest publish meanwhile {max(waits) * 1000:.0f} ms"
    )


def upkeep(rig):
    for backend in ON_DISK:
        with closing(rig.hooks(backend, name := rig.new_name())) as hooks:
            since = datetime.now(UTC)
            [webhook] = add_webhooks(hooks, rig.http, 1)
            hooks.update_webhook(webhook.id, state="disabled")
            queue_events(hooks, 100_000, 1)
            hooks.update_webhook(webhook.id, state="active")
            recover = partial(hooks.recover, webhook.id, since=since)
            yield _beside_publishing(f"recover, 100,000 events, {backend}", hooks, recover)
            hooks.drain()
            size = rig.stored_bytes(backend, name) / 100_000
            yield Figure(f"Stored for a 1 KB event and its delivery, {backend}", f"{size:,.0f} B")
            prune = partial(hooks.prune, before=datetime.now(UTC))
            yield _beside_publishing(f"prune, 100,000 events, {backend}", hooks, prune)


def _idle_share(rig, backend, name):
    with closing(rig.hooks(backend, name)) as hooks:
        hooks.start()
        time.sleep(2)
        before = time.process_time()
        time.sleep(20)
        return (time.process_time() - before) / 20


def footprint(rig):
    for backend in ON_DISK:
        with closing(rig.hooks(backend, name := rig.new_name(), retry=TOMORROW)) as hooks:
            add_webhooks(hooks, f"{rig.http}/fail", 10_000)
            queue_events(hooks, 100_000, 10_000, size=100)
            timed_drain(hooks, 100_000)
        share = apart(partial(_idle_share, rig, backend, name))
        measure = f"An idle worker, 10,000 webhooks, 100,000 retries, {backend}"
        yield Figure(measure, f"{share:.2%} of a core")
        with closing(rig.hooks(backend, name := rig.new_name())) as hooks:
            add_webhooks(hooks, f"{rig.http}/hang", 250)
            for n in range(500):
                hooks.publish(f"t{n % 250}", "x" * (2**20 - 200))
        yield worker_memory(f"A worker's memory, 1 MiB payloads, {backend}", rig, backend, name)


def kit(rig):
    logging.getLogger("hookpost").setLevel(logging.ERROR)

    def whole_schedule():
        clock, receiver = FakeClock(), FakeReceiver()
        with closing(Dispatcher(MemoryStorage(), clock=clock, transport=receiver)) as hooks:
            hooks.create_webhook("https://example.com")
            receiver.respond(500)
            hooks.publish("a", 1)
            while hooks.drain():
                clock.advance(timedelta(days=2))
        assert len(receiver.requests) == 10

    took = statistics.median(seconds(whole_schedule) for _ in range(9))
    yield Figure("A test of the ten-attempt schedule", f"{took * 1000:.0f} ms")
