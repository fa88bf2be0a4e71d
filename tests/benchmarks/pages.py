"""What each page costs with a million rows of history, beside ten thousand."""

import asyncio
from contextlib import ExitStack, closing
from datetime import timedelta

from hookpost._values import times
from hookpost.storage import ActivityRow
from hookpost.web import Access
from tests.benchmarks.managing import ACME, request_times
from tests.benchmarks.rig import ON_DISK, Figure
from tests.benchmarks.scaling import with_history

_SIZES = (10_000, 1_000_000)
_HOURS = 30 * 24
_VISITS = 15


def _with_activity(storage, hooks, count):
    """The history was copied in, so the hourly counts that a worker keeps are added here."""
    webhooks = list(hooks.webhooks())
    this_hour = times.to_micros(hooks.now(), "now") // times.HOUR
    each = count // len(webhooks) // _HOURS
    rows = [
        ActivityRow(webhook.id.hex, (this_hour - hour) * times.HOUR, each, hour % 2)
        for webhook in webhooks
        for hour in range(_HOURS)
    ]
    storage.write(lambda tx: tx.add_activity(rows))


def _paths(hooks):
    """The history's rare rows are its oldest, which is the worst place for them."""
    webhook = next(hooks.webhooks()).id
    row = next(hooks.deliveries(webhook, status="failed"))
    here, day = f"/webhooks/{webhook}", (hooks.now() - timedelta(days=20)).date()
    return {
        "the webhooks": "",
        "a search for webhooks": "?search=127",
        "a webhook": here,
        "a chart of 30 days": f"{here}?period=month",
        "failed deliveries": f"{here}?status=failed",
        "pending deliveries": f"{here}?status=pending",
        "retries": f"{here}?attempt=2",
        "deliveries of a rare type": f"{here}?type=rare",
        "successes of a usual type": f"{here}?type=t0&status=success",
        "failures of a usual type": f"{here}?type=t0&status=failed",
        "successes of a rare type": f"{here}?type=rare&status=success",
        "successful retries": f"{here}?attempt=2&status=success",
        "deliveries of a day": f"{here}?since={day}&until={day}",
        "newer deliveries": f"{here}?after={row.id}",
        "a delivery": f"{here}/deliveries/{row.id}",
        "the events": "/events",
        "events of a rare type": "/events?type=rare",
        "events of a day": f"/events?since={day}&until={day}",
        "a search for a tag": "/events?search=order:7",
        "a search for an id": f"/events?search={row.id}",
        "a search that finds nothing": "/events?search=nothing",
        "an event": f"/events/{row.system_event_id}",
        **{
            f"the {form} form": f"{here}/{form}" for form in ("edit", "rotate", "recover", "delete")
        },
    }


def _costs(both, access):
    """For each page, the milliseconds of its quickest visit at each size. The sizes take turns."""
    paths = [_paths(hooks) for hooks in both]
    visits = [[] for _ in both]
    for _ in range(_VISITS):
        for hooks, its_paths, its_visits in zip(both, paths, visits, strict=True):
            requests = [("GET", f"/manage{path}", None) for path in its_paths.values()]
            # The first request to a new app also sets the app up, and so is not counted.
            _, *taken = asyncio.run(request_times(hooks, [requests[0], *requests], access))
            its_visits.append(taken)
    return {
        page: [min(visit[place] for visit in its_visits) for its_visits in visits]
        for place, page in enumerate(paths[0])
    }


def _figures(backend, both):
    for who, access in (("a tenant", ACME), ("staff", Access.all_tenants())):
        costs = _costs(both, access)
        slowest = max(costs, key=lambda page: costs[page][1])
        most_slowed = max(costs, key=lambda page: costs[page][1] / costs[page][0])
        for which, page in (("slowest", slowest), ("most slowed", most_slowed)):
            small, large = costs[page]
            measure = (
                f"The {which} of {len(costs)} pages for {who} ({page}), a million rows, {backend}"
            )
            yield Figure(measure, f"{large:.1f} ms", f"at 10,000 {small:.1f} ms", large / small)


def pages(rig):
    for backend in ON_DISK:
        names = [rig.new_name() for _ in _SIZES]
        with ExitStack() as stack:
            both = []
            for name, count in zip(names, _SIZES, strict=True):
                with_history(rig, backend, name, count)
                both.append(stack.enter_context(closing(rig.hooks(backend, name))))
                with closing(rig.storage(backend, name)) as storage:
                    _with_activity(storage, both[-1], count)
            rig.settle()
            yield from _figures(backend, both)
        for name in names:
            rig.drop(backend, name)
