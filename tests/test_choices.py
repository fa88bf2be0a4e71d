"""The catalogue, filters and each webhook's format, on every backend."""

import asyncio
import json
import threading
from collections import Counter
from decimal import Decimal

import httpx
import pydantic
import pytest
import standardwebhooks
import tenacity

from hookpost import (
    EventType,
    InvalidInputError,
    NewEvent,
    OAuth2,
    RetryPolicy,
    receive,
)
from hookpost.formats import (
    CloudEventsFormat,
    Sha256Format,
    SlackFormat,
    StandardFormat,
    TimestampedFormat,
    WireFormat,
)
from tests.support.hooks import URL, history, keys, rows, sent
from tests.support.processes import until


class OrderPaid(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="orderId")


TYPES = [
    EventType("order.paid", description="Paid", schema=OrderPaid, example=OrderPaid(orderId=17)),
    EventType("order.legacy", deprecated=True),
]
FORMATS = {
    "standard": StandardFormat(),
    "cloud": CloudEventsFormat(source="/shop"),
    "slack": SlackFormat(),
    "sha256": Sha256Format(),
}
EU = {"data": {"region": "eu"}}
EACH_SECOND = RetryPolicy(wait=tenacity.wait_fixed(1))


def sent_to(receiver, path):
    return [request for request in receiver.requests if request.url.path == f"/in/{path}"]


def test_the_catalogue_is_listed_as_json_also_for_a_tenant(fake):
    hooks = fake(event_types=TYPES)
    paid, legacy = (one.to_dict() for one in hooks.for_tenant("acme").event_types())
    assert (paid["schema"]["required"], paid["example"]) == (["orderId"], {"orderId": 17})
    assert legacy["deprecated"] is True


def test_a_mistyped_type_or_pattern_names_the_nearest_and_changes_nothing(fake):
    hooks = fake(event_types=TYPES)
    webhook, _ = hooks.create_webhook(URL, events="ORDER.*")
    for call in (
        lambda: hooks.publish("order.payed", 1),
        lambda: asyncio.run(hooks.apublish("order.payed", 1)),
        lambda: hooks.send("order.payed", 1),
        lambda: hooks.publish_many([NewEvent("order.paid", 1), NewEvent("order.payed", 1)]),
        lambda: hooks.ping(webhook.id, type="order.payed"),
        lambda: hooks.create_webhook(URL, events="order.payed"),
        lambda: hooks.update_webhook(webhook.id, description="new", events="order.payed"),
    ):
        with pytest.raises(InvalidInputError, match=r"nearest is 'order\.paid'"):
            call()
    assert (list(hooks.webhooks()), list(hooks.events())) == ([webhook], [])


def test_stored_webhooks_and_events_stay_valid_whatever_the_catalogue_says(fake, receiver):
    before = fake()
    webhook, _ = before.create_webhook(URL, events=["gone", "order.legacy"])
    before.publish("gone", 1)
    hooks = fake(event_types=TYPES)
    hooks.update_webhook(webhook.id, events=["gone", "order.legacy", "order.paid"])
    hooks.publish("order.legacy", 2)
    hooks.drain()
    hooks.replay(rows(hooks)[0].id)
    hooks.drain()
    assert sorted(sent(receiver)) == [1, 1, 2]
    assert [event.data for event in hooks.events(type="gone")] == [1]
    with pytest.raises(InvalidInputError, match="deprecated"):
        hooks.create_webhook(URL, events="order.legacy")


def test_an_example_is_sent_once_past_the_filter_and_its_replay_is_still_marked(
    fake, receiver, clock
):
    hooks = fake(event_types=TYPES)
    webhook, _ = hooks.create_webhook(URL, filter=EU)
    receiver.respond(500, 200)
    row = hooks.ping(webhook.id, type="Order.Paid")
    hooks.drain()
    clock.advance(86_400)
    hooks.drain()
    assert len(receiver.requests) == 1
    hooks.replay(row.id)
    hooks.drain()
    assert sent(receiver) == [{"orderId": 17}] * 2
    assert [request.headers["X-Test-Event"] for request in receiver.requests] == ["true"] * 2
    hooks.send("order.paid", {"region": "eu"})
    assert "X-Test-Event" not in receiver.assert_received("order.paid", {"region": "eu"}).headers


