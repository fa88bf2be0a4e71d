"""Shown by what is in flight, and by counting rounds. The benchmark measures the times."""

import asyncio
import json
import time

import httpx
import pytest

from hookpost import MemoryStorage, NewEvent, SQLiteStorage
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


class Rounds(Hanging):
    """Also holds the requests whose data is "burst", and answers them a round at a time."""

    async def handle_async_request(self, request):
        if json.loads(request.content)["data"] == "burst":
            return await Gate.handle_async_request(self, request)
        return await super().handle_async_request(request)

    def waiting(self, data):
        return [one for one in self.held if one.data == data and not one.done()]

    def settled(self, hooks, data):
        """The requests in flight, once the worker has started all that it will."""
        until(lambda: self.waiting(data))
        count = None
        while count != (count := len(self.held)) or hooks.stats().in_flight != sum(
            not one.done() for one in self.held
        ):
            time.sleep(0.02)
        return self.waiting(data)

    def rounds_for_a_burst(self, hooks, tenant="healthy"):
        hooks.create_webhook("https://example.com", events="burst", tenant=tenant)
        hooks.publish_many([NewEvent("burst", "burst", tenant=tenant)] * 200)
        rounds = answered = 0
        while answered < 200:
            rounds += 1
            for request in self.settled(hooks, "burst"):
                request.set_result(200)
                answered += 1
        return rounds


@pytest.fixture
def gate():
    return Rounds()


@pytest.fixture
def worker(dispatcher, gate):
    return dispatcher(transport=gate, timeout=600)


def flood(hooks, tenants, webhooks, data, events):
    for tenant in range(tenants):
        if not any(hooks.webhooks(tenant=tenant)):
            for n in range(webhooks):
                hooks.create_webhook(f"https://{n}.example.com", events="flood", tenant=tenant)
    hooks.publish_many(NewEvent("flood", data, tenant=n % tenants) for n in range(tenants * events))


ALONE = 6
"""Rounds for a burst of 200, as its window doubles from 4."""


def test_a_burst_alone_doubles_its_window_each_round(worker, gate):
    worker.start()
    assert gate.rounds_for_a_burst(worker) == ALONE


@pytest.mark.parametrize(
    ("webhooks", "events", "tenant", "most"),
    [(1000, 3, "healthy", 2.4), (1, 1000, "healthy", 1.5), (1, 1000, 0, 2.2)],
    ids=["1,000 webhooks", "one busy webhook", "one busy webhook of the same tenant"],
)
def test_a_burst_keeps_its_pace_beside_a_tenant_that_starts_to_hang(
    worker, gate, webhooks, events, tenant, most
):
    flood(worker, 1, webhooks, "quick", events)
    worker.drain()
    flood(worker, 1, webhooks, "hang", events)
    worker.start()
    assert len(gate.settled(worker, "hang")) >= 200
    assert gate.rounds_for_a_burst(worker, tenant) <= most * ALONE


class Dawdling(httpx.AsyncBaseTransport):
    def __init__(self, outcome):
        self.outcome = outcome

    async def handle_async_request(self, request):
        await asyncio.sleep(0.55)
        if self.outcome is None:
            raise httpx.ReadTimeout("scripted")
        return httpx.Response(self.outcome)


@pytest.mark.parametrize(("outcome", "most"), [(None, 1.2), (500, 1.2), (200, 1.7)])
def test_a_new_worker_gives_little_to_600_tenants_that_wasted_their_slots_before(
    dispatcher, gate, clock, outcome, most
):
    storage = MemoryStorage()
    earlier = dispatcher(storage, transport=Dawdling(outcome), concurrency=700, clock=clock)
    flood(earlier, 600, 1, "hang", 1)
    earlier.drain()
    flood(earlier, 600, 1, "hang", 10)
    worker = dispatcher(storage, transport=gate, timeout=600, clock=clock)
    worker.start()
    assert len(gate.settled(worker, "hang")) >= 100
    assert gate.rounds_for_a_burst(worker) <= most * ALONE


@pytest.mark.parametrize("webhooks", [1, 2, 7, 250, 1000])
def test_one_tenant_fills_four_fifths_of_the_slots(worker, gate, webhooks):
    flood(worker, 1, webhooks, "quick", 1000 // webhooks)
    worker.drain()
    flood(worker, 1, webhooks, "hang", 1000 // webhooks)
    worker.start()
    assert len(gate.settled(worker, "hang")) >= 200


@pytest.mark.parametrize("has_a_tenant", [False, True])
def test_slots_are_kept_for_other_tenants_only_where_there_is_one(worker, gate, has_a_tenant):
    for n in range(300):
        worker.create_webhook(f"https://{n}.example.com", events="flood")
    if has_a_tenant:
        worker.create_webhook("https://example.com", events="other", tenant="healthy")
    worker.publish("flood", "hang")
    worker.start()
    assert len(gate.settled(worker, "hang")) == (230 if has_a_tenant else 250)


@pytest.mark.parametrize("status", [429, 503])
def test_an_overloaded_webhook_gets_one_request_at_a_time_and_soon_regains_its_pace(
    worker, gate, status
):
    flood(worker, 1, 1, "burst", 400)
    worker.start()
    sizes = []
    for answer in [200] * 3 + [status] + [200] * 7:
        requests = gate.settled(worker, "burst")
        sizes.append(len(requests))
        worker.update_webhook(next(worker.webhooks()).id, state="paused")
        for request in requests:
            request.set_result(answer)
        until(lambda: not worker.stats().in_flight)
        worker.update_webhook(next(worker.webhooks()).id, state="active")
    assert sizes == [4, 8, 16, 32, 1, 2, 4, 8, 16, 32, 64]


def test_concurrency_bounds_the_requests_in_flight(fake):
    hooks = fake(transport=(gate := Gate()), concurrency=5)
    for n in range(9):
        hooks.create_webhook(f"https://{n}.example.com")
    hooks.publish("a", 1)
    hooks.start()
    gate.nth(4).set_result(200)
    gate.nth(5)
    assert (len(gate.held), hooks.stats().in_flight, hooks.stats().backlog) == (6, 5, 3)


def test_two_thousand_hosts_fit_in_1024_file_descriptors(live, server, tmp_path):
    hooks = live(SQLiteStorage(tmp_path / "hooks.db"))
    for n in range(2000):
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
    assert len({request.headers["host"] for request in server.requests}) == 2000
    assert history(hooks) == [(1, "success")] * 2000
