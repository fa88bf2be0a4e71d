"""No time written by a wrong clock holds anything up for longer than its rule allows."""

from datetime import timedelta

import httpx
import pytest
from cryptography.fernet import Fernet
from tenacity import wait_fixed

from hookpost import NewEvent, RetryPolicy
from tests.support.fakes import DAY, HOUR, WrongClock
from tests.support.gate import Gate
from tests.support.hooks import URL, history, sent


@pytest.fixture
def fast(clock):
    return WrongClock(clock, 12 * HOUR)


def drain_for(hooks, clock, seconds):
    """Work now, and again after so many seconds."""
    hooks.drain()
    clock.advance(seconds)
    hooks.drain()


@pytest.mark.parametrize("rate", [50, 0.5, 1 / 600])
def test_a_rate_limit_holds_for_one_interval(fake, receiver, clock, fast, rate):
    hooks = fake(clock=fast)
    hooks.create_webhook(URL, rate_limit=rate)
    hooks.publish_many(NewEvent("a", n) for n in range(8))
    before = hooks.drain()
    fast.error = 0
    drain_for(hooks, clock, 1 / rate)
    assert 0 < before < len(receiver.requests) <= 2 * before + 1


def test_an_event_from_a_host_whose_clock_is_ahead_is_sent_at_once(fake, receiver, fast):
    hooks = fake()
    hooks.create_webhook(URL)
    fake(clock=fast).publish("a", 0, order_key="k")
    hooks.publish("a", 1, order_key="k")
    hooks.drain()
    assert sent(receiver) == [0, 1]


@pytest.mark.parametrize("answer", [500, httpx.Response(429, headers={"Retry-After": "60"})])
def test_a_retry_waits_as_long_as_was_planned(fake, receiver, clock, fast, answer):
    hooks = fake(clock=fast, retry=RetryPolicy(wait=wait_fixed(60)))
    hooks.create_webhook(URL)
    receiver.respond(answer, 200)
    hooks.send("a", 0)
    fast.error = 0
    drain_for(hooks, clock, 59)
    assert history(hooks) == [(1, "failed")]
    drain_for(hooks, clock, 2)
    assert next(hooks.deliveries(status="success")).attempt == 2


def test_a_lease_lasts_for_one_timeout_and_its_margin(fake, receiver, clock, fast):
    frozen, hooks = fake(clock=fast, transport=(gate := Gate())), fake()
    hooks.create_webhook(URL)
    hooks.publish("a", 0)
    frozen.drain(timeout=0.2)
    gate.nth(0)
    drain_for(hooks, clock, 14)
    assert sent(receiver) == []
    drain_for(hooks, clock, 60)
    assert sent(receiver) == [0]


def test_work_that_was_put_back_is_tried_again_soon(fake, receiver, clock, fast):
    hooks = fake(encryption_keys=Fernet.generate_key())
    hooks.create_webhook(URL)
    hooks.publish("a", 0)
    assert fake(clock=fast).drain() == 0
    drain_for(hooks, clock, 120)
    assert sent(receiver) == [0]


def test_an_alert_that_raised_comes_again_soon(fake, receiver, clock, fast):
    failing, hooks = fake(clock=fast, on_alert=lambda _: 1 / 0), fake(on_alert=(told := []).append)
    hooks.create_webhook(URL)
    receiver.respond(410)
    failing.send("a", 0)
    drain_for(hooks, clock, 600)
    assert [alert.kind for alert in told] == ["disabled"]


def test_an_outcome_follows_the_last_attempt_and_not_the_latest_time(fake, receiver, clock, fast):
    hooks = fake(clock=fast, retry=RetryPolicy(wait=wait_fixed(60)))
    hooks.create_webhook(URL)
    receiver.respond(500)
    [row] = hooks.send("a", 0)
    fast.error = 0
    drain_for(hooks, clock, 60)
    hooks.cancel(row.system_event_id)
    [outcome] = hooks.outcomes(row.system_event_id)
    assert (outcome.state, outcome.attempts) == ("cancelled", 2)


def test_a_schedule_is_the_hosts_own_word_and_is_kept(fake, receiver, clock, fast):
    hooks = fake()
    hooks.create_webhook(URL)
    fake(clock=fast).publish("a", 0, deliver_at=clock() + timedelta(hours=13))
    drain_for(hooks, clock, 13 * HOUR - 1)
    assert sent(receiver) == []
    drain_for(hooks, clock, 1)
    assert sent(receiver) == [0]


@pytest.mark.parametrize("error", [-5, 5, 12 * HOUR])
def test_recover_knows_which_events_are_older_than_the_webhook(fake, receiver, clock, error):
    hooks, publisher = fake(), fake(clock=WrongClock(clock, error))
    publisher.publish("a", "earlier")
    clock.advance(1)
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    publisher.publish("a", "later")
    hooks.update_webhook(webhook.id, state="active")
    clock.advance(60)
    assert hooks.recover(webhook.id, since=clock() - timedelta(seconds=DAY)) == 1
    hooks.drain()
    assert sent(receiver) == ["later"]
