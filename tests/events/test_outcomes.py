"""`outcomes` tells each webhook's fate for an event, also where there is no row."""

import json

import pytest

from hookpost import NotFoundError, RetryPolicy
from tests.support.fakes import Receivers, url
from tests.support.gate import Gate
from tests.support.hooks import URL, sent
from tests.support.processes import until


def fates(hooks, event):
    return {
        hooks.get_webhook(one.webhook_id).description: (one.state, one.attempts)
        for one in hooks.outcomes(event.id)
    }


def state(hooks, event_id):
    [outcome] = hooks.outcomes(event_id)
    return outcome.state


def test_one_webhooks_outcome_can_be_asked_for_alone(hooks, receiver):
    acme = hooks.for_tenant("acme")
    paused, sent_to, deleted = (acme.create_webhook(URL)[0] for _ in range(3))
    foreign, _ = hooks.create_webhook(URL, tenant="other")
    acme.update_webhook(paused.id, state="paused")
    event = acme.publish("a", 1)
    hooks.drain()
    acme.delete_webhook(deleted.id)
    delivered, pending = acme.outcomes(event.id)
    assert (delivered.state, pending.state) == ("delivered", "pending")
    assert acme.outcomes(event.id, webhook_id=sent_to.id) == [delivered]
    assert acme.outcomes(event.id, webhook_id=paused.id) == [pending]
    for other in (deleted, foreign):
        assert hooks.outcomes(event.id, webhook_id=other.id) == []
    with pytest.raises(NotFoundError):
        acme.outcomes(event.id, webhook_id=foreign.id)


def test_only_a_ping_is_a_test_whatever_an_events_type_and_summary(hooks):
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("test.ping", 1, summary="An example of test.ping")
    hooks.ping(webhook.id)
    assert [event.is_test for event in hooks.events()] == [True, False]


def test_each_webhook_of_the_tenant_has_its_outcome(fake, clock):
    def create(name, status=200, state="active", **options):
        receivers[name].respond(status)
        webhook, _ = acme.create_webhook(url(name), description=name, **options)
        acme.update_webhook(webhook.id, state=state)

    hooks = fake(transport=(receivers := Receivers()), retry=RetryPolicy(final_statuses=[400]))
    acme = hooks.for_tenant("acme")
    create("well")
    create("down", 500)
    create("refusing", 400)
    create("paused", state="paused")
    create("disabled", state="disabled")
    create("suspended", state="suspended")
    create("elsewhere", events="b")
    create("filtered", filter={"data": {"region": "us"}})
    hooks.create_webhook(URL, tenant="other")
    event = acme.publish("a", {"region": "eu"})
    create("younger")
    hooks.drain()
    assert fates(acme, event) == {
        "well": ("delivered", 1),
        "down": ("retrying", 1),
        "refusing": ("failed", 1),
        "paused": ("pending", 0),
        "disabled": ("missed", 0),
        "suspended": ("missed", 0),
        "elsewhere": ("not_subscribed", 0),
        "filtered": ("not_subscribed", 0),
        "younger": ("not_subscribed", 0),
    }
    [retrying] = [one for one in hooks.outcomes(event.id) if one.next_retry_at]
    assert retrying.next_retry_at == next(hooks.deliveries(retrying.webhook_id)).next_retry_at
    assert json.loads(json.dumps(retrying.to_dict()))["state"] == "retrying"
    with pytest.raises(NotFoundError):
        hooks.for_tenant("other").outcomes(event.id)


def test_an_attempt_in_flight_is_pending_until_one_has_failed(fake, clock):
    hooks = fake(transport=(gate := Gate()))
    hooks.create_webhook(URL)
    event = hooks.publish("a", 1)
    hooks.start()
    first = gate.nth(0)
    assert state(hooks, event.id) == "pending"
    first.set_result(500)
    until(lambda: state(hooks, event.id) == "retrying")
    clock.advance(10)
    second = gate.nth(1)
    assert state(hooks, event.id) == "retrying"
    second.set_result(200)
    until(lambda: state(hooks, event.id) == "delivered")
    assert hooks.outcomes(event.id)[0].attempts == 2


def test_a_success_stands_whatever_comes_later(hooks, receiver):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(200, 500)
    [row] = hooks.send("a", 1)
    for later in (
        lambda: hooks.replay(row.id),
        hooks.drain,
        lambda: hooks.update_webhook(webhook.id, events="b", state="disabled"),
        lambda: hooks.cancel(row.system_event_id),
    ):
        later()
        assert state(hooks, row.system_event_id) == "delivered"


def test_queued_work_that_a_disabling_ends_is_missed_and_not_cancelled(hooks, clock):
    webhook, _ = hooks.create_webhook(URL)
    event = hooks.publish("a", 1)
    hooks.update_webhook(webhook.id, state="disabled")
    assert [(one.state, one.attempts) for one in hooks.outcomes(event.id)] == [("missed", 0)]
    hooks.update_webhook(webhook.id, state="active")
    hooks.recover(webhook.id, since=clock())
    assert state(hooks, event.id) == "pending"


@pytest.mark.parametrize("ending", ["cancelled", "missed", "failed"])
def test_a_failed_replay_beside_a_retry_does_not_decide_the_outcome(fake, receiver, clock, ending):
    hooks = fake(retry=RetryPolicy(final_statuses=[400]))
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500, 500, 400)
    [row] = hooks.send("a", 1)
    hooks.replay(row.id)
    hooks.drain()
    if ending == "cancelled":
        hooks.cancel(row.system_event_id)
    elif ending == "missed":
        hooks.update_webhook(webhook.id, state="disabled")
    clock.advance(10)
    hooks.drain()
    assert state(hooks, row.system_event_id) == ending


def test_recover_sends_exactly_the_events_that_are_missed(hooks, receiver, clock):
    events = [hooks.publish("a.b", {"n": 9}, tags=["vip"])]
    rule = {"$or": [{"data": {"n": {"$gte": 2}}}, {"tags": "vip"}]}
    webhook, _ = hooks.create_webhook(URL, events="a.*", filter=rule)
    hooks.update_webhook(webhook.id, state="disabled")
    events += [hooks.publish(type, {"n": n}) for n, type in enumerate(["a.b", "b", "A.c", "c"])]
    events.append(hooks.publish("a.b", {"n": -1}, tags=["vip"]))
    missed = [event.data for event in events if state(hooks, event.id) == "missed"]
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=clock()) == hooks.drain() == 2
    assert sent(receiver) == missed == [{"n": 2}, {"n": -1}]


def test_a_ping_concerns_only_its_own_webhook(hooks):
    webhook, _ = hooks.create_webhook(URL, description="pinged", events="a")
    hooks.create_webhook(URL, description="other")
    event = hooks.get_event(hooks.ping(webhook.id).system_event_id)
    assert fates(hooks, event) == {"pinged": ("pending", 0), "other": ("not_subscribed", 0)}
