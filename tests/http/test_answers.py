"""Real sockets, and receivers that misbehave."""

import asyncio
import gzip
import socket
import threading
import time

import pytest

from hookpost import receive
from tests.support.processes import free_port, until
from tests.support.server import answer, hang


@pytest.fixture
def attempt(live, serve):
    def attempt(reply, data=1, *, reads=True, **options):
        hooks = live(**options)
        hooks.create_webhook(serve(reply, reads=reads).url + "/secret-path?token=1")
        [row] = hooks.send("a", data)
        assert "secret-path" not in (row.error or "")
        return row

    return attempt


def test_a_request_arrives_signed_and_is_logged_as_sent(live, server):
    hooks = live()
    url = server.url.replace("://", "://u:p%40ss@") + "/a%2Fb?c=d%20e"
    _, secret = hooks.create_webhook(url, headers={"X-Team": "blue"})
    [row] = hooks.send("a", {"s": "ü🙂"})
    [request] = server.requests
    assert request.line == "POST /a%2Fb?c=d%20e HTTP/1.1"
    assert receive(request.body, request.headers, secret).data == {"s": "ü🙂"}
    assert (request.headers["authorization"], request.headers["x-team"]) == (
        "Basic dTpwQHNz",
        "blue",
    )
    redacted = {"authorization": "Basic [REDACTED]", "x-team": "[REDACTED]"}
    assert {k.lower(): v for k, v in row.request_headers.items()} == request.headers | redacted


def test_connections_are_used_again(live, server):
    hooks = live()
    hooks.create_webhook(server.url)
    assert [hooks.send("a", "x" * size)[0].status for size in (1, 900_000, 1)] == ["success"] * 3
    assert server.connections == 1


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (b"HTTP/1.1 200 Tr\xe8s bien\r\nContent-Length: 0\r\n\r\n", 200),
        (b"HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 100 Go\r\n\r\n" + answer(201), 201),
        (b"HTTP/1.1 204 None\r\n\r\n", 204),
        (answer(200, b"", b"X-Long: " + b"x" * 20_000), 200),
        (answer(200, b"not gzip", b"Content-Encoding: gzip"), 200),
        (answer(200, b"a", b"Content-Type: text/plain; charset=rot13"), 200),
        (answer(302, b"", b"Location: http://[bad"), 302),
        (answer(200, b"ok") + b"\nmore than was announced", 200),
        (b"HTTP/1.1 204 None\r\n\r\nbody", 204),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n", 200),
    ],
    ids=range(10),
)
def test_the_status_alone_decides(attempt, reply, status):
    row = attempt(reply)
    assert (row.response_status, row.error) == (status, None)
    assert row.duration_ms < 14_000, "it waited for the deadline"
    assert row.status == ("success" if status < 300 else "failed")


def test_an_extra_answer_is_never_taken_for_the_next_request(live, serve):
    async def twice(request, writer):
        writer.write(answer(request.data))
        await asyncio.sleep(0.05)
        return answer(200)

    hooks = live()
    hooks.create_webhook(serve(twice).url)
    hooks.send("a", 201)
    time.sleep(0.3)
    assert hooks.send("a", 500)[0].response_status == 500


@pytest.mark.parametrize("cut", range(1, 5))
def test_a_head_that_comes_in_two_pieces_decides_whatever_follows(attempt, cut):
    async def in_pieces(request, writer):
        head = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"
        writer.write(head[:-cut])
        await asyncio.sleep(0.05)
        return head[-cut:] + b"ok and junk\r\n"

    assert attempt(in_pieces).response_body == "ok"


async def endless(request, writer):
    writer.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
    for _ in range(100_000):
        writer.write(b"400\r\n" + b"x" * 1024 + b"\r\n")
        await writer.drain()
    await hang()


async def stalled(request, writer):
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart")
    await hang()


async def cut_off(request, writer):
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart")
    await asyncio.sleep(0.1)
    writer.close()


@pytest.mark.parametrize(
    ("reply", "body"), [(endless, "x" * 16_384), (stalled, "part"), (cut_off, "part")], ids=range(3)
)
def test_a_body_that_does_not_end_well_is_still_a_success(attempt, reply, body):
    row = attempt(reply, timeout=1)
    assert (row.status, row.response_body) == ("success", body)
    assert row.metadata == {"response_body_truncated": True}


def test_a_compressed_answer_is_expanded_only_up_to_the_cap(attempt):
    row = attempt(answer(200, gzip.compress(b"x" * 5_000_000), b"Content-Encoding: gzip"))
    assert row.status == "success"
    assert (row.response_body, row.metadata) == ("x" * 16_384, {"response_body_truncated": True})