def test_a_filter_sees_the_data_as_it_is_sent_and_a_filtered_event_gets_no_row(hooks, receiver):
    filter = {"type": "a", "tags": "vip", "data": {"total": {"$gte": 100}, "order": {"orderId": 1}}}
    choosy, _ = hooks.create_webhook(URL, filter=filter)
    plain, _ = hooks.create_webhook(URL)
    assert hooks.get_webhook(choosy.id).filter == filter
    data = {"total": Decimal("100.00"), "order": OrderPaid(orderId=1)}
    wanted = hooks.publish("a", data, tags=["vip", "b"])
    left_out = hooks.publish("a", data | {"total": Decimal("99.99")}, tags=["vip"])
    hooks.publish_many([NewEvent("a", data), NewEvent("b", data, tags=["vip"])])
    assert hooks.drain() == 5
    assert [row.system_event_id for row in rows(hooks, choosy.id)] == [wanted.id]
    states = {outcome.webhook_id: outcome.state for outcome in hooks.outcomes(left_out.id)}
    assert states == {choosy.id: "not_subscribed", plain.id: "delivered"}


def test_a_change_of_filter_applies_at_once_also_in_another_dispatcher(fake):
    manager, publisher = fake(), fake()
    webhook, _ = manager.create_webhook(URL)
    for change, count in [
        ({}, 1),
        ({"filter": EU}, 0),
        ({"description": "a"}, 0),
        ({"filter": None}, 1),
    ]:
        manager.update_webhook(webhook.id, **change)
        assert len(publisher.send("a", {"region": "us"})) == count


def test_recover_applies_the_filter_and_replay_ignores_it(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL, filter=EU)
    since = clock()
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish_many(NewEvent("a", {"region": region}) for region in ("us", "eu"))
    clock.advance(1)
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=since) == 1
    hooks.drain()
    hooks.update_webhook(webhook.id, filter={"type": "other"})
    hooks.replay(rows(hooks)[0].id)
    hooks.drain()
    assert sent(receiver) == [{"region": "eu"}] * 2


def test_an_event_too_large_for_a_filter_to_read_is_sent(hooks):
    hooks.create_webhook(URL, filter={"data": 1})
    assert [len(hooks.send("a", [0] * size)) for size in (100, 100_000)] == [0, 1]


@pytest.mark.parametrize(
    "bad", [{"filter": {"region": "eu"}}, {"filter": "{}"}, {"format": "nope"}, {"format": 1}]
)
def test_a_bad_choice_is_refused_by_name_and_changes_nothing(fake, bad):
    hooks = fake(formats=FORMATS)
    webhook, _ = hooks.create_webhook(URL, filter=EU, format=" Slack ")
    with pytest.raises(InvalidInputError, match=f"^{next(iter(bad))} "):
        hooks.update_webhook(webhook.id, description="new", **bad)
    with pytest.raises(InvalidInputError, match=f"^{next(iter(bad))} "):
        hooks.create_webhook(URL, **bad)
    assert list(hooks.webhooks()) == [webhook]
    assert webhook.format == "slack"


def test_one_event_reaches_each_webhook_in_its_format_and_its_row_shows_that_body(fake, receiver):
    hooks = fake(formats=FORMATS)
    made = {name: hooks.create_webhook(f"{URL}/{name}", format=name) for name in [None, *FORMATS]}
    hooks.publish("order.paid", {"id": 17}, summary="Paid")
    assert hooks.drain() == 5
    for name, (webhook, secret) in made.items():
        [request], [row] = sent_to(receiver, name), rows(hooks, webhook.id)
        event = receive(request.content, request.headers, secret, format=FORMATS.get(name))
        assert event.data == ({"text": "Paid", "mrkdwn": False} if name == "slack" else {"id": 17})
        assert row.request_body == json.loads(request.content)
        assert row.request_headers["Content-Type"] == request.headers["Content-Type"]
        assert (row.event_type, row.event_summary) == ("order.paid", "Paid")


