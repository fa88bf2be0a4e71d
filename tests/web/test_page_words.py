"""What the pages say about a failure or a refusal."""

import html
import re
import ssl
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
import trustme

from hookpost.testing import FakeClock
from tests.support.hooks import URL
from tests.web.support import OFFER


@pytest.fixture
def hookpost_clock():
    return FakeClock(datetime(2027, 1, 31, 9, tzinfo=UTC))


@pytest.fixture
def hooks(fake):
    return fake(**OFFER)


@pytest.fixture
def webhook(hooks):
    return hooks.create_webhook(URL, tenant="acme")[0]


def text_of(answer):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", answer.text)).split())


def top_of(client, row):
    page = client.get(f"/manage/webhooks/{row.webhook_id}/deliveries/{row.id}")
    return text_of(page).partition("Attempt")[0]


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (httpx.Response(301, headers={"Location": "/new"}), "to /new (301) Redirects are not"),
        (httpx.Response(500), "Look in its own logs"),
        (httpx.Response(401), "signing secret"),
        (httpx.Response(422), "must answer with a 2xx"),
        (httpx.ConnectTimeout("late"), "did not answer in time"),
        (httpx.ConnectError("refused"), "running on this port"),
    ],
)
def test_a_failure_starts_with_what_to_fix_and_the_url(
    client, hooks, receiver, webhook, answer, advice
):
    receiver.respond(answer)
    top = top_of(client, *hooks.send("order.paid", 1, tenant="acme"))
    assert advice in top and URL in top


def test_real_tls_faults_are_told_in_plain_words(client, live, storage, serve, host):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    hooks = live(storage)
    for type, url, advice in [
        ("a", serve(tls=context).url, "certificate is not trusted"),
        ("b", host.address.replace("http", "https"), "does not speak HTTPS on this port"),
    ]:
        hooks.create_webhook(url, tenant="acme", events=type)
        [row] = hooks.send(type, 1, tenant="acme")
        assert advice in top_of(client, row)
        assert (
            "ca_file"
            not in client.get(f"/manage/webhooks/{row.webhook_id}/deliveries/{row.id}").text
        )


def test_an_attempt_says_when_it_went_to_an_earlier_host(client, hooks, webhook):
    [row] = hooks.send("order.paid", 1, tenant="acme")
    assert "went to" not in top_of(client, row)
    hooks.update_webhook(webhook.id, url="https://new.example/in")
    assert "This attempt went to example.com" in top_of(client, row)


def test_an_attempts_page_asks_for_outcomes_only_when_a_retry_may_be_planned(
    client, hooks, receiver, webhook, monkeypatch
):
    [delivered] = hooks.send("order.paid", 1, tenant="acme")
    receiver.respond(500)
    given_up = hooks.ping(webhook.id)
    hooks.drain()
    waiting = hooks.ping(webhook.id)
    monkeypatch.setattr(type(hooks.for_customer("acme")), "outcomes", None)
    for row, words in [(delivered, "Delivered"), (given_up, "Given up"), (waiting, "Waiting")]:
        assert words in top_of(client, row)


@pytest.mark.parametrize("type", [None, "order.paid"])
def test_a_test_event_is_not_blamed_on_another_webhooks_event_types(client, hooks, webhook, type):
    hooks.create_webhook(URL, tenant="acme", events="order.paid")
    event_id = hooks.ping(webhook.id, type=type).system_event_id
    assert "It was a test for another webhook" in text_of(client.get(f"/manage/events/{event_id}"))


def test_send_now_also_sends_what_recover_leaves_out(client, hooks, receiver, webhook):
    event_ids = [hooks.ping(webhook.id).system_event_id]
    event_ids.append(hooks.publish("order.paid", 1, tenant="acme").id)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.update_webhook(webhook.id, state="active", events="order.shipped")
    for event_id in event_ids:
        assert "Send now" in client.get(f"/manage/events/{event_id}").text
        for _ in range(2):
            send = f"/manage/webhooks/{webhook.id}/events/{event_id}/send"
            client.post(send, data={"form_id": "one"})
        assert hooks.drain() == 1