async def dripping(request, writer):
    for byte in b"HTTP/1.1 200 OK\r\nX: " + b"x" * 1000:
        writer.write(bytes([byte]))
        await asyncio.sleep(0.05)


@pytest.mark.parametrize(("reply", "reads"), [(dripping, True), (hang, True), (hang, False)])
def test_one_deadline_covers_the_whole_attempt(attempt, reply, reads):
    row = attempt(reply, "x" * 8_000_000, reads=reads, timeout=0.4, max_payload_bytes=10**7)
    assert row.error.startswith("timeout")
    assert (row.status, row.response_status, row.response_body) == ("failed", None, None)


def test_an_answer_counts_even_if_the_request_was_not_read(attempt):
    row = attempt(answer(413), "x" * 8_000_000, reads=False, max_payload_bytes=10**7)
    assert row.response_status == 413


async def closing(request, writer):
    writer.close()


@pytest.mark.parametrize(
    ("reply", "kind"), [(b"not http\r\n\r\n", "protocol"), (closing, "connection")]
)
def test_no_answer_is_named_by_its_kind(attempt, reply, kind):
    assert attempt(reply).error.startswith(kind)


def test_a_closed_port_is_a_connection_error(live):
    hooks = live()
    hooks.create_webhook(f"http://127.0.0.1:{free_port()}/")
    assert hooks.send("a", 1)[0].error.startswith("connection: Connection refused")


def test_a_redirect_is_a_failure_and_is_not_followed(attempt, server):
    assert attempt(answer(302, b"", f"Location: {server.url}".encode())).status == "failed"
    assert server.connections == 0


def test_cookies_and_proxy_variables_are_ignored(live, serve, monkeypatch):
    server, proxy = serve(answer(200, b"", b"Set-Cookie: a=b")), serve()
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    hooks = live()
    hooks.create_webhook(server.url)
    hooks.send("a", 1), hooks.send("a", 2)
    assert ["cookie" in request.headers for request in server.requests] == [False, False]
    assert proxy.connections == 0


@pytest.fixture
def names(monkeypatch):
    """A resolver that knows only what the test puts here: a list of addresses, or an Event."""
    known = {}

    def getaddrinfo(host, port, *_):
        if isinstance(found := known.get(host.decode()), threading.Event):
            found.wait(30)
        if not isinstance(found, list):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found]

    monkeypatch.setattr("hookpost._http.resolver.socket.getaddrinfo", getaddrinfo)
    return known


@pytest.mark.parametrize("count", [1, 2])
def test_a_name_that_comes_to_resolve_to_loopback_is_blocked(dispatcher, server, names, count):
    hooks = dispatcher(allow_http=True)
    hooks.create_webhook(f"http://customer.test:{server.port}/")
    names["customer.test"] = ["127.0.0.1"] * count
    assert hooks.send("a", 1)[0].error.startswith("blocked")
    assert server.connections == 0


@pytest.mark.parametrize("options", [{"allow_networks": ()}, {"allow_http": False}])
def test_a_worker_applies_its_own_policy_to_stored_urls(live, storage, server, options):
    live(storage).create_webhook(server.url)
    assert live(storage, **options).send("a", 1)[0].error.startswith("blocked")
    assert server.connections == 0


def test_a_name_with_a_dead_and_a_live_address_is_delivered(live, server, names):
    with socket.socket() as dead:
        dead.bind(("127.0.0.2", server.port))
        names["customer.test"] = ["127.0.0.2", "127.0.0.1"]
        hooks = live()
        hooks.create_webhook(f"http://customer.test:{server.port}/")
        assert hooks.send("a", 1)[0].status == "success"


def test_a_failed_look_up_is_retried(live, names):
    hooks = live()
    hooks.create_webhook("http://unknown.test/")
    [row] = hooks.send("a", 1)
    assert row.error.startswith("dns")
    assert row.next_retry_at is not None


def test_look_ups_that_hang_time_out_and_hold_up_no_other(live, server, names):
    hooks, release = live(timeout=2), threading.Event()
    for n in range(60):
        names[f"slow{n}.test"] = release
        hooks.create_webhook(f"http://slow{n}.test/")
    names["quick.test"] = ["127.0.0.1"]
    hooks.create_webhook(f"http://quick.test:{server.port}/")
    rows = hooks.send("a", 1)
    release.set()
    assert sorted((row.error or "ok")[:7] for row in rows) == ["ok"] + ["timeout"] * 60
    until(lambda: all(thread.name != "hookpost-dns" for thread in threading.enumerate()))
