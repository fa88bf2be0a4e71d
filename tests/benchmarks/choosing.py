"""What filters, a catalogue and mixed formats cost, beside plain webhooks."""

from contextlib import closing
from functools import partial

from hookpost import EventType
from hookpost.formats import CloudEventsFormat, Sha256Format, SlackFormat, StandardFormat
from tests.benchmarks.delivering import timed_drain
from tests.benchmarks.publishing import single
from tests.benchmarks.rig import ON_DISK, Figure, payload, per_second, queue_events, seconds

FORMATS = {
    "standard": StandardFormat(),
    "cloudevents": CloudEventsFormat(source="/shop"),
    "slack": SlackFormat(),
    "sha256": Sha256Format(),
}


def _usual_filter(number):
    """Every event passes, so a filter saves `publish` no row."""
    return {"data": {"currency": "EUR", "id": {"$gte": -number}}}


def _worst_filter(number):
    """It uses up its bound on the dearest kind of step, and then passes."""
    near_misses = [dict(line, price=-number) for line in payload(0)["lines"]]
    return {"data": {"lines": {"$in": near_misses}}}


def _publish_rate(rig, backend, filter=None, *, webhooks=20, size=1024, count=500, **options):
    with closing(rig.hooks(backend, **options)) as hooks:
        for number in range(webhooks):
            hooks.create_webhook(f"{rig.http}/{number}", filter=filter and filter(number))
        payloads = [payload(number, size) for number in range(count)]
        return count / seconds(lambda: single(hooks, payloads))


def filters(rig):
    catalogue = [EventType(f"t{number}") for number in range(200)]
    for backend in ON_DISK:
        rate = partial(_publish_rate, rig, backend)
        plain, filtered, catalogued = rig.medians(
            rate, partial(rate, _usual_filter), partial(rate, event_types=catalogue)
        )
        yield per_second(f"publish to 20 filtered webhooks, {backend}", filtered, plain, "plain")
        yield per_second(f"publish with a catalogue, {backend}", catalogued, plain, "plain")
    rate = partial(_publish_rate, rig, "SQLite", webhooks=100, size=950_000, count=10)
    plain, worst = rig.medians(rate, partial(rate, _worst_filter))
    yield Figure(
        "publish of 1 MB to 100 filters that reach their bound, SQLite",
        f"{1000 / worst:.0f} ms",
        f"plain {1000 / plain:.0f} ms",
    )


def _drain_rate(rig, backend, names, fan_out, count=5000):
    """Ten webhooks take turns at `names`. Each event goes to `fan_out` of them."""
    types = 10 // fan_out
    with closing(rig.hooks(backend, formats=FORMATS)) as hooks:
        for number in range(10):
            format = names[number % len(names)]
            hooks.create_webhook(f"{rig.http}/{number}", events=f"t{number % types}", format=format)
        queue_events(hooks, count // fan_out, types)
        return timed_drain(hooks, count)


def formats(rig):
    for backend in ON_DISK:
        for fan_out, shape in ((1, "one webhook an event"), (10, "ten webhooks an event")):
            rates = rig.medians(
                partial(_drain_rate, rig, backend, [None, *FORMATS], fan_out),
                partial(_drain_rate, rig, backend, [None], fan_out),
            )
            yield per_second(f"Deliveries in five formats, {shape}, {backend}", *rates, "plain")