def test_customers_move_to_standard_webhooks_one_at_a_time_with_retries_waiting(
    fake, receiver, clock
):
    hooks = fake(formats=FORMATS, retry=EACH_SECOND)
    moved, secret = hooks.create_webhook(f"{URL}/moved")
    _, other_secret = hooks.create_webhook(f"{URL}/other")
    receiver.respond(500, 500, 200)
    hooks.send("a", 1)
    hooks.update_webhook(moved.id, format="standard")
    clock.advance(2)
    assert hooks.drain() == 2
    hooks.replay(rows(hooks, moved.id)[0].id)
    hooks.drain()

    first, retry, replay = sent_to(receiver, "moved")
    for request in (retry, replay):
        assert standardwebhooks.Webhook(secret).verify(request.content, dict(request.headers))
        assert "Hookpost-Signature" not in request.headers
    assert first.headers["X-Idempotency-Key"] == retry.headers["webhook-id"]
    assert replay.headers["webhook-id"] != retry.headers["webhook-id"]
    bodies = [json.loads(request.content) for request in (first, retry, replay)]
    assert [row.request_body for row in rows(hooks, moved.id)] == bodies
    assert bodies[0] != bodies[1] == bodies[2]
    for request in sent_to(receiver, "other"):
        assert receive(request.content, request.headers, other_secret).data == 1


def test_a_move_during_an_attempt_applies_to_its_retry(dispatcher, storage):
    arrived, moved, requests = threading.Event(), threading.Event(), []

    async def answer(request):
        requests.append(request)
        arrived.set()
        await asyncio.to_thread(moved.wait, 10)
        return httpx.Response(500 if len(requests) == 1 else 200)

    retry = RetryPolicy(wait=tenacity.wait_fixed(0))
    hooks = dispatcher(storage, formats=FORMATS, retry=retry, transport=httpx.MockTransport(answer))
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("a", 1)
    hooks.start()
    assert arrived.wait(10)
    hooks.update_webhook(webhook.id, format="standard")
    moved.set()
    until(lambda: history(hooks) == [(1, "failed"), (2, "success")])
    assert requests[1].headers["webhook-id"] == requests[0].headers["X-Idempotency-Key"]
    assert [row.request_body for row in rows(hooks)] == [json.loads(r.content) for r in requests]
    assert ["summary" in row.request_body for row in rows(hooks)] == [True, False]


def test_a_recovered_event_goes_in_the_webhooks_format_of_today(fake, receiver, clock):
    hooks, since = fake(formats=FORMATS), clock()
    webhook, secret = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish("a", 1, order_key="k")
    clock.advance(1)
    hooks.update_webhook(webhook.id, state="active", format="cloud")
    hooks.recover(webhook.id, since=since)
    hooks.drain()
    [request] = receiver.requests
    assert receive(request.content, request.headers, secret, format=FORMATS["cloud"]).data == 1


def test_a_format_with_one_signature_does_not_cut_a_grace_short(fake, clock):
    hooks = fake(formats=FORMATS)
    webhook, _ = hooks.create_webhook(URL)
    hooks.rotate_secret(webhook.id, grace=60)
    with pytest.raises(InvalidInputError, match="grace"):
        hooks.update_webhook(webhook.id, format="sha256")
    clock.advance(61)
    assert hooks.update_webhook(webhook.id, format="sha256").format == "sha256"


def test_a_secret_that_the_new_format_cannot_use_is_refused_until_it_is_rotated(fake, clock):
    hooks = fake(format=TimestampedFormat(id_prefix="ac"), formats=FORMATS)
    webhook, _ = hooks.create_webhook(URL)
    with pytest.raises(InvalidInputError, match="rotate"):
        hooks.update_webhook(webhook.id, format="standard")
    assert hooks.get_webhook(webhook.id) == webhook
    secret = hooks.rotate_secret(webhook.id, grace=60, secret=StandardFormat().new_secret())
    with pytest.raises(InvalidInputError, match="secret"):
        hooks.update_webhook(webhook.id, format="standard")
    clock.advance(61)
    hooks.update_webhook(webhook.id, format="standard")
    [row] = hooks.send("a", 1)
    assert row.status == "success"
    assert len(hooks.rotate_secret(webhook.id)) == len(secret)


