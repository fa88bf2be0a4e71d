import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from hookpost import StorageError, receive
from hookpost.testing import FakeClock
from hookpost.web import create_app
from tests.support.hooks import URL, rows
from tests.support.processes import output
from tests.web.support import OFFER, PATIENCE, authorize, served


@pytest.fixture
def hookpost_clock():
    return FakeClock(datetime(2027, 1, 31, 9, tzinfo=UTC))


@pytest.fixture
def path(hooks):
    return f"/webhooks/{hooks.create_webhook(URL, tenant='acme')[0].id}"


def test_a_webhook_from_creation_to_deletion(client, hooks, receiver, clock):
    created = client.post("/webhooks", json={"url": URL, "events": "a.*"}).json()
    path, first_secret = f"/webhooks/{created['id']}", created.pop("secret")
    assert client.get(path).json() == created
    assert client.get("/webhooks").json() == {"data": [created], "next": None}
    changed = client.patch(path, json={"description": "Billing", "state": " Disabled"}).json()
    assert (changed["description"], changed["events"]) == ("Billing", ["a.*"])
    assert client.post(f"{path}/ping").json()["error"]["code"] == "conflict"

    hooks.publish("a.b", "missed", tenant="acme")
    client.patch(path, json={"state": "active"})
    secret = client.post(f"{path}/rotate-secret").json()["secret"]
    assert client.post(f"{path}/recover", json={"since": "2027-01-01"}).json() == {"count": 1}
    ping = client.post(f"{path}/ping", json={"message": "hello"}).json()
    replay = client.post(f"{path}/deliveries/{ping['id']}/replay").json()
    assert (replay["status"], replay["metadata"]) == ("pending", {"replay_of": ping["id"]})
    assert (hooks.drain(), secret != first_secret) == (3, True)
    assert all(receive(r.content, r.headers, secret, now=clock()) for r in receiver.requests)

    client.delete(path)
    assert client.get(path).status_code == 404
    logged = hooks.get_delivery(replay["id"]).to_dict()
    assert client.get(f"{path}/deliveries/{replay['id']}").json() == logged
    assert client.get(f"{path}/deliveries").json()["data"][0] == logged


def test_deliveries_are_filtered_and_paged(client, hooks, receiver, clock, path):
    receiver.respond(500)
    for n in range(7):
        hooks.send("a", n, tenant="acme")
    clock.advance(10)
    hooks.drain()
    found, query = [], f"{path}/deliveries?status=FAILED&attempt[gte]=2&limit=3"
    page = client.get(query).json()
    while page["next"]:
        found += page["data"]
        page = client.get(f"{query}&before={page['next']}").json()
    assert [*found, *page["data"]] == [row.to_dict() for row in rows(hooks)[:6:-1]]
    assert len(client.get(f"{path}/deliveries?attempt[lt]=2").json()["data"]) == 7


@pytest.mark.parametrize(
    "typed",
    [
        *("2027-01-31T09:00Z", "2027-01-31t9:00z", "2027/1/31 09:00:00.000 UTC"),
        *("2027-01-31T11:00+02:00", "2027-01-31T11:00%2B2", "2027-01-31T11:00:00+02"),
        *("31 Jan 2027 09:00 GMT", "January 31, 2027 9:00Z", "2027-01-31T03:30:00-0530"),
        *("31/01/2027 9:00 am UTC", "Sun, 31 Jan 2027 11:00:00 GMT+2", "2027-01-31 7:00 UTC-2"),
        *(" 31.1.2027  09:00Z ", "20270131T090000Z", "2027-01-31T11:00:00.000+02:00"),
    ],
)
def test_a_time_as_people_type_it_is_read_exactly(client, hooks, clock, path, typed):
    hooks.send("a", "at nine", tenant="acme")
    clock.advance(0.001)
    hooks.send("a", "just after", tenant="acme")

    def count(query):
        return len(client.get(f"{path}/deliveries?{query}").json()["data"])

    assert (count(f"created_at[gte]={typed}"), count(f"created_at[lt]={typed}")) == (2, 0)
    assert count("created_at[gte]=0001-01-01&created_at[lt]=9999-12-31 UTC") == 2
    assert count("created_at[gte]=2027-01-31&created_at[lt]=2027-01-31T09:00:00.001Z") == 1


