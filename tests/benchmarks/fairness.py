"""A healthy tenant's burst beside those that waste slots, as a multiple of its time alone."""

import statistics
import time
from contextlib import closing
from functools import partial

from hookpost import NewEvent
from tests.benchmarks.rig import ON_DISK, Figure, add_webhooks, payload, queue_events

BURST = 200


def _nobody(rig, hooks, earlier):
    hooks.start()


def _thousand_that_hang(rig, hooks, earlier):
    add_webhooks(hooks, f"{rig.http}/hang", 1000, tenant="other")
    queue_events(hooks.for_tenant("other"), 10_000, 1000, size=100)
    hooks.start()


def _busy_one_that_hangs(rig, hooks, earlier):
    other = hooks.for_tenant("other")
    [webhook] = add_webhooks(other, f"{rig.http}/quiet", 1)
    queue_events(other, 2000, 1, size=100)
    hooks.drain()
    hooks.update_webhook(webhook.id, url=f"{rig.http}/hang")
    queue_events(other, 10_000, 1, size=100)
    hooks.start()


def _six_hundred(path, rig, hooks, earlier):
    for tenant in range(600):
        hooks.create_webhook(f"{rig.http}/{path}", tenant=tenant)
    hooks.publish_many(NewEvent("a", 1, tenant=tenant) for tenant in range(600))
    earlier.drain()
    hooks.publish_many(NewEvent("a", 1, tenant=n % 600) for n in range(30_000))
    hooks.start()


NEIGHBOURS = {
    "one tenant's 1,000 webhooks that start to hang": _thousand_that_hang,
    "one busy webhook that starts to hang": _busy_one_that_hangs,
    "600 tenants that have timed out before": partial(_six_hundred, "hang"),
    "600 tenants whose answers never end": partial(_six_hundred, "hang-in-body"),
    "600 tenants that answer 500 at once": partial(_six_hundred, "quiet-fail"),
}


def _burst_seconds(rig, backend, neighbours):
    name = rig.new_name()
    with (
        closing(rig.hooks(backend, name)) as hooks,
        closing(rig.hooks(backend, name, timeout=0.6, concurrency=700)) as earlier,
    ):
        hooks.create_webhook(f"{rig.http}/fifty", tenant="healthy")
        neighbours(rig, hooks, earlier)
        time.sleep(1)
        before, started = rig.arrivals()[0], time.monotonic()
        hooks.publish_many(NewEvent("a", payload(n), tenant="healthy") for n in range(BURST))
        took = rig.await_arrivals(before + BURST) + 0.05 - started
        hooks.stop(0)
    return took


def bursts(rig):
    for backend in ON_DISK:
        cases = [_nobody, *NEIGHBOURS.values()]
        alone, *times = rig.medians(*(partial(_burst_seconds, rig, backend, c) for c in cases))
        for name, took in zip(NEIGHBOURS, times, strict=True):
            measure = f"A burst of {BURST} beside {name}, {backend}"
            yield Figure(
                measure, f"{took * 1000:.0f} ms", f"alone {alone * 1000:.0f} ms", took / alone
            )


def _comeback_seconds(rig):
    with closing(rig.hooks(timeout=0.6)) as hooks:
        [webhook] = add_webhooks(hooks, f"{rig.http}/hang", 1)
        queue_events(hooks, 20_000, 1, size=100)
        hooks.start()
        time.sleep(2)
        hooks.update_webhook(webhook.id, url=f"{rig.http}/fifty")
        started, rates = time.monotonic(), []
        while time.monotonic() < started + 4:
            count = rig.arrivals()[0]
            time.sleep(0.25)
            rates.append((rig.arrivals()[0] - count, time.monotonic() - started))
        hooks.stop(0)
    usual = statistics.median(rate for rate, _ in rates[-4:])
    return next(at for rate, at in rates if rate >= 0.8 * usual)


def comeback(rig):
    [took] = rig.medians(partial(_comeback_seconds, rig))
    yield Figure("A webhook that hung regains four fifths of its rate after", f"{took:.1f} s")
