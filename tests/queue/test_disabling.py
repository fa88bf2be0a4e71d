"""A webhook is disabled only on evidence about its receiver."""

import socket

import httpx
import pytest
from tenacity import stop_never, wait_fixed

from hookpost import NewEvent, RetryPolicy
from tests.support.fakes import DAY, HOUR, ONCE, Receivers, WrongClock, url
from tests.support.gate import Gate
from tests.support.hooks import URL, history, sent
from tests.support.processes import until

NO_DNS = socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")


def keep_publishing(hooks, clock, days):
    """Publish and send an event every four hours."""
    for _ in range(days * 6):
        hooks.publish("a", "steady")
        hooks.drain()
        clock.advance(4 * HOUR)


def standing(hooks, webhook):
    now = hooks.get_webhook(webhook.id)
    return now.state, now.consecutive_failures


def test_a_receiver_that_fails_for_five_days_is_disabled(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    keep_publishing(hooks, clock, days=4)
    assert hooks.get_webhook(webhook.id).state == "active"
    keep_publishing(hooks, clock, days=2)
    assert hooks.get_webhook(webhook.id).state == "disabled"


@pytest.mark.parametrize("first", ["ping", "event"])
def test_one_failure_a_long_silence_and_a_blip_disable_nothing(fake, receiver, clock, first):
    hooks = fake()
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(502)
    hooks.ping(webhook.id) if first == "ping" else hooks.publish("a", 0)
    fake(retry=ONCE).drain()
    clock.advance(6 * DAY)
    hooks.publish_many(NewEvent("a", n) for n in range(100))
    hooks.drain()
    assert hooks.get_webhook(webhook.id).state == "active"
    receiver.respond(200)
    receiver.requests.clear()
    clock.advance(10)
    hooks.drain()
    assert sorted(sent(receiver)) == list(range(100))


def test_pings_that_fail_for_days_count_for_nothing(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    for _ in range(25):
        hooks.ping(webhook.id)
        assert hooks.drain() == 1
        clock.advance(6 * HOUR)
    assert standing(hooks, webhook) == ("active", 0)


def test_the_wait_for_a_slow_retry_is_no_silence(fake, receiver, clock):
    hooks = fake(retry=RetryPolicy(wait=wait_fixed(2 * DAY), stop=stop_never))
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.publish_many(NewEvent("a", n) for n in range(10))
    for _ in range(4):
        hooks.drain()
        clock.advance(2 * DAY)
    assert hooks.get_webhook(webhook.id).state == "disabled"


@pytest.mark.parametrize("error", [-30 * DAY, 30 * DAY])
def test_a_clock_that_jumps_is_no_evidence(fake, receiver, clock, error):
    hooks = fake(clock=(wrong := WrongClock(clock)), retry=ONCE)
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    for wrong.error in (0, error, 0):
        hooks.publish_many(NewEvent("a", n) for n in range(25))
        hooks.drain()
    assert hooks.get_webhook(webhook.id).state == "active"


@pytest.mark.parametrize("moved", ["https://other.example.com/in", f"{URL}/mended"])
def test_a_new_url_starts_the_count_again(fake, receiver, clock, moved):
    hooks = fake(retry=ONCE)
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    keep_publishing(hooks, clock, days=5)
    assert hooks.update_webhook(webhook.id, url=moved).failing_since is None
    hooks.ping(webhook.id)
    hooks.publish("a", 1)
    assert hooks.drain() == 2
    assert standing(hooks, webhook) == ("active", 1)


def test_other_changes_keep_the_count(hooks, receiver):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.send("a", 1)
    hooks.update_webhook(webhook.id, url=URL, description="The same address.")
    hooks.update_webhook(webhook.id, state="paused")
    hooks.update_webhook(webhook.id, state="active")
    assert standing(hooks, webhook) == ("active", 1)


@pytest.mark.parametrize("status", [410, 500])
def test_a_late_answer_from_the_old_url_is_no_evidence_about_the_new(fake, status):
    hooks = fake(transport=(gate := Gate()))
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("a", 1)
    hooks.start()
    held = gate.nth(0)
    hooks.update_webhook(webhook.id, url="https://other.example.com/in")
    held.set_result(status)
    until(lambda: history(hooks) == [(1, "failed")])
    assert standing(hooks, webhook) == ("active", 0)
    assert hooks.stats().backlog == 1


@pytest.mark.parametrize("fault", [NO_DNS, httpx.ConnectError, httpx.ConnectTimeout])
def test_the_senders_own_outage_disables_nobody_and_shows_in_stats(fake, receiver, clock, fault):
    hooks = fake(retry=ONCE)
    for n in range(12):
        hooks.create_webhook(url(n))
    hooks.send("a", "before the outage")
    receiver.respond(fault)
    keep_publishing(hooks, clock, days=6)
    hooks.send("a", "at its end")
    assert {webhook.state for webhook in hooks.webhooks()} == {"active"}
    assert not hooks.stats().healthy
    receiver.respond(200)
    hooks.send("a", "after it")
    assert hooks.stats().problems == ()


@pytest.mark.parametrize("fault", [NO_DNS, ZeroDivisionError])
@pytest.mark.parametrize("wait", [5 * HOUR, 2 * DAY])
def test_the_first_blip_after_the_senders_outage_disables_nobody(
    fake, receiver, clock, fault, wait
):
    hooks = fake(retry=RetryPolicy(wait=wait_fixed(wait)))
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500, fault)
    keep_publishing(hooks, clock, days=6)
    receiver.respond(502)
    hooks.publish_many(NewEvent("a", n) for n in range(25))
    hooks.drain()
    assert hooks.get_webhook(webhook.id).state == "active"


def test_failures_with_no_status_count_while_other_receivers_answer(fake, clock):
    hooks = fake(transport=(receivers := Receivers()), retry=ONCE)
    gone, _ = hooks.create_webhook(url("gone"))
    hooks.create_webhook(url("well"))
    receivers["gone"].respond(NO_DNS)
    keep_publishing(hooks, clock, days=6)
    assert hooks.get_webhook(gone.id).state == "disabled"
    assert hooks.stats().problems == ()


def test_an_attempt_that_was_cut_short_is_no_evidence(fake):
    hooks = fake(transport=(gate := Gate()))
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("a", 1)
    hooks.start()
    gate.nth(0)
    hooks.stop(0)
    assert standing(hooks, webhook) == ("active", 0)
