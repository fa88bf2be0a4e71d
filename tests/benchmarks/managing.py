"""The calls that manage webhooks, directly and through the REST API."""

import asyncio
import statistics
import time
from contextlib import closing

import httpx

from hookpost.web import Access, create_app
from tests.benchmarks.rig import BACKENDS, Figure, add_webhooks, queue_events, seconds

ACME = Access("acme")


async def request_times(hooks, requests, access=ACME):
    """Milliseconds for each request, given as its method, path and body."""
    app, times = create_app(hooks, lambda request: access, max_webhooks=1000), []
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://a") as client:
        for method, path, body in requests:
            started = time.perf_counter()
            (await client.request(method, path, json=body)).raise_for_status()
            times.append((time.perf_counter() - started) * 1000)
    return times


def _calls(rig, backend, hooks):
    acme = hooks.for_tenant("acme")
    [webhook] = add_webhooks(acme, rig.http, 1)
    queue_events(acme, 1000, 1)
    hooks.drain()
    row, log = next(acme.deliveries()).id, f"/webhooks/{webhook.id}/deliveries"
    for name, call, *request in (
        ("List 100", lambda: [*acme.deliveries(limit=100)], "GET", f"{log}?limit=100", None),
        ("Create", lambda: acme.create_webhook(rig.http), "POST", "/webhooks", {"url": rig.http}),
        ("Replay", lambda: acme.replay(row), "POST", f"{log}/{row}/replay", None),
    ):
        direct = statistics.median(seconds(call) for _ in range(100)) * 1000
        rest = statistics.median(asyncio.run(request_times(hooks, [request] * 100)))
        yield Figure(f"{name} through REST, {backend}", f"{rest:.1f} ms", f"direct {direct:.2f} ms")


def rest(rig):
    for backend in BACKENDS:
        with closing(rig.hooks(backend)) as hooks:
            yield from _calls(rig, backend, hooks)
