"""The catalogue, the events, and what a webhook can choose, over REST."""

import json

import httpx
import jsonschema
import pytest

from hookpost import NewEvent
from hookpost.formats import CloudEventsFormat, SlackFormat, StandardFormat
from tests.support.hooks import URL, sent
from tests.web.support import OFFER, ORDER, new_cert

AUTH = {"token_url": "https://login.example/token", "client_id": "shop", "scope": "hooks"}


@pytest.fixture
def hooks(fake):
    return fake(**OFFER)


@pytest.fixture
def path(hooks):
    return f"/webhooks/{hooks.create_webhook(URL, tenant='acme')[0].id}"


def test_a_customer_chooses_a_filter_a_format_and_logins_then_removes_them(client, hooks, receiver):
    cert = new_cert()
    choices = {
        "filter": {"data": {"region": "eu"}},
        "format": "standard",
        "auth": AUTH | {"client_secret": "the-secret"},
        "client_cert": {"cert": cert.cert, "key": cert.key},
    }
    answer = client.post("/webhooks", json={"url": URL} | choices)
    made = answer.json()
    assert (made["filter"], made["format"]) == (choices["filter"], "standard")
    assert (made["auth"], made["has_client_cert"]) == (AUTH, True)
    assert "the-secret" not in answer.text and "BEGIN" not in answer.text

    receiver.respond(httpx.Response(200, json={"access_token": "token", "token_type": "Bearer"}))
    for region in ("us", "eu"):
        hooks.send("order.paid", {"region": region}, tenant="acme")
    [delivered] = [request for request in receiver.requests if request.url == URL]
    assert json.loads(delivered.content)["data"] == {"region": "eu"}
    assert delivered.headers["Authorization"] == "Bearer token"
    assert "webhook-signature" in delivered.headers

    bare = client.patch(f"/webhooks/{made['id']}", json=dict.fromkeys(choices)).json()
    assert (bare["filter"], bare["format"], bare["auth"]) == (None, None, None)
    assert not bare["has_client_cert"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"filter": {"colour": "red"}}, "colour"),
        ({"filter": {"data": {"$regex": "x"}}}, "$regex"),
        ({"format": "xml"}, "standard"),
        ({"events": ["order.payed"]}, "order.paid"),
        ({"auth": AUTH}, "client_secret"),
        ({"auth": {"token_url": URL}}, "auth.client_id"),
        ({"auth": AUTH | {"client_secret": "the-secret", "token_url": "ftp://a"}}, "token_url"),
        ({"client_cert": {"cert": "junk", "key": "the-secret"}}, "PEM"),
    ],
)
def test_a_bad_choice_is_refused_with_its_field_and_cause(client, path, change, cause):
    before = client.get(path).json()
    answer = client.patch(path, json=change | {"description": "changed"})
    assert (answer.status_code, [answer.json()["error"]["field"]]) == (422, list(change))
    assert cause in answer.text and "the-secret" not in answer.text
    assert client.get(path).json() == before


def test_a_customer_lists_the_types_and_sends_itself_an_example(client, hooks, receiver, path):
    listed = client.get("/event-types").json()
    assert listed == {"data": [one.to_dict() for one in hooks.event_types()], "next": None}
    assert client.post(f"{path}/ping", json={"type": "order.paid"}).status_code == 202
    hooks.drain()
    assert (sent(receiver), receiver.requests[0].headers["X-Test-Event"]) == ([ORDER], "true")
    assert client.get("/events").json()["data"][0]["summary"] == "An example of order.paid"
    assert client.post(f"{path}/ping", json={"type": "order.payed"}).status_code == 422


def test_events_and_deliveries_are_found_by_type_tag_and_text(client, hooks, path):
    hooks.publish_many(
        NewEvent(type, n, tenant=tenant, tags=f"order:{n}", summary=f"Order {n} of 100%")
        for n, type in enumerate(["order.paid", "order.shipped", "order.paid"])
        for tenant in ("acme", "other")
    )
    hooks.drain()

    def found(**query):
        page = client.get("/events", params=query).json()
        return [event["tags"] for event in page["data"]], page["next"]

    assert found(type="order.paid") == ([["order:2"], ["order:0"]], None)
    assert found(tag="order:1") == found(search=" ORDER 1 OF 100% ") == ([["order:1"]], None)
    assert found(search="order_1") == found(**{"created_at[lt]": "2020-01-01"}) == ([], None)
    first, next = found(limit=2)
    assert (len(first), found(limit=2, before=next)) == (2, ([["order:0"]], None))
    [row] = client.get(f"{path}/deliveries?tag=order:1").json()["data"]
    assert client.get(f"{path}/deliveries?type=order.shipped").json()["data"] == [row]
    assert found(search=row["id"]) == ([["order:1"]], None)

    event = client.get(f"/events/{row['system_event_id']}").json()
    outcome = {"webhook_id": row["webhook_id"], "state": "delivered", "attempts": 1}
    assert (event["data"], event["outcomes"]) == (1, [outcome | {"next_retry_at": None}])


@pytest.mark.parametrize("format", [None, StandardFormat(), CloudEventsFormat(source="/shop")])
def test_the_openapi_document_describes_the_requests_that_are_sent(
    client, mount, fake, receiver, format
):
    mount(hooks=(hooks := fake(**OFFER, **{"format": format} if format else {})))
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    document = client.get("/openapi.json").json()
    assert list(document["webhooks"]) == [one.name for one in hooks.event_types()]
    assert document["webhooks"]["order.old"]["post"]["deprecated"]
    wrong = {
        "order.paid": {"id": 1, "payment": {"kind": "invoice", "days": "many"}},
        "kits/built": {"parts": [{"parts": [7]}]},
    }
    for type, data in wrong.items():
        hooks.ping(webhook.id, type=type)
        hooks.drain()
        described = document["webhooks"][type]["post"]["requestBody"]["content"]
        content = described[receiver.requests[-1].headers["Content-Type"]]
        check = jsonschema.Draft202012Validator(document).evolve(schema=content["schema"])
        hooks.send(type, data, tenant="acme")
        good, bad = (json.loads(request.content) for request in receiver.requests[-2:])
        verdicts = [check.is_valid(body) for body in (content["example"], good, bad)]
        assert verdicts == [True, True, False]
    assert '"#/$defs' not in json.dumps(document)


def test_a_format_that_sends_no_data_is_described_without_it(client, mount, fake):
    mount(hooks=fake(**OFFER, format=SlackFormat()))
    request = client.get("/openapi.json").json()["webhooks"]["order.paid"]["post"]["requestBody"]
    schema = request["content"]["application/json"]["schema"]
    assert "text" in schema["properties"] and "$ref" not in str(schema)
