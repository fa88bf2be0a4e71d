"""Real sockets, and receivers that misbehave."""

import asyncio
import contextlib
import gzip
import itertools
import os
import socket
import struct
import threading
import time

import pytest

from hookpost import receive
from tests.http.conftest import finished, send
from tests.support.processes import run_python
from tests.support.server import answer, hang


@pytest.fixture
def attempt(live, serve):
    def attempt(reply, data=1, *, reads=True, **options):
        hooks = live(**options)
        hooks.create_webhook(serve(reply, reads=reads).url + "/secret-path?token=1")
        [row] = finished(hooks, hooks.send("a", data))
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
        (answer(200, b"ok", b"Content-Length: 2"), 200),
        (b"HTTP/1.0 200\nServer: bare line feeds\nContent-Length: 0\n\n", 200),
        (answer(200, b"", b"X-Folded: a", b" b", b"X-Space : c"), 200),
        (answer(200, b"", *(b"X-%d: a" % n for n in range(500))), 200),
        (answer(200, b"", b"X-Long: " + b"x" * 70_000), 200),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: b\r\n\r\n", 200),
        (answer(200, b"0\r\n\r\n", b"Transfer-Encoding: chunked"), 200),
        (answer(401, b"", b"WWW-Authenticate: Negotiate", b"WWW-Authenticate: Basic"), 401),
        (answer(407), 407),
        (answer(417), 417),
        (answer(200, b"not gzip", b"Content-Encoding: gzip"), 200),
        (answer(200, b"a", b"Content-Type: text/plain; charset=rot13"), 200),
        (answer(302, b"", b"Location: http://[bad"), 302),
        (answer(200, b"ok") + b"\nmore than was announced", 200),
        (b"HTTP/1.1 204 None\r\n\r\nbody", 204),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnot a chunk\r\n", 200),
    ],
    ids=itertools.count(),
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
        writer.write(answer(200))
        written.set()

    hooks, written = live(), threading.Event()
    hooks.create_webhook(serve(twice).url)
    hooks.send("a", 201)
    assert written.wait(30)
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
    row = attempt(reply, timeout=2 if reply is stalled else 15)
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
    assert 400 <= row.duration_ms < 2000
    assert (row.status, row.response_status, row.response_body) == ("failed", None, None)


def test_the_deadline_does_not_start_again_with_each_step(live, serve, names):
    async def slow(request, writer):
        await asyncio.sleep(0.9)
        return answer()

    names["customer.test"] = lambda: time.sleep(0.9) or ["127.0.0.1"]
    row = send(live(timeout=1), f"http://customer.test:{serve(slow).port}")
    assert row.error.startswith("timeout")


@pytest.mark.parametrize("status", [200, 413])
def test_an_answer_counts_even_if_the_request_was_not_read(attempt, status):
    row = attempt(answer(status), "x" * 8_000_000, reads=False, timeout=2, max_payload_bytes=10**7)
    assert row.response_status == status


async def closing(request, writer):
    writer.close()


async def aborting(request, writer):
    writer.transport.abort()


async def resetting(request, writer):
    linger = struct.pack("ii", 1, 0)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    writer.transport.abort()


async def half_a_head(request, writer):
    writer.write(b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nServer: x\r\n")
    writer.close()


@pytest.mark.parametrize("die", [closing, aborting, resetting])
@pytest.mark.parametrize("size", [1, 900_000])
@pytest.mark.parametrize("secure", [False, True])
def test_a_reused_connection_that_dies_unanswered_is_tried_again_at_once(
    live, serve, serve_tls, ca_file, die, size, secure
):
    async def reply(request, writer):
        return await die(request, writer) if len(server.requests) == 2 else answer()

    server, hooks = (serve_tls if secure else serve)(reply), live(ca_file=ca_file)
    hooks.create_webhook(server.url)
    hooks.send("a", 1)
    [row] = hooks.send("a", "x" * size)
    assert (row.attempt, row.status) == (1, "success")
    assert [request.connection for request in server.requests] == [1, 1, 2]
    assert server.requests[2].body == server.requests[1].body


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (b"not http\r\n\r\n", "protocol"),
        (answer(200, b"ok", b"Content-Length: 3"), "protocol"),
        (answer(200, b"", b"X: " + b"x" * 400_000), "protocol"),
        (answer(200, b"", *[b"X: " + b"x" * 1000] * 400), "protocol"),
        (closing, "connection"),
        (resetting, "connection"),
        (half_a_head, "protocol"),
    ],
    ids=itertools.count(),
)
def test_no_answer_is_named_by_its_kind(attempt, reply, kind):
    assert attempt(reply).error.startswith(kind)


