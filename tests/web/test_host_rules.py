"""What is the host's own stays so, whatever a tenant's caller asks."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx

from tests.support.hooks import URL


def test_only_staff_read_and_write_metadata(client, hooks):
    webhook, _ = hooks.create_webhook(URL, tenant="acme", metadata={"plan": "free"})
    path = f"/webhooks/{webhook.id}"
    assert "metadata" not in client.patch(path, json={"description": "Billing"}).json()
    for answer in (
        client.patch(path, json={"metadata": {"plan": "gold"}}),
        client.patch(path, json={"metadata": None}),
        client.post("/webhooks", json={"url": URL, "metadata": {"plan": "gold"}}),
    ):
        assert (answer.status_code, answer.json()["error"]["field"]) == (403, "metadata")
    client.cookies = {"caller": "staff"}
    assert client.get(path).json()["metadata"] == {"plan": "free"}
    assert client.patch(path, json={"metadata": {"a": 1}}).json()["metadata"] == {"a": 1}


def test_a_tenant_cannot_set_lift_or_get_round_a_suspension(client, hooks):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    path = f"/webhooks/{webhook.id}"
    assert client.patch(path, json={"state": "suspended"}).status_code == 403
    client.cookies = {"caller": "staff"}
    client.patch(path, json={"state": "suspended"})
    suspended = hooks.get_webhook(webhook.id)
    client.cookies = {"caller": "acme"}
    answers = [
        client.patch(path, json={"state": "active"}),
        client.patch(path, json={"url": f"{URL}/2"}),
        client.post(f"{path}/rotate-secret"),
        client.delete(path),
        client.post(f"/manage{path}/delete"),
        client.post(f"/manage{path}/edit", data={"description": "Mine"}),
    ]
    assert {answer.status_code for answer in answers} == {403}
    client.post(f"/manage{path}/state", data={"state": "active"})
    assert (suspended.state, hooks.get_webhook(webhook.id)) == ("suspended", suspended)


def test_racing_requests_stop_at_max_webhooks(database, client, mount, hooks):
    def create(_=None):
        return client.post("/webhooks", json={"url": URL, "tenant": "acme"}).status_code

    mount(max_webhooks=3)
    hooks.create_webhook(URL, tenant="acme")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(create, range(8))) == [201] * 2 + [409] * 6
    assert client.post("/manage/new", data={"url": URL}).status_code == 409
    client.cookies = {"caller": "staff"}
    assert (create(), len(list(hooks.webhooks()))) == (201, 4)


def test_a_tenant_sees_no_event_before_its_time_and_no_data_that_was_called_back(
    client, hooks, clock
):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    later = hooks.publish("a", "the-plan", tenant="acme", deliver_at=clock() + timedelta(days=1))
    wrong = hooks.publish("a", "the-mistake", tenant="acme")
    [row] = hooks.deliveries(event_id=wrong.id)
    hooks.cancel(wrong.id)
    log = f"/webhooks/{webhook.id}/deliveries"
    paths = ["/events", f"/events/{wrong.id}", f"{log}/{row.id}", f"/events/{later.id}"]
    paths += [f"/manage{path}" for path in paths] + [log, f"/manage/webhooks/{webhook.id}"]

    def all_that_is_shown():
        return "".join(client.get(path).text for path in paths)

    assert not re.search("the-plan|the-mistake", all_that_is_shown())
    assert [event["id"] for event in client.get("/events").json()["data"]] == [str(wrong.id)]
    client.cookies = {"caller": "staff"}
    assert set(re.findall("the-plan|the-mistake", all_that_is_shown())) == {
        "the-plan",
        "the-mistake",
    }


def test_a_deleted_webhooks_log_stays_readable_behind_a_scheduled_event(client, hooks, clock):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    hooks.send("a", 1, tenant="acme")
    hooks.publish("a", 2, tenant="acme", deliver_at=clock() + timedelta(days=1))
    hooks.delete_webhook(webhook.id)
    answer = client.get(f"/webhooks/{webhook.id}/deliveries?status=failed")
    assert answer.json() == {"data": [], "next": None}


def test_a_tenant_gets_no_advice_or_detail_that_is_meant_for_the_host(
    client, mount, dispatcher, live, storage, server
):
    def broken(request):
        raise RuntimeError

    # The webhook was admitted by one dispatcher, and the others cannot send to it.
    webhook, _ = live(storage).create_webhook(server.url, tenant="acme")
    rows = dispatcher(storage).send("a", 1, tenant="acme")
    rows += dispatcher(storage, allow_http=True).send("a", 1, tenant="acme")
    rows += live(storage, transport=httpx.MockTransport(broken)).send("a", 1, tenant="acme")
    log = f"/webhooks/{webhook.id}/deliveries"

    def host_words():
        answers = [client.get(f"{root}{log}/{row.id}") for row in rows for root in ("", "/manage")]
        answers.append(client.get(log))
        for url in ("http://example.com", "https://10.0.0.1"):
            answers.append(client.post("/webhooks", json={"url": url, "tenant": "acme"}))
            answers.append(client.post("/manage/new", data={"url": url, "tenant": "acme"}))
        text = "".join(answer.text for answer in answers)
        return set(re.findall("Dispatcher|allow_http|allow_networks|RuntimeError", text))

    assert host_words() == set()
    client.cookies = {"caller": "staff"}
    assert len(host_words()) == 4
