"""What a delivery, a publish and a page cost as the database grows."""

import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

from msgspec.structs import replace

from hookpost._values import ids
from hookpost.storage import Batch, TagRow
from tests.benchmarks.delivering import timed_drain
from tests.benchmarks.rig import (
    ON_DISK,
    Figure,
    add_webhooks,
    payload,
    queue_events,
    seconds,
    worker_memory,
)

_MONTH = 30 * 86_400 * 10**6


def with_history(rig, backend, name, count):
    """Copy one real delivery's rows over the last month, each with a tag of its own.

    Only the oldest 210 are failures, second attempts, and of the type `rare`.
    """
    with closing(rig.storage(backend, name)) as storage, closing(rig.hooks(backend, name)) as hooks:
        webhooks = [webhook.id.hex for webhook in add_webhooks(hooks, rig.http, 7, tenant="acme")]
        [sent] = hooks.send("t0", payload(0), tenant="acme")
        [event] = storage.read(lambda tx: tx.events([sent.system_event_id.hex], content=True))
        [row] = storage.read(lambda tx: tx.log([sent.id.hex]))
        first = ids.time_of(event.id) - _MONTH

        def copy(numbers, tx):
            events, tags, rows = [], [], []
            for n in numbers:
                id, tag = ids.new(first + _MONTH * n // count), f"order:{n}"
                events.append(
                    replace(event, id=id, tags=f'["{tag}"]', summary=f"Order {n} is paid")
                )
                tags.append(TagRow("acme", tag, id, tag))
                rows.append(replace(row, id=id, event_id=id, webhook_id=webhooks[n % 7]))
                if n < 210:
                    events[-1] = replace(events[-1], type="rare")
                    rows[-1] = replace(rows[-1], status="failed", attempt=2)
            tx.add_events(Batch(events, tags=tags))
            tx.add_log(rows)

        for start in range(0, count, 5000):
            storage.write(partial(copy, range(start, start + 5000)))
    return 7


def with_backlog(rig, backend, name, count):
    with closing(rig.hooks(backend, name)) as hooks:
        add_webhooks(hooks, rig.http, 7, tenant="acme")
        queue_events(hooks.for_tenant("acme"), count, 7)
    return 7


def with_webhooks(rig, backend, name, count):
    with closing(rig.hooks(backend, name)) as hooks:
        add_webhooks(hooks, rig.http, count, tenant="acme")
    return count


def _costs(rig, hooks, webhooks):
    """Microseconds for a delivery, a publish and a listed page."""
    acme, data = hooks.for_tenant("acme"), payload(1)
    publish = seconds(lambda: [acme.publish(f"t{n % webhooks}", data) for n in range(1000)]) / 1000
    queue_events(acme, max(0, 20_000 - hooks.stats().backlog), webhooks)
    hooks.start()
    time.sleep(0.5)
    delivery = 1 / rig.arrival_rate(1.5)
    hooks.stop()
    newest = next(acme.webhooks()).id
    for _ in range(26):
        acme.ping(newest)
    page = statistics.median(
        seconds(lambda: [*acme.deliveries(newest, limit=25)]) for _ in range(99)
    )
    return [cost * 1e6 for cost in (delivery, publish, page)]


def _tenfold(rig, backend, what, fill, count):
    names = rig.new_name(), rig.new_name()
    webhooks = [
        fill(rig, backend, name, n) for name, n in zip(names, (count // 10, count), strict=True)
    ]
    rig.settle()
    with ExitStack() as stack:
        both = [stack.enter_context(closing(rig.hooks(backend, name))) for name in names]
        rounds = [list(map(partial(_costs, rig), both, webhooks)) for _ in range(rig.rounds)]
    for place, cost in enumerate(("A delivery", "A publish", "A listed page")):
        small, large = (statistics.median(one[n][place] for one in rounds) for n in (0, 1))
        measure = f"{cost}, {count:,} {what}, {backend}"
        yield Figure(measure, f"{large:,.0f} µs", f"at a tenth {small:,.0f} µs", large / small)
    return names[1]


def history(rig):
    for backend in ON_DISK:
        large = yield from _tenfold(rig, backend, "rows of history", with_history, 1_000_000)
        rig.drop(backend, large)


def backlog(rig):
    for backend in ON_DISK:
        large = yield from _tenfold(rig, backend, "queued", with_backlog, 1_000_000)
        yield worker_memory(f"A worker's memory, 1,000,000 queued, {backend}", rig, backend, large)
        rig.drop(backend, large)


def webhooks(rig):
    for backend in ON_DISK:
        yield from _tenfold(rig, backend, "webhooks", with_webhooks, 10_000)


def churn(rig):
    with closing(rig.hooks("PostgreSQL")) as hooks:
        add_webhooks(hooks, rig.http, 7)
        costs = []
        for _ in range(40):
            queue_events(hooks, 10_000, 7)
            costs.append(1e6 / timed_drain(hooks, 10_000))
    first, last = statistics.median(costs[:8]), statistics.median(costs[-8:])
    measure = "A delivery after 400,000 without a break, PostgreSQL"
    yield Figure(measure, f"{last:.0f} µs", f"at the start {first:.0f} µs", last / first)