def test_a_whole_pool_of_dead_connections_fails_no_attempt(live, serve):
    async def reply(request, writer):
        if request.data == "late" and request.connection <= 20:
            return await resetting(request, writer)
        while len(server.requests) < 20:
            await asyncio.sleep(0.01)
        return answer()

    server, hooks = serve(reply), live()
    for tenant in ["many"] * 20 + ["one"]:
        hooks.create_webhook(server.url, tenant=tenant)
    hooks.send("a", "early", tenant="many")
    assert server.connections == 20
    assert hooks.send("a", "late", tenant="one")[0].status == "success"
    assert len(server.requests) <= 20 + 7


def test_a_closed_port_is_a_connection_error(live, closed_url):
    assert send(live(), closed_url).error.startswith("connection: Connection refused")


def test_a_redirect_is_a_failure_and_is_not_followed(attempt, server):
    assert attempt(answer(302, b"", f"Location: {server.url}".encode())).status == "failed"
    assert server.connections == 0


@pytest.mark.parametrize("line", [b"Set-Cookie: a=b", b"SET-COOKIE : a=b"])
def test_a_cookie_is_not_logged(live, serve, line):
    hooks = live()
    hooks.create_webhook(serve(answer(200, b"", line)).url)
    [row] = hooks.send("a", 1)
    assert row.response_headers["set-cookie"] == "[REDACTED]"


def test_cookies_and_proxy_variables_are_ignored(live, serve, monkeypatch):
    server, proxy = serve(answer(200, b"", b"Set-Cookie: a=b")), serve()
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    hooks = live()
    hooks.create_webhook(server.url)
    hooks.send("a", 1), hooks.send("a", 2)
    assert ["cookie" in request.headers for request in server.requests] == [False, False]
    assert proxy.connections == 0


def test_custom_headers_and_the_path_go_as_they_were_given(live, server):
    headers = {"user-agent": "Shop/1", "Accept": "text/plain", "X-Empty": "", "Cookie": "a=b"}
    row = send(live(), f"{server.url}/a/%2e%2e//b?c=[1]", headers=headers)
    [request] = server.requests
    assert request.path == "/a/%2e%2e//b?c=[1]"
    assert {name: request.headers[name.lower()] for name in headers} == headers
    assert sorted(map(str.lower, row.request_headers)) == sorted(request.headers)


def test_a_large_body_is_sent_without_asking_first(live, server):
    hooks = live(max_payload_bytes=10**7)
    hooks.create_webhook(server.url)
    hooks.send("a", "x" * 2_000_000)
    assert "expect" not in server.requests[0].headers


def test_a_program_that_the_host_starts_inherits_no_connection(live, server):
    def inheritable():
        found = set()
        for descriptor in range(4096):
            with contextlib.suppress(OSError):
                found |= {descriptor} if os.get_inheritable(descriptor) else set()
        return found

    hooks, before = live(), inheritable()
    assert send(hooks, server.url).status == "success"
    assert inheritable() <= before


def test_a_forked_child_leaves_the_connections_of_its_parent_alone(serve_tls, ca_file, tmp_path):
    code = """
        import gc, os, sys
        from hookpost import Dispatcher, SQLiteStorage
        from tests.support.hooks import LOOPBACK
        hooks = Dispatcher(SQLiteStorage(sys.argv[1]), ca_file=sys.argv[2], **LOOPBACK)
        hooks.create_webhook(sys.argv[3])
        hooks.send("a", "parent")
        if (pid := os.fork()) == 0:
            hooks.send("a", "child")
            hooks.close()
            del hooks
            gc.collect()
            sys.exit()
        assert os.waitpid(pid, 0)[1] == 0
        hooks.send("a", "parent")
    """
    server = serve_tls()
    run_python(code, tmp_path / "hooks.db", ca_file, server.url)
    assert [request.connection for request in server.requests] == [1, 2, 1]
