"""`deliver_at` and `cancel`."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from hookpost import ConflictError, InvalidInputError, NewEvent, NotFoundError
from tests.support.fakes import DAY, HOUR, url
from tests.support.gate import Gate
from tests.support.hooks import URL, history, sent
from tests.support.processes import until


def states(hooks, event):
    return [outcome.state for outcome in hooks.outcomes(event.id)]


@pytest.fixture
def webhook(hooks):
    return hooks.create_webhook(URL)[0]


@pytest.fixture
def in_an_hour(clock):
    return clock() + timedelta(hours=1)


def test_a_scheduled_event_is_sent_at_its_time(hooks, webhook, receiver, clock, in_an_hour):
    elsewhere = in_an_hour.astimezone(timezone(timedelta(hours=-7)))
    event = hooks.publish("a", 1, deliver_at=elsewhere)
    hooks.publish_many([NewEvent("a", 2, deliver_at=in_an_hour), NewEvent("a", "now")])
    assert hooks.get_event(event.id).deliver_at == event.deliver_at == in_an_hour
    clock.advance(HOUR - 1)
    assert (hooks.drain(), sent(receiver), states(hooks, event)) == (1, ["now"], ["pending"])
    assert (hooks.stats().scheduled, hooks.stats().oldest_due_age) == (2, timedelta(0))
    clock.advance(1)
    assert hooks.stats().oldest_due_age == timedelta(0)
    assert (hooks.drain(), history(hooks)) == (2, [(1, "success")] * 3)


def test_a_time_that_has_passed_means_now(hooks, webhook, clock):
    hooks.publish("a", 1, deliver_at=clock() - timedelta(days=3))
    assert (hooks.stats().oldest_due_age, hooks.drain()) == (timedelta(0), 1)


def test_a_schedule_that_cannot_be_kept_is_refused(dispatcher, clock, in_an_hour):
    hooks = dispatcher(clock=clock)
    for options in (
        {"deliver_at": clock() + timedelta(days=367)},
        {"deliver_at": in_an_hour.replace(tzinfo=None)},
        {"deliver_at": 3600},
        {"deliver_at": datetime.max.replace(tzinfo=in_an_hour.tzinfo)},
        {"deliver_at": in_an_hour, "order_key": "k"},
    ):
        with pytest.raises(InvalidInputError, match="deliver_at"):
            hooks.publish("a", 1, **options)
    hooks.publish("a", 2, deliver_at=clock() + timedelta(days=365))
    assert [event.data for event in hooks.events()] == [2]


def test_nothing_sends_a_scheduled_event_early(hooks, webhook, clock, in_an_hour):
    hooks.publish("a", 1, deliver_at=in_an_hour)
    with pytest.raises(ConflictError):
        hooks.replay(next(hooks.deliveries()).id)
    for state in ("paused", "active", "disabled", "active"):
        hooks.update_webhook(webhook.id, state=state)
    assert hooks.recover(webhook.id, since=clock(), until=clock() + timedelta(days=1)) == 0
    assert hooks.prune(before=clock.advance(1)) == hooks.drain() == 0
    clock.advance(HOUR)
    assert hooks.drain() == 1


@pytest.mark.parametrize("published_while", ["active", "disabled"])
def test_a_scheduled_event_reaches_a_webhook_that_is_back_by_its_time(
    hooks, webhook, receiver, clock, in_an_hour, published_while
):
    began = clock()
    hooks.update_webhook(webhook.id, state=published_while)
    hooks.publish("a", 1, deliver_at=in_an_hour)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.drain()
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=began) == 0
    clock.advance(HOUR)
    assert (hooks.drain(), sent(receiver)) == (1, [1])


def test_a_scheduled_event_is_missed_by_a_webhook_that_is_disabled_at_its_time(
    hooks, webhook, clock, in_an_hour
):
    event = hooks.publish("a", 1, deliver_at=in_an_hour)
    clock.advance(HOUR / 2)
    hooks.update_webhook(webhook.id, state="disabled")
    clock.advance(HOUR)
    assert (hooks.drain(), states(hooks, event), hooks.stats().backlog) == (0, ["missed"], 0)
    since = hooks.update_webhook(webhook.id, state="active").missed_since
    assert hooks.recover(webhook.id, since=since) == hooks.drain() == 1


@pytest.mark.parametrize("published_while", ["active", "disabled"])
def test_a_disabled_webhook_has_not_missed_an_event_before_its_time(
    hooks, webhook, clock, in_an_hour, published_while
):
    hooks.update_webhook(webhook.id, state=published_while)
    event = hooks.publish("a", 1, deliver_at=in_an_hour)
    hooks.update_webhook(webhook.id, state="disabled")
    assert states(hooks, event) == ["pending"]
    clock.advance(HOUR)
    assert states(hooks, event) == ["missed"]


def test_deleting_a_webhook_ends_its_scheduled_work(hooks, webhook, in_an_hour):
    hooks.publish("a", 1, deliver_at=in_an_hour)
    hooks.delete_webhook(webhook.id)
    assert (hooks.stats().backlog, history(hooks)) == (0, [(1, "failed")])


@pytest.mark.parametrize(
    "work", ["queued", "paused", "scheduled", "retrying", "replayed", "missed"]
)
def test_a_cancelled_event_never_comes_back(hooks, webhook, receiver, clock, in_an_hour, work):
    began = clock()
    if work in ("paused", "missed"):
        hooks.update_webhook(webhook.id, state="paused" if work == "paused" else "disabled")
    event = hooks.publish("a", 1, deliver_at=in_an_hour if work == "scheduled" else None)
    if work in ("retrying", "replayed"):
        receiver.respond(500)
        hooks.drain()
    if work == "replayed":
        hooks.replay(next(hooks.deliveries()).id)
    hooks.cancel(f"evt_{event.id.hex}")
    assert (states(hooks, event), hooks.stats().backlog) == (["cancelled"], 0)
    clock.advance(DAY)
    hooks.cancel(event.id)
    assert hooks.get_event(event.id).cancelled_at == began
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=began) == 0
    for row in hooks.deliveries():
        assert (row.status, row.next_retry_at) == ("failed", None)
        with pytest.raises(ConflictError, match="cancelled"):
            hooks.replay(row.id)
    assert hooks.drain() == 0


@pytest.mark.parametrize(
    ("ending", "fate"), [(200, "delivered"), (500, "cancelled"), (0, "cancelled")]
)
def test_an_attempt_in_flight_at_a_cancel_is_the_last(fake, receiver, clock, ending, fate):
    hooks = fake(transport=(gate := Gate()))
    hooks.create_webhook(URL)
    event = hooks.publish("a", 1, order_key="k")
    hooks.publish("a", 2, order_key="k")
    hooks.drain(timeout=0.2)
    held = gate.nth(0)
    hooks.cancel(event.id)
    assert fake().drain() == 0
    held.set_result(ending) if ending else hooks.stop(0)
    until(lambda: next(hooks.deliveries(event_id=event.id)).status != "pending")
    hooks.stop(0)
    clock.advance(DAY)
    fake().drain()
    assert (states(hooks, event), sent(receiver)) == ([fate], [2])


def test_cancelling_frees_the_next_event_of_its_key_at_every_webhook(hooks, receiver):
    for n in range(3):
        hooks.create_webhook(url(n))
    first, second, _ = hooks.publish_many(NewEvent("a", n, order_key="k") for n in range(3))
    receiver.respond(500, 500, 500, 200)
    hooks.drain()
    hooks.cancel(second.id)
    assert hooks.drain() == 0
    hooks.cancel(first.id)
    assert (hooks.drain(), sent(receiver)[3:]) == (3, [2] * 3)


def test_events_cancelled_before_their_time_take_no_place_in_a_customers_statuses(
    hooks, receiver, in_an_hour
):
    acme, customer = hooks.for_tenant("acme"), hooks.for_customer("acme")
    webhook, _ = acme.create_webhook(URL)
    receiver.respond(200, 200, 500)
    for n in range(3):
        acme.send("a", n)
    for n in range(3):
        acme.cancel(acme.publish("a", n, deliver_at=in_an_hour).id)
    assert customer.recent_statuses(webhook.id, limit=2) == ["failed", "success"]
    assert customer.recent_statuses(webhook.id, limit=5) == ["failed", "success", "success"]


def test_a_customer_sees_past_any_number_of_hidden_rows(hooks, in_an_hour):
    acme, customer = hooks.for_tenant("acme"), hooks.for_customer("acme")
    webhook, _ = acme.create_webhook(URL)
    [row] = acme.send("a", 1)
    for event in acme.publish_many(NewEvent("a", n, deliver_at=in_an_hour) for n in range(520)):
        acme.cancel(event.id)
    assert customer.recent_statuses(webhook.id, limit=1) == ["success"]
    assert [one.id for one in customer.deliveries(limit=1)] == [row.id]


def test_a_tenant_cancels_only_its_own_events(hooks, webhook):
    event = hooks.publish("a", 1)
    with pytest.raises(NotFoundError):
        hooks.for_tenant("other").cancel(event.id)
    assert hooks.drain() == 1


def test_cancels_that_race_workers_and_recover_leave_no_work(fake, receiver, clock):
    hooks, began = fake(), clock()
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    events = hooks.publish_many(NewEvent("a", n) for n in range(60))
    with hooks, ThreadPoolExecutor(3) as pool:
        cancels = [pool.submit(hooks.cancel, event.id) for event in events]
        while not all(cancel.done() for cancel in cancels):
            hooks.recover(webhook.id, since=began)
    assert [cancel.exception() for cancel in cancels] == [None] * 60
    clock.advance(DAY)
    assert (hooks.stats().backlog, hooks.drain()) == (0, 0)


def test_a_cancelled_events_age_counts_from_its_cancelling(hooks, clock, in_an_hour):
    event = hooks.publish("a", 1, deliver_at=in_an_hour)
    clock.advance(60)
    hooks.cancel(event.id)
    assert hooks.prune(before=clock()) == 0
    clock.advance(1)
    assert hooks.prune(before=clock()) == 1


def test_no_prune_takes_an_event_that_is_still_to_come(hooks, webhook, in_an_hour):
    hooks.publish("a", 1, deliver_at=in_an_hour)
    hooks.update_webhook(webhook.id, state="disabled")
    assert hooks.prune(before=in_an_hour + timedelta(days=1)) == 0


def test_a_cancelled_event_holds_its_key_until_its_time(hooks, webhook, clock, in_an_hour):
    event = hooks.publish("a", 1, deliver_at=in_an_hour, dedupe_key="k")
    hooks.cancel(event.id)
    assert hooks.prune(before=clock.advance(60)) == 0
    assert hooks.publish("a", 1, deliver_at=in_an_hour, dedupe_key="k").id == event.id
