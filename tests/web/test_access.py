import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.exceptions import HTTPException

from hookpost import Dispatcher, InvalidInputError, OAuth2
from hookpost.web import Access, Brand, create_app
from tests.support.hooks import URL
from tests.web.support import OFFER, new_cert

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
    ("GET", "/event-types"): ({}, 200, 200),
    ("GET", "/events"): ({}, 200, 200),
    ("GET", "/events/{id}"): ({}, 200, 200),
    ("GET", "/manage"): ({}, 200, 200),
    ("GET", "/manage/"): ({}, 200, 200),
    ("GET", "/manage/event-types"): ({}, 200, 200),
    ("GET", "/manage/events"): ({}, 200, 200),
    ("GET", "/manage/events/{id}"): ({}, 200, 200),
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
    ("GET", M + "/example"): ({}, 200, 403),
    ("POST", M + "/example"): ({"data": {"type": "order.paid"}}, 303, 403),
    ("GET", M + "/suspend"): ({}, 403, 403),
    ("POST", M + "/suspend"): ({}, 403, 403),
    ("POST", M + "/end-grace"): ({}, 303, 403),
    ("POST", M + "/events/{event_id}/send"): ({}, 303, 403),
    ("GET", M + "/deliveries/{delivery_id}"): ({}, 200, 200),
    ("POST", M + "/deliveries/{delivery_id}/replay"): ({}, 303, 403),
}
ELSEWHERE = [
    {"Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "same-site"},
    {"Origin": "https://elsewhere.example"},
    {"Origin": "null"},
]


@pytest.fixture
def hooks(fake):
    return fake(**OFFER)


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
        "https://u:the-password@example.com/",
        tenant="acme",
        headers={"K": "the-header"},
        metadata={"note": "the-note"},
    )
    auth = OAuth2(URL, "shop", "the-client-secret")
    hooks.create_webhook(URL, tenant="acme", events="kits/*", auth=auth, client_cert=new_cert())
    receiver.respond(500)
    [row] = hooks.send("order.paid", 1, tenant="acme", dedupe_key="the-key")
    clock.advance(1)
    path = route.format(
        id=webhook.id if "/webhooks/" in route else row.system_event_id,
        event_id=row.system_event_id,
        deliveryId=row.id,
        delivery_id=row.id,
        name="pages.js",
    )

    def state():
        return list(hooks.webhooks()), list(hooks.deliveries()), list(hooks.events())

    def call(caller, method=method, headers=None):
        client.cookies = {"caller": caller}
        answer = client.request(method, path, headers=headers, **body)
        assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
        assert answer.headers["Cache-Control"] == "no-store"
        assert not re.search(
            f"{secret}|the-(password|header|note|client|key)|BEGIN PRIV", answer.text
        )
        return answer

    before = state()
    refused = call("nobody")
    assert (refused.status_code, refused.headers["WWW-Authenticate"][:6]) == (401, "Bearer")
    assert call("reader").status_code == as_reader
    if "{id}" in route:
        assert call("other").status_code == 404
    elif method == "GET":
        assert not re.search(f"{webhook.id}|{row.system_event_id}", call("other").text)
    if method != "GET":
        assert {call("acme", headers=marks).status_code for marks in ELSEWHERE} == {403}
    assert {call("acme", safe).status_code for safe in ("HEAD", "OPTIONS")} <= {200, 403, 405}
    assert state() == before
    own = {"Origin": f"http://{client.base_url.netloc.decode()}"}
    assert call("acme", headers=own).status_code == as_owner


def test_a_tenant_is_reached_only_by_its_own_callers_and_by_staff(client, hooks):
    theirs, _ = hooks.create_webhook(URL, tenant="other")
    [row] = hooks.send("order.paid", 1, tenant="other")
    ours = client.post("/webhooks", json={"url": URL}).json()
    assert client.get(f"/webhooks/{ours['id']}/deliveries/{row.id}").status_code == 404
    send = f"/manage/webhooks/{ours['id']}/events/{row.system_event_id}/send"
    assert client.post(send).status_code == 404
    assert client.post("/webhooks", json={"url": URL, "tenant": "other"}).status_code == 422
    assert client.get("/webhooks?tenant=other").status_code == 422
    assert client.get("/events?tenant=other").status_code == 422
    client.cookies = {"caller": "staff"}
    assert len(client.get("/webhooks").json()["data"]) == 2
    assert client.get("/webhooks?tenant=other").json()["data"] == [theirs.to_dict()]
    listed = [client.get(f"/events?tenant={tenant}").json()["data"] for tenant in ("acme", "other")]
    assert listed == [[], [hooks.get_event(row.system_event_id).to_dict()]]


