"""A webhook behind OAuth2, against Authlib's token server and against ones that misbehave."""

import asyncio
import json
import logging
import threading
import time
from urllib.parse import quote

import attrs
import flask
import httpx
import pytest
from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import ClientMixin, grants
from werkzeug.serving import make_server

from hookpost import InvalidInputError, NewEvent, OAuth2
from tests.http.conftest import send
from tests.support.hooks import URL
from tests.support.server import answer, hang

CLIENT_ID, SECRET = "shop:eu", "a secret+with/odd%41chars"


class Client(ClientMixin):
    def get_client_id(self):
        return CLIENT_ID

    def check_client_secret(self, secret):
        return secret == SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "client_secret_basic"

    def check_grant_type(self, grant_type):
        return grant_type == "client_credentials"

    def get_allowed_scope(self, scope):
        return scope or ""


@pytest.fixture
def issuer(monkeypatch):
    """A right login for a real token server, and the tokens that the server has issued."""
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    app, issued = flask.Flask(__name__), []
    app.config["OAUTH2_SCOPES_SUPPORTED"] = ["hooks", "orders"]
    authlib = AuthorizationServer(
        app,
        query_client=lambda id: Client() if id == CLIENT_ID else None,
        save_token=lambda token, request: issued.append(token),
    )
    authlib.register_grant(grants.ClientCredentialsGrant)
    app.add_url_rule("/token", "token", authlib.create_token_response, methods=["POST"])
    server = make_server("127.0.0.1", 0, app)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    yield OAuth2(f"http://127.0.0.1:{server.port}/token", CLIENT_ID, SECRET), issued
    server.shutdown()
    server.server_close()


def bearers(server):
    return [request.headers["authorization"].removeprefix("Bearer ") for request in server.requests]


def token(value="a-long-access-token", **fields):
    return answer(200, json.dumps({"access_token": value, **fields}).encode())


def login_at(server):
    return OAuth2(f"{server.url}/token", CLIENT_ID, SECRET)


@pytest.mark.parametrize("transport", [lambda: None, httpx.AsyncHTTPTransport])
def test_one_token_serves_all_the_attempts_that_wait(live, server, issuer, transport):
    (auth, issued), hooks = issuer, live(transport=transport())
    hooks.create_webhook(server.url, auth=attrs.evolve(auth, scope=" hooks  orders\n"))
    hooks.publish_many(NewEvent("a", n) for n in range(30))
    hooks.drain()
    [only] = issued
    assert only["scope"] == "hooks orders"
    assert bearers(server) == [only["access_token"]] * 30
    assert next(hooks.deliveries()).request_headers["Authorization"] == "Bearer [REDACTED]"


def test_two_webhooks_never_share_a_token(live, server, issuer):
    hooks = live()
    for _ in range(2):
        send(hooks, server.url, auth=issuer[0])
    assert len(set(bearers(server))) == 2


@pytest.mark.parametrize(("status", "tokens"), [(401, 2), (403, 1)])
def test_a_401_drops_the_token(live, serve, issuer, status, tokens):
    server, hooks = serve(answer(status)), live()
    hooks.create_webhook(server.url, auth=issuer[0])
    assert [hooks.send("a", n)[0].response_status for n in range(2)] == [status] * 2
    assert len(set(bearers(server))) == tokens


def test_only_a_change_of_auth_drops_the_token(live, server, issuer):
    (auth, issued), hooks = issuer, live()
    webhook, _ = hooks.create_webhook(server.url, auth=auth)
    for change in ({}, {"headers": {"A": "b"}}, {"auth": attrs.evolve(auth, scope="hooks")}):
        hooks.update_webhook(webhook.id, **change)
        hooks.send("a", 1)
    first, second = (one["access_token"] for one in issued)
    assert bearers(server) == [first, first, second]
    hooks.update_webhook(webhook.id, auth=None)
    hooks.send("a", 1)
    assert "authorization" not in server.requests[-1].headers


@pytest.mark.parametrize(
    ("expires_in", "fetches"), [(0.2, 2), ("0.2", 2), (0, 2), (3600, 1), (None, 1), ("NaN", 1)]
)
def test_a_token_is_kept_until_it_nearly_expires(live, server, serve, expires_in, fetches):
    endpoint, hooks = serve(token(expires_in=expires_in)), live()
    hooks.create_webhook(server.url, auth=login_at(endpoint))
    assert hooks.send("a", 1)[0].status == "success"
    time.sleep(0.19)
    assert hooks.send("a", 2)[0].status == "success"
    assert len(endpoint.requests) == fetches


@pytest.mark.parametrize(
    ("change", "words"),
    [({"client_secret": "wrong"}, "401 with invalid_client"), ({"scope": "x"}, "invalid_scope")],
)
def test_a_refusal_shows_its_status_and_code(live, server, issuer, change, words):
    row = send(live(), server.url, auth=attrs.evolve(issuer[0], **change))
    assert row.error.startswith("auth: the token endpoint at http://127.0.0.1:")
    assert row.error.endswith(words)
    assert row.next_retry_at is not None
    assert server.connections == 0


