"""The rules that `for_customer` puts on a tenant's own callers, and the `suspended` state."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from enum import Enum

import httpx
import pytest

from hookpost import (
    ConflictError,
    DeletedError,
    ForbiddenError,
    InvalidInputError,
    NewEvent,
    NotFoundError,
    OAuth2,
)
from tests.support.fakes import HOUR
from tests.support.gate import Gate
from tests.support.hooks import URL, history
from tests.support.processes import until


@pytest.fixture
def customer(hooks):
    return hooks.for_customer("acme")


@pytest.fixture
def webhook(hooks):
    return hooks.create_webhook(URL, tenant="acme", metadata={"note": "pays late"})[0]


def test_metadata_is_the_hosts(hooks, customer, webhook):
    seen = [
        customer.get_webhook(webhook.id),
        customer.update_webhook(webhook.id, description="Mine."),
        *customer.webhooks(),
        *customer.webhook_page().data,
    ]
    assert [one.metadata for one in seen] == [{}] * 4
    for call in (
        lambda: customer.update_webhook(webhook.id, metadata={"note": "pays well"}),
        lambda: customer.update_webhook(webhook.id, metadata=None),
        lambda: customer.update_webhook(webhook.id, metadata={}),
        lambda: customer.create_webhook(URL, metadata={"plan": "gold"}),
    ):
        with pytest.raises(ForbiddenError) as caught:
            call()
        assert caught.value.field == "metadata"
    assert [one.metadata for one in hooks.for_tenant("acme").webhooks()] == [{"note": "pays late"}]


def test_suspended_acts_as_disabled(hooks, webhook, clock):
    [row] = hooks.send("a", 1, tenant="acme")
    hooks.publish("a", 2, tenant="acme")
    assert hooks.update_webhook(webhook.id, state="suspended").state == "suspended"
    assert (hooks.send("a", 3, tenant="acme"), hooks.drain(), hooks.stats().backlog) == ([], 0, 0)
    for call in (
        lambda: hooks.replay(row.id),
        lambda: hooks.ping(webhook.id),
        lambda: hooks.recover(webhook.id, since=clock()),
    ):
        with pytest.raises(ConflictError, match="suspended"):
            call()
    hooks.for_tenant("acme").update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=clock()) == hooks.drain() == 2


def test_a_customer_neither_sets_nor_escapes_a_suspension(hooks, customer, webhook):
    with pytest.raises(ForbiddenError):
        customer.update_webhook(webhook.id, state=" Suspended ")
    suspended = hooks.update_webhook(webhook.id, state="suspended")
    for call in (
        lambda: customer.update_webhook(webhook.id, state="active"),
        lambda: customer.update_webhook(webhook.id, state="disabled"),
        lambda: customer.update_webhook(webhook.id, url="https://other.example.com"),
        lambda: customer.rotate_secret(webhook.id),
        lambda: customer.delete_webhook(webhook.id),
    ):
        with pytest.raises(ForbiddenError, match="suspended"):
            call()
    assert hooks.get_webhook(webhook.id) == suspended


@pytest.mark.parametrize("status", [200, 410])
def test_no_worker_changes_a_suspension(fake, webhook, status):
    hooks = fake(transport=(gate := Gate()), on_alert=(alerts := []).append)
    hooks.publish("a", 1, tenant="acme")
    hooks.start()
    held = gate.nth(0)
    hooks.update_webhook(webhook.id, state="suspended")
    held.set_result(status)
    until(lambda: history(hooks) != [(1, "pending")])
    hooks.drain()
    assert (hooks.get_webhook(webhook.id).state, alerts) == ("suspended", [])


def test_a_customer_who_races_a_suspension_never_undoes_it(hooks, customer, webhook):
    def resume_until_refused():
        with pytest.raises(ForbiddenError):
            for _ in range(500):
                customer.update_webhook(webhook.id, state="active")

    with ThreadPoolExecutor(3) as pool:
        for _ in range(5):
            hooks.update_webhook(webhook.id, state="active")
            racers = [pool.submit(resume_until_refused) for _ in range(3)]
            hooks.update_webhook(webhook.id, state="suspended")
            assert [racer.result() for racer in racers] == [None] * 3


def test_if_state_changes_nothing_unless_the_webhook_is_in_it(hooks, webhook):
    with pytest.raises(ConflictError):
        hooks.update_webhook(webhook.id, state="active", description="x", if_state="paused")
    assert hooks.get_webhook(webhook.id) == webhook
    assert hooks.update_webhook(webhook.id, state="paused", if_state="active").state == "paused"


def test_the_cap_counts_all_of_a_tenants_webhooks_and_binds_only_its_callers(hooks, webhook):
    customer = hooks.for_customer("acme", max_webhooks=2)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.create_webhook(URL, tenant="other")
    own, _ = customer.create_webhook(URL)
    with pytest.raises(ConflictError, match="2"):
        customer.create_webhook(URL)
    customer.delete_webhook(own.id)
    customer.create_webhook(URL)
    hooks.for_tenant("acme").create_webhook(URL)
    assert len(list(customer.webhooks())) == 3


def test_the_cap_holds_when_calls_race(hooks):
    with ThreadPoolExecutor(12) as pool:
        for tenant in range(3):
            customer = hooks.for_customer(tenant, max_webhooks=3)
            calls = [pool.submit(customer.create_webhook, URL) for _ in range(12)]
            refused = sum(isinstance(call.exception(), ConflictError) for call in calls)
            assert (refused, len(list(customer.webhooks()))) == (9, 3)


def test_only_its_owner_learns_that_a_webhook_was_deleted(hooks, customer, webhook):
    customer.delete_webhook(webhook.id)
    for view, error in (
        (hooks, DeletedError),
        (customer, DeletedError),
        (hooks.for_customer("other"), NotFoundError),
    ):
        with pytest.raises(NotFoundError) as caught:
            view.get_webhook(webhook.id)
        assert type(caught.value) is error


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_scheduled_event_and_its_rows_do_not_exist_before_their_time(
    hooks, customer, webhook, clock, cancelled
):
    def listed():
        return [
            list(customer.events()),
            list(customer.events(tag="t")),
            list(customer.events(type="a")),
            list(customer.events(search="surprise")),
            list(customer.events(search=str(event.id))),
            list(customer.events(search=str(row.id))),
            customer.event_page().data,
            list(customer.deliveries()),
            list(customer.deliveries(webhook.id, tag="t")),
            list(customer.deliveries(type="a", limit=1)),
        ]

    when = clock() + timedelta(hours=1)
    event = hooks.publish("a", 1, tenant="acme", tags=["t"], summary="Surprise", deliver_at=when)
    [row] = hooks.for_tenant("acme").deliveries()
    if cancelled:
        hooks.cancel(event.id)
    assert listed() == [[]] * 10
    assert customer.recent_statuses(webhook.id) == []
    assert customer.erase(event_id=event.id) == customer.erase(tag="t") == 0
    for call in (
        lambda: customer.get_event(event.id),
        lambda: customer.outcomes(event.id),
        lambda: customer.get_delivery(row.id),
        lambda: customer.replay(row.id),
    ):
        with pytest.raises(NotFoundError):
            call()
    clock.advance(HOUR)
    assert list(map(len, listed())) == [1] * 10


def test_hidden_rows_do_not_cut_a_customers_listing_short(hooks, customer, webhook, clock):
    hooks.publish("a", "shown", tenant="acme")
    when = clock() + timedelta(hours=1)
    hooks.publish_many(NewEvent("a", n, tenant="acme", deliver_at=when) for n in range(300))
    assert [event.data for event in customer.events(limit=1)] == ["shown"]
    assert [row.request_body["data"] for row in customer.deliveries(limit=1)] == ["shown"]


def test_a_cancelled_events_data_is_shown_only_if_it_was_sent(hooks, customer, webhook, receiver):
    receiver.respond(500)
    hooks.send("a", "was sent", tenant="acme")
    unsent = hooks.publish("a", "was not", tenant="acme")
    for event in list(hooks.events()):
        hooks.cancel(event.id)
    assert [event.data for event in customer.events()] == [None, "was sent"]
    assert [event.data for event in customer.event_page(search="a").data] == [None, "was sent"]
    assert customer.get_event(unsent.id).data is None
    [row] = customer.deliveries(event_id=unsent.id)
    assert row.request_body is customer.get_delivery(row.id).request_body is None
    assert hooks.for_tenant("acme").get_event(unsent.id).data == "was not"


def test_no_other_answer_gives_away_the_data_of_an_event_that_was_called_back(
    hooks, customer, webhook
):
    other, _ = customer.create_webhook(URL, events="other")
    event = hooks.publish("a", {"salary": 70}, tenant="acme")
    [row] = customer.deliveries()
    hooks.replay(row.id, request_key="key")
    hooks.cancel(event.id)

    def state_under(guess):
        customer.update_webhook(other.id, events="a", filter={"data": {"salary": guess}})
        return customer.outcomes(event.id)[0].state

    assert state_under(70) == state_under(80)
    assert customer.cancel(event.id).data is None
    assert customer.replay(row.id, request_key="key").request_body is None


@pytest.mark.parametrize("state", [" Suspended ", Enum("S", {"X": "suspended"}, type=str).X])
def test_no_spelling_lets_a_customer_suspend(customer, webhook, state):
    with pytest.raises(ForbiddenError):
        customer.update_webhook(webhook.id, state=state)
    assert customer.get_webhook(webhook.id).state == "active"


def test_an_events_keys_are_the_hosts(hooks, customer):
    event = hooks.publish("a", 1, tenant="acme", dedupe_key="d", order_key="o")
    seen = [customer.get_event(event.id), *customer.events(), customer.cancel(event.id)]
    assert [(one.dedupe_key, one.order_key) for one in seen] == [(None, None)] * 3
    assert hooks.for_tenant("acme").get_event(event.id).dedupe_key == "d"


def test_the_senders_own_fault_is_not_spelt_out_to_a_customer(fake):
    def broken(request):
        raise KeyError

    hooks = fake(transport=httpx.MockTransport(broken))
    customer = hooks.for_customer("acme")
    webhook, _ = customer.create_webhook(URL)
    row = customer.ping(webhook.id, request_key="k")
    hooks.drain()
    assert "KeyError" in hooks.get_delivery(row.id).error
    seen = [
        customer.get_delivery(row.id),
        customer.ping(webhook.id, request_key="k"),
        *customer.deliveries(status="failed"),
        *customer.send("a", 1),
    ]
    assert {one.error for one in seen} == {
        "sender: the request could not be sent, through no fault of the receiver"
    }


def test_an_attempt_that_failed_at_its_login_sent_no_data(hooks, customer, receiver):
    customer.create_webhook(URL, auth=OAuth2("https://example.com/token", "id", "secret"))
    receiver.respond(500)
    [row] = hooks.send("a", "a slip", tenant="acme")
    assert row.error.startswith("auth:")
    hooks.cancel(row.system_event_id)
    assert customer.get_event(row.system_event_id).data is None


def test_nobody_is_the_customer_of_no_tenant(hooks):
    with pytest.raises(InvalidInputError, match="name the tenant"):
        hooks.for_customer(None)


@pytest.mark.parametrize(("error", "seen"), [(httpx.ConnectError, None), (httpx.ReadTimeout, 1)])
def test_only_an_attempt_that_may_have_arrived_shows_the_data(
    hooks, customer, webhook, receiver, error, seen
):
    receiver.respond(error)
    [row] = hooks.send("a", 1, tenant="acme")
    hooks.cancel(row.system_event_id)
    assert customer.get_event(row.system_event_id).data == seen