def test_unpadded_base64_is_refused_when_a_webhook_is_made_rotated_or_moved(fake):
    hooks, unpadded = fake(formats=FORMATS), "whsec_c2VjcmV0cw"
    plain, _ = hooks.create_webhook(URL, secret=unpadded)
    standard, _ = hooks.create_webhook(URL, format="standard")
    for call in (
        lambda: hooks.create_webhook(URL, format="standard", secret=unpadded),
        lambda: hooks.rotate_secret(standard.id, secret=unpadded),
        lambda: hooks.update_webhook(plain.id, format="cloud"),
    ):
        with pytest.raises(InvalidInputError, match="padding"):
            call()


def test_a_custom_header_cannot_take_the_place_of_the_new_formats_own(fake, receiver):
    hooks = fake(formats=FORMATS)
    webhook, _ = hooks.create_webhook(URL, headers={"Webhook-Id": "mine"})
    hooks.update_webhook(webhook.id, format="standard")
    hooks.send("a", 1)
    assert receiver.requests[0].headers.get_list("webhook-id") == keys(receiver)


def test_one_worker_finishes_an_old_defaults_retries_and_replays_in_the_new(fake, receiver, clock):
    old = fake(retry=EACH_SECOND)
    old.create_webhook(URL)
    receiver.respond(500, 200)
    [first] = old.send("a", 1)
    new = fake(format=StandardFormat(), formats={"old": TimestampedFormat()})
    clock.advance(2)
    new.drain()
    new.replay(first.id)
    new.drain()
    assert ["webhook-id" in one.headers for one in receiver.requests] == [False, False, True]
    assert keys(receiver)[0] == keys(receiver)[1]


def test_work_waits_for_a_worker_that_has_its_named_format(fake, clock):
    having, lacking = fake(formats=FORMATS), fake()
    having.create_webhook(URL, format="slack")
    lacking.publish("a", 1)
    assert lacking.drain() == 0
    assert "slack" in " ".join(lacking.stats().problems)
    clock.advance(60)
    having.drain()
    assert history(having) == [(1, "success")]


class Version1(TimestampedFormat):
    """The payload from before `total` became an object."""

    name = "shop-v1"

    def body(self, event):
        old = {**event.data, "total": event.data["total"]["amount"]}
        return json.dumps({**json.loads(super().body(event)), "data": old}).encode()


def test_some_customers_keep_an_old_payload_version(fake, receiver):
    hooks = fake(formats={"v1": Version1()})
    secrets = {v: hooks.create_webhook(f"{URL}/{v}", format=v)[1] for v in ("v1", None)}
    event = hooks.publish("a", {"total": {"amount": 5}})
    hooks.drain()
    for version, total in (("v1", 5), (None, {"amount": 5})):
        [request] = sent_to(receiver, version)
        assert receive(request.content, request.headers, secrets[version]).data == {"total": total}
    assert hooks.get_event(event.id).data == {"total": {"amount": 5}}


class Watched(WireFormat):
    name = None

    def __init__(self, name):
        self.name, self.bodies, self.broken = name, Counter(), None

    def body(self, event):
        if self.broken == "body" and event.data == "bad":
            raise KeyError("total")
        self.bodies[event.id] += 1
        return b'{"data":%b}' % event.data_json

    def headers(self, message):
        if self.broken == "headers" and b"bad" in message.body:
            raise KeyError("total")
        return {}


def test_a_body_is_made_once_for_each_format_that_is_used(fake, receiver, clock):
    default, used, unused = Watched("default"), Watched("used"), Watched("unused")
    options = {"format": default, "formats": {"a": used, "b": used, "c": unused}}
    hooks = fake(retry=EACH_SECOND, **options)
    for format in (None, None, "a", "a", "b"):
        hooks.create_webhook(URL, format=format)
    receiver.respond(*[500] * 5, 200)
    event = hooks.publish("a", 1)
    hooks.drain()
    clock.advance(2)
    other = fake(**options)
    for row in rows(other):
        other.replay(row.id)
    assert other.drain() == 10
    assert (default.bodies, used.bodies, unused.bodies) == ({event.id: 1}, {event.id: 1}, {})