def redirect(request):
    raise HTTPException(303, headers={"Location": "/login"})


async def by_body(request):
    return Access((await request.json())["description"])


@pytest.mark.parametrize(
    ("authorize", "status"),
    [(lambda _: Access(None), 500), (lambda _: True, 500), (redirect, 303), (by_body, 201)],
)
def test_a_slip_in_authorize_lets_nobody_in(client, mount, hooks, authorize, status):
    mount(authorize)
    answer = client.post("/webhooks", json={"url": URL, "description": "acme"})
    assert (answer.status_code, answer.headers["Cache-Control"]) == (status, "no-store")
    assert len(list(hooks.webhooks())) == (status == 201)
    with pytest.raises(InvalidInputError, match="authorize"):
        create_app(hooks, None)


@pytest.mark.parametrize(
    "marks",
    [
        # The first is the host's front end, and the second is behind a proxy that rewrites Host.
        {"Origin": "https://app.example.com", "Sec-Fetch-Site": "same-site"},
        {"Origin": "http://shop.example:8080", "Host": "backend:8000"},
    ],
)
def test_a_trusted_origin_may_write_and_the_refusal_says_so(client, mount, marks):
    def create(**more):
        return client.post("/webhooks", json={"url": URL}, headers=marks | more)

    assert "trusted_origins" in create().json()["error"]["message"]
    mount(trusted_origins=[" HTTPS://App.Example.com:443/", "http://shop.example:8080"])
    assert create().status_code == 201
    assert create(Origin="https://app.example.com.evil.example").status_code == 403
    client.cookies = {"caller": "reader"}
    assert create().status_code == 403


def test_the_policy_admits_only_the_hosts_frames_and_logo(client, mount):
    def policy():
        return client.get("/manage").headers["Content-Security-Policy"].split("; ")

    assert {"frame-ancestors 'none'", "img-src 'self'"} <= set(policy())
    brand = Brand(logo_url="https://cdn.example.com/logo.svg?v=2")
    mount(frame_ancestors=["self", "https://*.example.com"], brand=brand)
    assert "frame-ancestors 'self' https://*.example.com" in policy()
    assert "img-src 'self' https://cdn.example.com" in policy()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("max_webhooks", value) for value in (-1, "100", True, 1.5)),
        *(
            (field, value)
            for field in ("trusted_origins", "frame_ancestors")
            for value in ("*", "example.com", "https://a.example/app", "https://a;b", [1], None)
        ),
        ("trusted_origins", "https://*.example.com"),
        ("frame_ancestors", "https://a.example; script-src *"),
        ("brand", {"name": "Shop"}),
    ],
)
def test_a_bad_option_is_refused_by_name(hooks, field, value):
    with pytest.raises(InvalidInputError) as refusal:
        create_app(hooks, id, **{field: value})
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("name", value) for value in (" ", "x" * 101, 7)),
        *(("color", value) for value in ("teal", "#12345", "#000;}</style>")),
        *(("logo_url", value) for value in ("logo.png", "//cdn.example/l.png", "https://a;b/")),
        *(("home_url", value) for value in ("javascript:alert(1)", "/\\other.example")),
    ],
)
def test_a_bad_brand_is_refused_by_name(field, value):
    with pytest.raises(InvalidInputError) as refusal:
        Brand(**{field: value})
    assert refusal.value.field == field


def test_every_call_to_the_dispatcher_runs_on_the_scopes_runner(hooks, monkeypatch):
    webhook, _ = hooks.create_webhook(URL, tenant="acme")
    threads, for_customer = [], Dispatcher.for_customer

    def noting(result):
        threads.append(threading.current_thread().name)
        return result

    monkeypatch.setattr(Dispatcher, "for_customer", lambda *a, **k: noting(for_customer(*a, **k)))
    app = create_app(hooks, lambda request: noting(Access("acme")))

    async def visit(pool):
        async def run_sync(function):
            return await asyncio.wrap_future(pool.submit(function))

        async def host(scope, receive, send):
            await app(scope | {"hookpost.run_sync": run_sync}, receive, send)

        transport = httpx.ASGITransport(host)
        async with httpx.AsyncClient(transport=transport, base_url="http://host") as client:
            paths = ["/openapi.json", "/webhooks", f"/manage/webhooks/{webhook.id}", "/manage/x"]
            return [(await client.get(path)).status_code for path in paths]

    with ThreadPoolExecutor(1, "hosts") as pool:
        assert asyncio.run(visit(pool)) == [200, 200, 200, 404]
    assert threads == ["hosts_0"] * 7
