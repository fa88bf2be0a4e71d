"""Erasing leaves nothing in any table, whatever is paused, queued or in flight."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest

from hookpost import InvalidInputError, NewEvent, RetryPolicy
from hookpost.formats import StandardFormat
from tests.support.databases import tables_with
from tests.support.fakes import DAY, HOUR, Receivers, url
from tests.support.gate import Gate
from tests.support.hooks import URL, open_storage, sent
from tests.support.processes import until

PERSON = "ada-lovelace"


@pytest.fixture
def stored(dispatcher, database, clock, receiver):
    """Makes dispatchers on a database that a test can look into."""
    return lambda **options: dispatcher(
        open_storage(database), **{"clock": clock, "transport": receiver, **options}
    )


def personal(n=0, **options):
    """An event with the person's name in each of its parts."""
    options = {"summary": PERSON, "dedupe_key": f"{PERSON}.{n}", "tenant": "acme", **options}
    return NewEvent("a", PERSON, tags=[PERSON, f"also:{PERSON}"], **options)


def fill_every_table(make, clock):
    """Leave a person's events in every state. Returns the dispatcher, their ids and their rows'."""
    receivers = Receivers()
    hooks = make(
        transport=receivers,
        retry=RetryPolicy(final_statuses=[400]),
        formats={"standard": StandardFormat()},
        on_alert=lambda alert: 1 / 0,
    )
    acme = hooks.for_tenant("acme")
    acme.create_webhook(url("well"), format="standard", request_key="create")
    for status in (400, 410, 500):
        acme.create_webhook(url(status))
        receivers[status].respond(httpx.Response(status, text=f"Who is {PERSON}?"))
    paused, _ = acme.create_webhook(url("paused"))
    acme.update_webhook(paused.id, state="paused")
    acme.publish_many(personal(n, order_key=PERSON) for n in range(2))
    hooks.drain()
    acme.replay(next(acme.deliveries(status="success")).id, request_key="replay")
    acme.publish_many([personal(2), personal(3, deliver_at=clock() + timedelta(hours=1))])
    return hooks, [one.id.hex for one in acme.events()], [one.id.hex for one in acme.deliveries()]


def assert_erased(database, texts, answered_ids):
    """A `request_key` still names the bare id that it answered with, so that it acts no more."""
    assert tables_with(database, *texts) == []
    assert tables_with(database, *answered_ids) == ["hookpost_receipts"]


@pytest.mark.parametrize("by", ["tag", "a tenant's tag", "id"])
def test_erased_events_leave_nothing_in_any_table(stored, database, clock, by):
    hooks, event_ids, delivery_ids = fill_every_table(stored, clock)
    assert len(tables_with(database, PERSON, *event_ids)) >= 6
    if by == "id":
        assert [hooks.erase(event_id=event.id) for event in list(hooks.events())] == [1] * 4
    elif by == "tag":
        assert hooks.erase(tag=PERSON, tenant="acme") == 4
    else:
        assert hooks.for_tenant("acme").erase(tag=PERSON) == 4
    assert_erased(database, [PERSON, *event_ids], delivery_ids)
    clock.advance(DAY)
    assert (hooks.drain(), hooks.stats().backlog, len(list(hooks.webhooks()))) == (0, 0, 5)


def test_an_erased_tenant_leaves_nothing_in_any_table(stored, database, clock):
    hooks, event_ids, delivery_ids = fill_every_table(stored, clock)
    deleted, _ = hooks.create_webhook(URL, tenant="acme")
    secrets = ["well.example", hooks.create_webhook(URL, tenant="acme", description=PERSON)[1]]
    webhook_ids = [webhook.id.hex for webhook in hooks.webhooks()]
    hooks.ping(deleted.id, request_key="ping")
    hooks.delete_webhook(deleted.id)
    kept, _ = hooks.create_webhook(URL, tenant="kept")
    hooks.publish("a", 1, tenant="kept")
    hooks.erase_tenant("acme")
    assert_erased(database, ["acme", PERSON, *event_ids, *secrets], delivery_ids)
    # A webhook's id is never used again, so it stays, in a row that is otherwise empty.
    assert tables_with(database, *webhook_ids) == ["hookpost_receipts", "hookpost_webhooks"]
    assert (list(hooks.webhooks()), hooks.drain()) == ([kept], 1)
    assert hooks.send("a", 1, tenant="acme") == []


