"""Shown by what arrives while others hang. The benchmark measures how soon."""

import json

import httpx
import pytest

from hookpost import NewEvent, SQLiteStorage
from tests.support.gate import Gate
from tests.support.hooks import history
from tests.support.processes import run_python, until


class Hanging(Gate):
    """Holds every request whose data is "hang"."""

    async def handle_async_request(self, request):
        if json.loads(request.content)["data"] == "hang":
            return await super().handle_async_request(request)
        return httpx.Response(200)


@pytest.mark.parametrize(("webhooks", "fast_at_first"), [(100, False), (4, True), (124, True)])
def test_a_healthy_webhook_is_served_while_others_hang(fake, webhooks, fast_at_first):
    hooks = fake(transport=(gate := Hanging()), timeout=600)
    for n in range(webhooks):
        hooks.create_webhook(f"https://{n}.example.com", events="flood")
    healthy, _ = hooks.create_webhook("https://example.com", events="a")
    if fast_at_first:
        hooks.publish_many([NewEvent("flood", "fast")] * (2000 // webhooks))
        hooks.drain()
    hooks.publish_many([NewEvent("flood", "hang")] * (10_000 // webhooks))
    hooks.start()
    gate.nth(120)
    hooks.publish_many([NewEvent("a", 1)] * 20)
    until(lambda: history(hooks, healthy.id) == [(1, "success")] * 20)
    assert len(gate.held) < 250


def test_concurrency_bounds_the_requests_in_flight(fake):
    hooks = fake(transport=(gate := Gate()), concurrency=5)
    for n in range(9):
        hooks.create_webhook(f"https://{n}.example.com")
    hooks.publish("a", 1)
    hooks.start()
    gate.nth(4).set_result(200)
    gate.nth(5)
    assert (len(gate.held), hooks.stats().in_flight, hooks.stats().backlog) == (6, 5, 3)


def test_five_thousand_hosts_fit_in_1024_file_descriptors(live, server, tmp_path):
    hooks = live(SQLiteStorage(tmp_path / "hooks.db"))
    for n in range(5000):
        hooks.create_webhook(f"http://host{n}.test:{server.port}/")
    hooks.publish("a", 1)
    code = """
        import resource, socket, sys
        from hookpost import Dispatcher, SQLiteStorage
        from tests.support.hooks import LOOPBACK
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
        socket.getaddrinfo = lambda host, port, *_: [(2, 1, 6, "", ("127.0.0.1", port))]
        Dispatcher(SQLiteStorage(sys.argv[1]), **LOOPBACK).drain()
    """
    run_python(code, tmp_path / "hooks.db")
    assert len({request.headers["host"] for request in server.requests}) == 5000
    assert history(hooks) == [(1, "success")] * 5000
