import re

import httpx
import pytest
from starlette.exceptions import HTTPException

from hookpost import InvalidInputError
from hookpost.web import Access, create_app
from tests.support.hooks import URL

FORM = {"data": {"url": URL, "events": "*", "state": "paused", "since": "2020-01-01"}}
W, M = "/webhooks/{id}", "/manage/webhooks/{id}"
# What the owner sends and gets, and what a read-only caller gets.
ROUTES = {
    ("GET", "/openapi.json"): ({}, 200, 200),
    ("GET", "/webhooks"): ({}, 200, 200),
    ("POST", "/webhooks"): ({"json": {"url": URL}}, 201, 403),
    ("GET", W): ({}, 200, 200),
    ("PATCH", W): ({"json": {"state": "paused"}}, 200, 403),
    ("DELETE", W): ({}, 204, 403),
    ("POST", W + "/rotate-secret"): ({}, 200, 403),
    ("POST", W + "/ping"): ({}, 202, 403),
    ("POST", W + "/recover"): ({"json": {"since": "2020-01-01"}}, 202, 403),
    ("GET", W + "/deliveries"): ({}, 200, 200),
    ("GET", W + "/deliveries/{deliveryId}"): ({}, 200, 200),
    ("POST", W + "/deliveries/{deliveryId}/replay"): ({}, 202, 403),
    ("GET", "/manage"): ({}, 200, 200),
    ("GET", "/manage/static/{name}"): ({}, 200, 200),
    ("GET", "/manage/new"): ({}, 200, 403),
    ("POST", "/manage/new"): (FORM, 201, 403),
    ("GET", M): ({}, 200, 200),
    ("GET", M + "/edit"): ({}, 200, 403),
    ("POST", M + "/edit"): (FORM, 303, 403),
    ("POST", M + "/state"): (FORM, 303, 403),
    ("GET", M + "/delete"): ({}, 200, 403),
    ("POST", M + "/delete"): ({}, 303, 403),
    ("GET", M + "/rotate"): ({}, 200, 403),
    ("POST", M + "/rotate"): ({}, 200, 403),
    ("GET", M + "/recover"): ({}, 200, 403),
    ("POST", M + "/recover"): ({"data": {"since": "2020-01-01"}}, 303, 403),
    ("POST", M + "/ping"): ({}, 303, 403),
    ("GET", M + "/deliveries/{delivery_id}"): ({}, 200, 200),
    ("POST", M + "/deliveries/{delivery_id}/replay"): ({}, 303, 403),
}
ELSEWHERE = [
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Origin": "https://elsewhere.example"},
    {"Origin": "null"},
]


def test_every_route_has_a_row(hooks):
    def walk(routes):
        for route in routes:
            if hasattr(route, "original_router"):
                yield from walk(route.original_router.routes)
            else:
                yield from ((method, route.path) for method in route.methods - {"HEAD"})

    assert set(walk(create_app(hooks, id).routes)) == set(ROUTES)


@pytest.mark.parametrize(("method", "route"), ROUTES)
def test_only_those_who_may_get_in(client, hooks, receiver, clock, method, route):
    body, as_owner, as_reader = ROUTES[method, route]
    webhook, secret = hooks.create_webhook(
        "https://u:the-password@example.com/", tenant="acme", headers={"K": "the-header"}
    )
    receiver.respond(500)
    [row] = hooks.send("a", 1, tenant="acme")
    clock.advance(1)
    path = route.format(id=webhook.id, deliveryId=row.id, delivery_id=row.id, name="live.js")

    def state():
        return list(hooks.webhooks()), list(hooks.deliveries()), list(hooks.events())

    def call(caller, method=method, headers=None):
        client.cookies = {"caller": caller}
        answer = client.request(method, path, headers=headers, **body)
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert answer.headers["Cache-Control"] == "no-store"
        assert not re.search(f"{secret}|the-password|the-header", answer.text)
        return answer

    before = state()
    assert call("nobody").status_code == 401
    assert call("reader").status_code == as_reader
    if "{id}" in route:
        assert call("other").status_code == 404
    elif method == "GET":
        assert str(webhook.id) not in call("other").text
    if method != "GET":
        assert {call("acme", headers=marks).status_code for marks in ELSEWHERE} == {403}
    assert {call("acme", safe).status_code for safe in ("HEAD", "OPTIONS")} <= {200, 405}
    assert state() == before
    own = {"Origin": f"http://{client.base_url.netloc.decode()}"}
    assert call("acme", headers=own).status_code == as_owner


def test_a_tenant_is_reached_only_by_its_own_callers_and_by_staff(client, hooks):
    theirs, _ = hooks.create_webhook(URL, tenant="other")
    [row] = hooks.send("a", 1, tenant="other")
    ours = client.post("/webhooks", json={"url": URL}).json()
    assert client.get(f"/webhooks/{ours['id']}/deliveries/{row.id}").status_code == 404
    assert client.post("/webhooks", json={"url": URL, "tenant": "other"}).status_code == 422
    assert client.get("/webhooks?tenant=other").status_code == 422
    client.cookies = {"caller": "staff"}
    assert len(client.get("/webhooks").json()["data"]) == 2
    assert client.get("/webhooks?tenant=other").json()["data"] == [theirs.to_dict()]


def redirect(request):
    raise HTTPException(303, headers={"Location": "/login"})


async def by_body(request):
    return Access((await request.json())["description"])


@pytest.mark.parametrize(
    ("authorize", "status"),
    [(lambda _: Access(None), 500), (lambda _: True, 500), (redirect, 303), (by_body, 201)],
)
def test_a_slip_in_authorize_lets_nobody_in(mount, hooks, authorize, status):
    answer = httpx.post(f"{mount(authorize)}/webhooks", json={"url": URL, "description": "acme"})
    assert (answer.status_code, answer.headers["Cache-Control"]) == (status, "no-store")
    assert len(list(hooks.webhooks())) == (status == 201)
    with pytest.raises(InvalidInputError, match="authorize"):
        create_app(hooks, None)
