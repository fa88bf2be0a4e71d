"""What finding, explaining, erasing and counting cost as the database grows."""

import statistics
import time
from contextlib import ExitStack, closing
from functools import partial

from hookpost import NewEvent
from tests.benchmarks.rig import ON_DISK, Figure, add_webhooks, apart, payload, seconds
from tests.benchmarks.scaling import with_backlog, with_history


def _median_ms(call, times=21):
    return statistics.median(seconds(call) for _ in range(times)) * 1000


def _reads(hooks):
    """The history's rare rows are its oldest, which is the worst place for them."""
    acme = hooks.for_tenant("acme")
    webhook = next(acme.webhooks()).id
    old = next(acme.events(tag="order:7"))
    victims = iter(range(1000, 10_000))
    return {
        "events(type=)": lambda: [*hooks.events(type="rare", limit=25)],
        "a tenant's events(type=)": lambda: [*acme.events(type="rare", limit=25)],
        "events(tag=)": lambda: [*acme.events(tag="order:7", limit=25)],
        "a search for a tag": lambda: acme.event_page(search="ORDER:7"),
        "a search for an id": lambda: acme.event_page(search=f"evt_{old.id.hex}"),
        "a search for text": lambda: acme.event_page(search="no such words"),
        "deliveries(attempt_gte=)": lambda: [*hooks.deliveries(attempt_gte=2, limit=25)],
        "a tenant's deliveries(attempt_gte=)": lambda: [*acme.deliveries(attempt_gte=2, limit=25)],
        "a webhook's deliveries(attempt_gte=)": lambda: [
            *acme.deliveries(webhook, attempt_gte=2, limit=25)
        ],
        "deliveries(type=)": lambda: [*acme.deliveries(type="rare", limit=25)],
        "deliveries(type=) of a usual type": lambda: [*acme.deliveries(type="t0", limit=25)],
        "deliveries(tag=)": lambda: [*acme.deliveries(tag="order:7", limit=25)],
        "outcomes": lambda: acme.outcomes(old.id),
        "erase(tag=)": lambda: acme.erase(tag=f"order:{next(victims)}"),
    }


def _backlog_reads(hooks):
    acme, quiet = hooks.for_tenant("acme"), hooks.for_tenant("quiet")
    return {
        "a tenant's deliveries()": lambda: [*acme.deliveries(limit=25)],
        "another tenant's deliveries()": lambda: [*quiet.deliveries(limit=25)],
        "deliveries(attempt_gte=)": lambda: [*acme.deliveries(attempt_gte=2, limit=25)],
        "stats()": hooks.stats,
    }


def _tenfold(rig, backend, fill, what, reads):
    names = rig.new_name(), rig.new_name()
    for name, count in zip(names, (100_000, 1_000_000), strict=True):
        fill(rig, backend, name, count)
    rig.settle()
    with ExitStack() as stack:
        both = [reads(stack.enter_context(closing(rig.hooks(backend, name)))) for name in names]
        for read in both[0]:
            rounds = [[_median_ms(calls[read]) for calls in both] for _ in range(rig.rounds)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            measure = f"{read}, 1,000,000 {what}, {backend}"
            yield Figure(measure, f"{large:.2f} ms", f"at a tenth {small:.2f} ms", large / small)
    for name in names:
        rig.drop(backend, name)


def finding(rig):
    for backend in ON_DISK:
        yield from _tenfold(rig, backend, with_history, "events", _reads)


def counting(rig):
    for backend in ON_DISK:
        yield from _tenfold(rig, backend, with_backlog, "queued", _backlog_reads)


def _beside_paused(rig, backend, count):
    """Milliseconds for a `send`, and an idle worker's share of a core."""
    with closing(rig.hooks(backend)) as hooks:
        for n in range(count):
            webhook, _ = hooks.create_webhook(rig.http, tenant=n)
            hooks.update_webhook(webhook.id, state="paused")
        hooks.publish_many(NewEvent("a", 1, tenant=n) for n in range(count))
        add_webhooks(hooks, rig.http, 1)
        hooks.drain()
        hooks.start()
        send = _median_ms(partial(hooks.send, "t0", payload(1)), 200)
        time.sleep(1)
        before = time.process_time()
        time.sleep(10)
        return send, (time.process_time() - before) / 10


def paused(rig):
    for backend in ON_DISK:
        none, many = (apart(partial(_beside_paused, rig, backend, n)) for n in (0, 20_000))
        beside = f"beside 20,000 paused webhooks with work, {backend}"
        yield Figure(
            f"send {beside}", f"{many[0]:.2f} ms", f"none {none[0]:.2f} ms", many[0] / none[0]
        )
        yield Figure(
            f"An idle worker {beside}",
            f"{many[1]:.2%} of a core",
            f"none {none[1]:.2%}",
            many[1] / none[1],
        )