@pytest.mark.parametrize(
    "query",
    [
        *("status=done", "attempt[gte]=x", "attempt[gte]=-1", "attempt[gt]=1", "colour=red"),
        *("limit=0", "limit=101", "before=x", "status=failed&status=success"),
        *(f"created_at[lt]={time}" for time in ("01/02/2027", "2027-02-30", "1700000000")),
        *(f"created_at[lt]={time}" for time in ("2027-01", "Jan 31", "31 Jan 27", "27/01/31")),
        *(
            f"created_at[lt]={time}"
            for time in ("9:00Z", "2027-01-31 9:00 CST", "2027-01-31 9:00 CET%2B1")
        ),
        *(f"created_at[lt]=2027-01-31T{t}" for t in ("14:30", "14.30Z", "14:30 15", "1:00-02:99")),
    ],
)
def test_a_bad_filter_is_refused_by_name(client, path, query):
    answer = client.get(f"{path}/deliveries?{query}")
    assert (answer.status_code, answer.json()["error"]["field"]) == (422, query.split("=")[0])


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        ('{"url": "https://u:the-password@10.0.0.1/"}', 422, "url"),
        ('{"url": null}', 422, "url"),
        ('{"description": "ok", "events": []}', 422, "events"),
        ('{"description": "\\ud800"}', 422, "description"),
        ('{"rate_limit": NaN}', 422, "rate_limit"),
        ('{"secret": "the-password"}', 422, "secret"),
        ("{", 422, "body"),
        ("[" * 100_000, 400, "body"),
        (" " * 600_000, 413, "body"),
    ],
    ids=range(9),
)
def test_a_bad_body_is_refused_by_name_and_changes_nothing(client, path, body, status, field):
    before = client.get(path).json()
    answer = client.patch(path, content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, answer.json()["error"]["field"]) == (status, field)
    assert "the-password" not in answer.text
    assert client.get(path).json() == before


def test_every_error_has_one_shape(client, hooks, path, monkeypatch):
    def fail(*_):
        raise StorageError("/srv/hooks.db is locked")

    answers = [client.get("/webhooks/x"), client.get("/missing"), client.put(path)]
    monkeypatch.setattr(type(hooks.for_customer("acme")), "get_webhook", fail)
    answers.append(client.get(path))
    assert [answer.status_code for answer in answers] == [422, 404, 405, 503]
    assert all(set(one.json()["error"]) == {"code", "message", "field"} for one in answers)
    assert {"GET", "PATCH", "DELETE"} <= set(answers[2].headers["Allow"].split(", "))
    assert "/srv" not in answers[3].text


def test_a_slow_storage_call_holds_up_no_other_request(client, hooks, path, monkeypatch):
    entered, release = threading.Event(), threading.Event()
    view = type(hooks.for_customer("acme"))
    monkeypatch.setattr(view, "delete_webhook", lambda *_: entered.set() or release.wait(30))
    with ThreadPoolExecutor(1) as pool:
        deleting = pool.submit(client.delete, path)
        entered.wait(30)
        assert (client.get(path).status_code, deleting.done()) == (200, False)
        release.set()


def test_schemathesis_finds_nothing_against_the_openapi_document(fake, tmp_path):
    hooks = fake(**OFFER)
    hooks.create_webhook(URL, tenant="acme")
    hooks.send("order.paid", 1, tenant="acme", tags="order:1")
    # The document cannot say which URLs, ids and patterns make sense.
    skipped = "positive_data_acceptance,use_after_free"
    # The app is not mounted here, since a host answers a path with a line break by itself.
    with served(create_app(hooks, authorize)) as url:
        printed = output(
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"),
            *("--seed", 1, "--max-examples", 15, "--header", "Cookie: caller=acme"),
            *("--exclude-checks", skipped, "--phases", "examples,coverage,fuzzing"),
            *("--suppress-health-check", "too_slow", "--request-timeout", PATIENCE),
            cwd=tmp_path,
        )
    assert "Tested: 14" in printed


@pytest.mark.parametrize(
    "time",
    ["11:00 UTC +2", "11:00 GMT +02:00", "4:00 utc -5", "11:00 UTC+2", "09:00:00 +0000 UTC"],
)
def test_an_offset_counts_however_it_is_spaced(client, hooks, clock, time):
    clock.advance(datetime(2037, 1, 31, 8, 59, 59, tzinfo=UTC) - clock())
    for _ in range(3):
        hooks.publish("order.paid", 1, tenant="acme")
        clock.advance(1)
    [before, since] = (
        client.get("/events", params={f"created_at[{bound}]": f"2037-01-31 {time}"}).json()["data"]
        for bound in ("lt", "gte")
    )
    assert (len(before), len(since)) == (1, 2)
    assert client.get("/events", params={"created_at[gte]": "2037-01-31 14:00-15:00"}).is_error


def test_json_without_its_content_type_is_told_so(client):
    answer = client.post(
        "/webhooks",
        content=f'{{"url": "{URL}"}}',
        headers={"Content-Type": "application/x-www-form-urlencoded"},
    )
    assert "Content-Type: application/json" in answer.json()["error"]["message"]


def test_a_rate_limit_of_zero_is_told_how_to_have_none(client):
    answer = client.post("/webhooks", json={"url": URL, "rate_limit": 0})
    assert "for no limit" in answer.json()["error"]["message"]