@pytest.mark.parametrize(
    "reply",
    [
        answer(500, b"private-text", b"X-Debug: private-text"),
        answer(400, b'{"error": "private-text", "error_description": "private-text"}'),
        answer(400, b'{"error": ["private-text"], "access_token": "private-text"}'),
        answer(200, b"<html>private-text"),
        answer(200, b'["private-text"]'),
        answer(200, b"\xff" * 100),
        answer(200, b"[" * 60_000),
        token(17),
        token(""),
        token("private-text\r\nX-Injected: 1"),
        token("private-text" * 100_000),
        b"private-text\r\n\r\n",
    ],
    ids=range(12),
)
def test_junk_from_the_token_endpoint_is_never_shown_or_sent(live, server, serve, reply, caplog):
    caplog.set_level(logging.DEBUG)
    row = send(live(), server.url, auth=login_at(serve(reply)))
    assert (row.error[:5], row.response_status, server.connections) == ("auth:", None, 0)
    assert "private-text" not in str(row.to_dict()) + caplog.text


def test_a_redirect_of_the_token_endpoint_is_not_followed(live, server, serve):
    endpoint = serve(answer(307, b"", f"Location: {server.url}".encode()))
    assert send(live(), server.url, auth=login_at(endpoint)).error.endswith("answered 307")
    assert server.connections == 0


def test_a_token_endpoint_that_is_down_is_asked_again_by_the_next_attempt(
    live, server, serve, closed_url
):
    endpoint, hooks = serve(answer(503)), live()
    hooks.create_webhook(server.url, auth=login_at(endpoint))
    assert hooks.send("a", 1)[0].error.startswith("auth:")
    endpoint.reply = token()
    assert hooks.send("a", 2)[0].status == "success"
    closed = OAuth2(closed_url, CLIENT_ID, SECRET)
    assert "Connection refused" in send(hooks, server.url, auth=closed).error


def test_a_token_endpoint_that_hangs_holds_up_no_other_webhook(live, server, serve):
    endpoint, hooks = serve(hang), live(timeout=2)
    stuck, _ = hooks.create_webhook(server.url, auth=login_at(endpoint))
    free, _ = hooks.create_webhook(server.url)
    hooks.publish_many(NewEvent("a", n) for n in range(2))
    hooks.drain()
    assert len(endpoint.requests) == 1
    assert [(row.error[:5], row.duration_ms < 4000) for row in hooks.deliveries(stuck.id)] == [
        ("auth:", True)
    ] * 2
    assert [row.duration_ms < 2000 for row in hooks.deliveries(free.id)] == [True] * 2


def test_the_token_and_the_delivery_share_one_deadline(live, serve):
    async def slowly(request, writer):
        await asyncio.sleep(1 if request.path == "/token" else 1.9)
        return token()

    server = serve(slowly)
    assert send(live(timeout=2), server.url, auth=login_at(server)).error.startswith("timeout")


def test_a_token_endpoint_at_a_refused_address_is_never_dialled(dispatcher, server, names):
    names["login.test"] = ["127.0.0.1"]
    auth = OAuth2(f"http://login.test:{server.port}/", CLIENT_ID, SECRET)
    row = send(dispatcher(allow_http=True), f"http://customer.test:{server.port}/", auth=auth)
    assert row.error.startswith("auth:")
    assert "not at a public address" in row.error
    assert server.connections == 0


def test_an_echoed_token_or_secret_is_redacted(live, serve, issuer):
    async def echo(request, writer):
        given = request.headers["authorization"].encode()
        return answer(401, given + b" " + SECRET.encode(), b"X-Echo: " + given)

    row = send(live(), serve(echo).url, auth=issuer[0])
    assert row.response_body == "Bearer [REDACTED] [REDACTED]"
    assert row.response_headers["x-echo"] == "Bearer [REDACTED]"


def test_a_token_that_is_echoed_with_escapes_is_redacted(live, serve):
    endpoint = serve(token("a-long/access/token"))
    server = serve(answer(401, rb'{"bad":"a-long\/access\/token"}'))
    assert send(live(), server.url, auth=login_at(endpoint)).response_body == '{"bad":"[REDACTED]"}'


def test_the_token_endpoint_gets_none_of_the_webhooks_headers(live, server, serve):
    endpoint = serve(token())
    send(live(), server.url, auth=login_at(endpoint), headers={"X-Key": "for the receiver"})
    assert sorted(endpoint.requests[0].headers) == [
        *("accept", "accept-encoding", "authorization", "content-length", "content-type"),
        *("host", "user-agent"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        *({"token_url": url} for url in ("", "http://a.example/", "https://10.0.0.1/", None)),
        {"token_url": f"https://user:{quote(SECRET, safe='')}@a.example/"},
        *({"client_id": value} for value in (" ", 17, "a\nb", "x" * 5000)),
        *({"client_secret": value} for value in ("", None, "[REDACTED]")),
        {"scope": ["hooks"]},
    ],
    ids=lambda change: str(change)[:40],
)
def test_a_bad_login_is_refused_by_name_and_not_stored(dispatcher, change):
    hooks, auth = dispatcher(), OAuth2("https://a.example/token", CLIENT_ID, SECRET)
    with pytest.raises(InvalidInputError, match=f"^auth .*{next(iter(change))} ") as caught:
        hooks.create_webhook(URL, auth=attrs.evolve(auth, **change))
    assert "secret+" not in str(caught.value)
    assert list(hooks.webhooks()) == []