@pytest.mark.parametrize(
    ("boxes", "refusal"),
    [
        ({"since": "2027-01-30", "until": "2027-01-29"}, "Until must be later than Since."),
        ({"since": "2027-01-30 9:00", "until": "2027-01-30 9:00"}, "Until must be later"),
        ({"since": "2027-02-01"}, "Since is in the future; it is now 2027-01-31 09:00:00 UTC."),
        ({"since": "01/02/2026"}, "Since could mean more than one day"),
        ({"since": "2027-01-01", "until": "2027-02-30"}, "Until must be a day that exists"),
    ],
)
def test_a_span_that_makes_no_sense_is_refused_by_its_label(client, webhook, boxes, refusal):
    here = f"/manage/webhooks/{webhook.id}"
    for answer in (
        client.get(here, params=boxes),
        client.get("/manage/events", params=boxes),
        client.post(f"{here}/recover", data=boxes),
    ):
        assert (answer.status_code, refusal in text_of(answer)) == (422, True)


@pytest.mark.parametrize(
    ("boxes", "refusal"),
    [
        ({"url": "example.com"}, "URL must start with https://"),
        ({"subscribe": "some", "events": ""}, "Events are empty"),
        ({"events": "order.payed"}, "the nearest is 'order.paid'"),
        ({"filter": "{'type': 'a'}"}, "Filter is not JSON at line 1, column 2"),
        ({"filter": '{"type": "a", "type": "b"}'}, "Filter has a key twice"),
        (
            {"filter": "[" * 50_000},
            # From 3.14 the parser goes as deep as the stack allows, and so reaches the end.
            "Filter is nested too deep" if sys.version_info < (3, 14) else "Filter is not JSON",
        ),
        ({"headers": "X-Key: "}, "Custom headers hold a name with no value"),
        ({"client_id": "shop"}, "Token URL is needed"),
        ({"key": "junk"}, "Certificate is needed"),
    ],
    ids=range(9),
)
def test_a_bad_setting_is_refused_by_its_label(client, hooks, webhook, boxes, refusal):
    for path in ("/manage/new", f"/manage/webhooks/{webhook.id}/edit"):
        answer = client.post(path, data={"url": URL} | boxes)
        assert (answer.status_code, refusal in text_of(answer)) == (422, True)
    assert list(hooks.webhooks()) == [webhook]


@pytest.mark.parametrize(
    "url",
    [
        "http://u:the-secret@example.com/?to=a@b.com",
        "https://u:a/the-secret@example.com",
        "u:the-secret@a",
    ],
)
def test_a_refused_form_holds_no_secret_and_asks_for_each_again(client, url):
    boxes = {"url": url, "headers": "X-Key: the-secret\nthe-secret", "client_secret": "the-secret"}
    answer = client.post("/manage/new", data=boxes | {"cert": "the-secret", "key": "the-secret"})
    assert "the-secret" not in answer.text and "X-Key: </textarea>" in answer.text
    assert text_of(answer).count("Enter this one again") == 5


def test_rotation_offers_a_grace_only_where_the_format_has_room(client, hooks, webhook):
    rotate = f"/manage/webhooks/{webhook.id}/rotate"
    assert "In a day" in client.get(rotate).text
    hooks.update_webhook(webhook.id, format="sha256")
    assert "In a day" not in client.get(rotate).text
    assert "The old secret no longer signs" in client.post(rotate).text


def test_the_chart_puts_each_attempt_in_the_bar_of_its_time(
    client, hooks, receiver, clock, webhook
):
    def bars(period):
        page = client.get(f"/manage/webhooks/{webhook.id}?period={period}").text
        found = re.findall(r"From 2027-(\S+ \d\d):00:00 UTC: (\d+) succeeded, (\d+) failed", page)
        return [(start, int(good), int(bad)) for start, good, bad in found if good + bad != "00"]

    for answer, hours_on in [(200, 24 * 8), (200, 2), (200, 5), (500, 0)]:
        receiver.respond(answer)
        hooks.send("order.paid", 1, tenant="acme")
        clock.advance(timedelta(hours=hours_on))
    assert bars("day") == [("02-08 09", 1, 0), ("02-08 11", 1, 0), ("02-08 16", 0, 1)]
    assert bars("week") == bars("junk") == [("02-08 06", 2, 0), ("02-08 12", 0, 1)]
    assert bars("month") == [("01-31 00", 1, 0), ("02-08 00", 2, 1)]


def test_the_catalogue_shows_fields_and_examples(client):
    text = text_of(client.get("/manage/event-types"))
    for expected in ("The payment cleared.", "The number that the buyer sees.", "Card or Invoice"):
        assert expected in text
    assert '"days": 30' in text and "order.old Deprecated" in text