@pytest.mark.parametrize("method", ["body", "headers"])
def test_a_format_that_raises_loses_no_event_and_holds_up_nothing_else(
    fake, receiver, clock, method
):
    format = Watched("faulty")
    hooks = fake(formats={"faulty": format})
    faulty, _ = hooks.create_webhook(f"{URL}/faulty", format="faulty")
    hooks.create_webhook(f"{URL}/plain")
    format.broken = method
    hooks.publish_many([NewEvent("a", "bad"), NewEvent("a", "good")])
    hooks.drain()
    assert (len(sent_to(receiver, "plain")), len(sent_to(receiver, "faulty"))) == (2, 1)
    assert not hooks.stats().healthy
    # The fault outlasts every retry that a receiver's failure would get.
    for _ in range(14):
        clock.advance(86_400)
        hooks.drain()
    assert hooks.get_webhook(faulty.id).consecutive_failures == 0
    format.broken = None
    clock.advance(86_400)
    hooks.drain()
    assert [json.loads(one.content)["data"] for one in sent_to(receiver, "faulty")] == [
        "good",
        "bad",
    ]


class Versioned(WireFormat):
    name = "shop"

    def __init__(self, version):
        self.version = version

    def body(self, event):
        return b'{"version":%d}' % self.version

    def headers(self, message):
        return {"X-Time": message.timestamp}


def test_formats_that_differ_in_their_settings_cannot_share_a_name(dispatcher):
    dispatcher(format=Versioned(1), formats={"v1": Versioned(1)})
    dispatcher(format=TimestampedFormat(), formats={"old": TimestampedFormat()})
    with pytest.raises(InvalidInputError, match=r"^formats has 'v2'.*name of its own"):
        dispatcher(formats={"v1": Versioned(1), "v2": Versioned(2)})


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"name": None}, "name"),
        ({"name": lambda self: "a method"}, "name"),
        ({"event_id": lambda self, id: id}, "event_id"),
        ({"headers": lambda self, message: None}, "TypeError"),
        ({"headers": lambda self, message: {"X-Id": json.loads(message.body)["id"]}}, "KeyError"),
        ({"headers": lambda self, message: {"X-Hmac": b"c2lnbg=="}}, "X-Hmac"),
        ({"headers": lambda self, message: {"X-Hmac": "c2lnbg==\n"}}, "X-Hmac"),
        ({"headers": lambda self, message: {"X-Hmac": None}}, "X-Hmac"),
    ],
)
def test_a_format_that_could_never_be_sent_is_refused_at_the_start(dispatcher, members, cause):
    format = type("Faulty", (Versioned,), members)(1)
    with pytest.raises(InvalidInputError, match=f"^formats .*Faulty.*{cause}"):
        dispatcher(formats={"faulty": format})
    with pytest.raises(InvalidInputError, match=f"^format .*Faulty.*{cause}"):
        dispatcher(format=format)


@pytest.mark.parametrize("amount", ["1.000000000000000001", "12345678901234567.89", "1E-400"])
def test_a_filter_does_not_round_a_decimal_until_it_misses_its_own_amount(
    dispatcher, receiver, amount
):
    hooks = dispatcher(transport=receiver)
    with pytest.raises(InvalidInputError, match=r"^filter .*round it"):
        hooks.create_webhook(URL, filter={"data": {"$in": [Decimal(amount)]}})
    hooks.create_webhook(URL, filter={"data": {"$in": [amount, Decimal(10**30 + 1)]}})
    assert [len(hooks.send("a", Decimal(one))) for one in (amount, 10**30 + 1, 1)] == [1, 1, 0]


@pytest.mark.parametrize(
    "token_url",
    ["https://Login.example/token", "https://login.example:443/token", "https://bücher.example/t"],
)
def test_a_token_url_that_is_typed_as_before_keeps_the_client_secret(dispatcher, token_url):
    hooks = dispatcher()
    webhook, _ = hooks.create_webhook(URL, auth=OAuth2(token_url, "shop", "secret"))
    changed = hooks.update_webhook(webhook.id, auth=OAuth2(token_url, "shop", "", "orders"))
    assert changed.auth == webhook.auth | {"scope": "orders"}
    for other in (f"{token_url}/2", token_url.replace("example", "example.com")):
        with pytest.raises(InvalidInputError, match=r"^auth has a new token_url"):
            hooks.update_webhook(webhook.id, auth=OAuth2(other, "shop", ""))
    with pytest.raises(InvalidInputError, match=r"^auth .*token_url "):
        hooks.update_webhook(webhook.id, auth=OAuth2("login", "shop", ""))


