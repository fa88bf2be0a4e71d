"""Work is never stuck, dropped or repeated without cause."""

import tracemalloc
from contextlib import closing
from datetime import timedelta

import httpx
import psycopg
import pytest
from tenacity import stop_after_attempt, wait_exception, wait_incrementing

from hookpost import InvalidInputError, NewEvent, RetryPolicy
from hookpost.formats import StandardFormat
from hookpost.storage.postgres import PostgresStorage
from tests.support.databases import connect
from tests.support.fakes import DAY, ONCE, url
from tests.support.gate import Gate
from tests.support.hooks import URL, open_storage, sent
from tests.support.processes import until


def planned_wait(row):
    return row.next_retry_at and (row.next_retry_at - row.delivered_at).total_seconds()


def test_a_lost_attempt_uses_up_no_retry_and_lengthens_no_wait(fake, receiver, clock):
    thrice = RetryPolicy(wait=wait_incrementing(100, 100), stop=stop_after_attempt(3))
    stopped, hooks = fake(transport=(gate := Gate()), retry=thrice), fake(retry=thrice)
    hooks.create_webhook(URL)
    hooks.publish("a", 1)
    for n in range(2):
        stopped.start()
        gate.nth(n)
        stopped.stop(0)
    receiver.respond(500)
    waits = []
    while hooks.drain():
        waits.append(planned_wait(next(hooks.deliveries())))
        clock.advance(DAY)
    assert waits == [100, 200, None]


@pytest.mark.parametrize(("header", "seconds"), [("299.997", 300), ("300.0", 300), (" 60.5 ", 61)])
def test_retry_after_may_have_a_fraction(hooks, receiver, header, seconds):
    hooks.create_webhook(URL)
    receiver.respond(httpx.Response(429, headers={"Retry-After": header}))
    assert float(header) <= planned_wait(hooks.send("a", 1)[0]) <= seconds


@pytest.mark.parametrize("header", ["nan", "-300.5", "3.0.0", "."])
def test_retry_after_that_is_no_wait_is_ignored(hooks, receiver, header):
    hooks.create_webhook(URL)
    receiver.respond(httpx.Response(429, headers={"Retry-After": header}))
    assert 4 <= planned_wait(hooks.send("a", 1)[0]) <= 6


def test_the_refusal_of_tenacitys_wait_exception_says_why():
    with pytest.raises(InvalidInputError, match=r"outcome is .*status"):
        RetryPolicy(wait=wait_exception(lambda error: 77))


def test_an_event_of_an_earlier_format_is_recovered_and_frees_its_key(fake, receiver, clock):
    earlier, hooks = fake(format=StandardFormat(), retry=ONCE), fake()
    webhook, _ = earlier.create_webhook(URL)
    receiver.respond(500, 200)
    earlier.send("a", "old", order_key="k")
    receiver.requests.clear()
    assert hooks.recover(webhook.id, since=clock()) == 1
    hooks.publish("a", "new", order_key="k")
    hooks.drain()
    assert sent(receiver) == ["old", "new"]
    assert all("Hookpost-Signature" in request.headers for request in receiver.requests)


@pytest.mark.parametrize("state", ["disabled", "suspended"])
@pytest.mark.parametrize("order_key", [None, "k"])
def test_an_event_that_commits_after_its_webhook_came_back_is_sent(
    dispatcher, postgres_url, receiver, clock, state, order_key
):
    hooks = dispatcher(PostgresStorage(postgres_url), transport=receiver, clock=clock)
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state=state)
    with psycopg.connect(postgres_url) as host:
        hooks.publish("a", "late", order_key=order_key, connection=host)
        hooks.update_webhook(webhook.id, state="active")
        assert hooks.recover(webhook.id, since=clock()) == 0
    hooks.drain()
    assert sent(receiver) == ["late"]


def test_an_event_that_commits_while_its_webhook_is_disabled_waits_for_recover(
    dispatcher, database, receiver, clock
):
    hooks = dispatcher(open_storage(database), transport=receiver, clock=clock)
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    with closing(connect(database)) as host, host:
        hooks.publish("a", "missed", connection=host)
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.drain() == 0
    assert hooks.recover(webhook.id, since=clock()) == hooks.drain() == 1


def test_a_batch_of_too_many_deliveries_is_refused_before_it_fills_memory(hooks):
    for n in range(101):
        hooks.create_webhook(url(n))
    batch = [NewEvent("a", n) for n in range(2000)]
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInputError, match=r"deliveries.* limit of 200,?000"):
            hooks.publish_many(batch)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 20_000_000
    assert (list(hooks.events()), hooks.stats().backlog) == ([], 0)


def test_retries_that_a_disabling_ends_are_told_of_and_can_be_recovered(fake, receiver, clock):
    hooks, began = fake(on_alert=(alerts := []).append), clock()
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500, 410, 200)
    [waiting] = hooks.send("a", "waiting")
    clock.advance(1)
    hooks.send("a", "gone")
    [outcome] = hooks.outcomes(waiting.system_event_id)
    assert (outcome.state, outcome.attempts, outcome.next_retry_at) == ("missed", 1, None)
    [alert] = until(lambda: alerts)
    assert (alert.kind, alert.webhook.id) == ("disabled", webhook.id)
    assert began - timedelta(minutes=5) <= alert.webhook.missed_since <= began
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=alert.webhook.missed_since) == hooks.drain() == 2
    assert hooks.get_webhook(webhook.id).missed_since is None