@pytest.mark.parametrize("status", [200, 410, 500, None])
@pytest.mark.parametrize("whole_tenant", [False, True])
def test_an_attempt_in_flight_leaves_no_row_behind(stored, database, clock, whole_tenant, status):
    hooks = stored(transport=(gate := Gate()), on_delivery=(told := []).append)
    hooks.create_webhook(URL, tenant="acme")
    [event] = hooks.publish_many([personal()])
    hooks.start()
    held = gate.nth(0)
    hooks.erase_tenant("acme") if whole_tenant else hooks.erase(event_id=event.id)
    if status:
        held.set_result(status)
    hooks.stop(None if status else 0)
    clock.advance(DAY)
    assert (stored().drain(), told, hooks.stats().problems) == (0, [], ())
    assert tables_with(database, PERSON, event.id.hex, *["acme"] * whole_tenant) == []


@pytest.mark.parametrize("first", ["retrying", "paused", "in flight"])
def test_erasing_frees_the_next_event_of_an_order_key(fake, receiver, clock, first):
    hooks, gate = fake(), Gate()
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n, order_key="k", tags=[f"odd:{n % 2}"]) for n in range(5))
    if first == "retrying":
        receiver.respond(500, 200)
        hooks.drain()
        receiver.requests.clear()
    elif first == "paused":
        hooks.update_webhook(webhook.id, state="paused")
    else:
        (slow := fake(transport=gate)).drain(timeout=0.2)
        gate.nth(0)
    assert hooks.erase(tag="odd:0", tenant=None) == 3
    if first == "in flight":
        gate.nth(0).set_result(500)
        slow.stop(1)
    hooks.update_webhook(webhook.id, state="active")
    hooks.drain()
    assert sent(receiver) == [1, 3]


def test_erasing_takes_only_what_it_names_and_frees_the_dedupe_key(hooks):
    erased, kept = hooks.publish_many([personal(), personal(tenant="other")])
    untagged = hooks.publish("a", PERSON, tenant="acme", tags=[f"{PERSON}s"])
    assert hooks.for_tenant("acme").erase(event_id=kept.id) == 0
    assert [hooks.erase(tag=PERSON, tenant="acme") for _ in range(2)] == [1, 0]
    assert list(hooks.events()) == [untagged, kept]
    assert hooks.publish_many([personal()])[0].id != erased.id


def test_an_erasure_that_does_not_say_what_it_means_is_refused(dispatcher):
    hooks = dispatcher()
    event = hooks.publish("a", 1, tags=["t"])
    for call in (
        hooks.erase,
        lambda: hooks.erase(tag="t"),
        lambda: hooks.erase(tenant=None),
        lambda: hooks.erase(tag=" ", tenant=None),
        lambda: hooks.erase(tag="t", tenant=None, event_id=event.id),
        lambda: hooks.for_tenant(None).erase(),
        lambda: hooks.erase_tenant(None),
        lambda: hooks.erase_tenant(""),
    ):
        with pytest.raises(InvalidInputError):
            call()
    assert list(hooks.events()) == [event]
    assert not hasattr(hooks.for_tenant("acme"), "erase_tenant")


def test_calls_that_wait_keep_nothing_of_what_was_erased(stored, database, clock):
    release, told = threading.Event(), []
    hooks = stored(on_delivery=lambda row: told.append(row) or release.wait(30))
    hooks.create_webhook(URL, tenant="acme")
    hooks.send("a", "holds the callback", tenant="acme")
    events = hooks.publish_many(personal(n) for n in range(3))
    hooks.drain()
    hooks.erase(tag=PERSON, tenant="acme")
    assert tables_with(database, PERSON, *(event.id.hex for event in events)) == []
    release.set()
    hooks.send("a", "last", tenant="acme")
    until(lambda: len(told) > 1)
    assert [row.request_body["data"] for row in told] == ["holds the callback", "last"]


@pytest.mark.parametrize("whole_tenant", [False, True])
def test_a_large_erasure_beside_a_worker_and_a_publisher_leaves_nothing(
    stored, database, clock, receiver, whole_tenant
):
    hooks, published = stored(), 0
    for tenant in ("acme", "other"):
        hooks.create_webhook(URL, tenant=tenant)
    hooks.publish_many(personal(n, order_key=n % 7) for n in range(1500))
    with hooks, ThreadPoolExecutor(1) as pool:
        if whole_tenant:
            erasing = pool.submit(hooks.erase_tenant, "acme")
        else:
            erasing = pool.submit(hooks.erase, tag=PERSON, tenant="acme")
        while not erasing.done():
            published += bool(hooks.publish("a", "other", tenant="other"))
        erasing.result()
    clock.advance(HOUR)
    hooks.drain()
    assert tables_with(database, PERSON, *["acme"] * whole_tenant) == []
    assert sent(receiver).count("other") == published
    assert (len(list(hooks.deliveries())), hooks.stats().backlog) == (published, 0)


@pytest.mark.parametrize("tenant", [None, "", " "])
def test_erasing_no_tenant_asks_for_its_name(hooks, tenant):
    with pytest.raises(InvalidInputError, match="name the tenant"):
        hooks.erase_tenant(tenant)