def test_a_scope_that_was_pasted_with_an_invisible_character_is_refused(dispatcher):
    with pytest.raises(InvalidInputError, match=r"^auth .*scope .*invisible"):
        dispatcher().create_webhook(URL, auth=OAuth2(URL, "shop", "secret", "orders\u200b"))


def test_a_formats_numeric_header_is_sent_and_logged_as_text(fake, receiver, clock):
    class Timed(WireFormat):
        name = "timed"

        def body(self, event):
            return b"{}"

        def headers(self, message):
            return {"X-Time": message.timestamp}

    hooks, now = fake(format=Timed()), str(int(clock().timestamp()))
    hooks.create_webhook(URL)
    [row] = hooks.send("a", 1)
    assert (row.status, row.request_headers["X-Time"]) == ("success", now)
    assert receiver.requests[0].headers["X-Time"] == now


def test_a_new_default_format_leaves_nothing_to_recover_where_a_webhook_names_its_own(fake, clock):
    formats, began = {"standard": StandardFormat()}, clock()
    earlier = fake(formats=formats)
    webhook, _ = earlier.create_webhook(URL, format="standard")
    earlier.publish("a", 1)
    later = fake(formats=formats, format=Sha256Format())
    assert (later.recover(webhook.id, since=began), later.drain()) == (0, 1)


def test_a_filter_with_a_decimal_of_thousands_of_digits_is_refused(hooks):
    with pytest.raises(InvalidInputError, match=r"^filter .*cannot keep"):
        hooks.create_webhook(URL, filter={"data": {"total": Decimal("1" * 5000)}})


def test_a_replay_is_found_by_the_only_id_that_its_receiver_gets(fake, receiver):
    hooks = fake(format=StandardFormat())
    hooks.create_webhook(URL)
    [row] = hooks.send("a", 1)
    hooks.replay(row.id)
    hooks.drain()
    first, again = (request.headers["webhook-id"] for request in receiver.requests)
    assert first != again
    assert [event.id for event in hooks.events(search=again)] == [row.system_event_id]


@pytest.mark.parametrize(
    "filter",
    [
        *({"type": name} for name in ("order.payed", " order.paid", "Order.Paid")),
        {"$or": [EU, {"type": {"$in": ["order.paid", "order.payed"]}}]},
        {"$not": {"type": {"$eq": "order.payed"}}},
    ],
)
def test_a_filter_may_name_only_the_catalogues_types(fake, filter):
    hooks = fake(event_types=TYPES)
    with pytest.raises(InvalidInputError, match=r"^filter .*the nearest is 'order\.paid'"):
        hooks.create_webhook(URL, filter=filter)
    stored, _ = fake().create_webhook(URL, filter=filter)
    assert hooks.update_webhook(stored.id, filter=filter).filter == filter
    hooks.create_webhook(URL, filter={"type": {"$startsWith": "ord"}, "data": {"type": "gift"}})


def test_a_secret_that_a_new_default_format_cannot_use_is_named_as_the_cause(fake):
    old = TimestampedFormat(id_prefix="ac")
    fake(format=old).create_webhook(URL)
    hooks = fake(format=StandardFormat(), formats={"old": old})
    assert hooks.send("a", 1)[0].status == "pending"
    assert "cannot sign with its secret" in hooks.stats().problems[0]


def test_a_type_in_another_letter_case_is_published_as_declared(fake):
    hooks = fake(event_types=TYPES)
    hooks.create_webhook(URL, filter={"type": {"$in": ["order.paid", "test.ping"]}})
    [row] = hooks.send(" Order.PAID", 1)
    assert row.request_body["type"] == "order.paid"


def test_a_decimal_of_many_places_compares_as_its_number(hooks):
    hooks.create_webhook(URL, filter={"data": {"total": {"$gte": 1}}})
    totals = [Decimal.from_float(1.1), Decimal.from_float(0.1)]
    assert [len(hooks.send("a", {"total": total})) for total in totals] == [1, 0]
