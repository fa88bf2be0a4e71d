"""Whose fault a failure is, and that every request gets one reply whatever happens."""

import asyncio
import contextlib
import errno
import socket
import ssl
import threading
from queue import SimpleQueue

import httpx
import pytest

from hookpost._http.endpoint import Endpoint
from hookpost._http.exchange import Exchange
from hookpost._http.messages import LOST, Request
from hookpost._http.options import HttpOptions
from hookpost._http.request_loop import RequestLoop
from hookpost._webhooks.addresses import AddressPolicy
from hookpost._webhooks.credentials import Credentials
from tests.support.processes import run_python, until
from tests.support.server import answer, hang


class Loop:
    """A request loop whose replies can be awaited one by one."""

    def __init__(self, allow_http=True, networks="127.0.0.0/8", transport=None, timeout=15):
        options = HttpOptions.of(
            addresses=AddressPolicy(allow_http, networks),
            timeout=timeout,
            concurrency=10,
            max_body_bytes=1000,
            max_header_bytes=1000,
            transport=transport,
            ca_file=None,
            client_cert=None,
            proxy=None,
        )
        self.replies = SimpleQueue()
        self.inner = RequestLoop(options, lambda batch: list(map(self.replies.put, batch)))

    def send(self, url, id="1", headers=None):
        credentials = Credentials("secret", {}, None, url=url)
        endpoint = Endpoint.of("webhook", credentials, frozenset(), secret_path=True)
        self.inner.send([Request(id, endpoint, {"Content-Length": "2", **(headers or {})}, b"{}")])

    def reply_to(self, url, **options):
        self.send(url, **options)
        return self.replies.get(timeout=10)[1]


@pytest.fixture
def loop():
    made = []
    yield lambda **options: made.append(Loop(**options)) or made[-1]
    for one in made:
        one.inner.close()
        assert one.replies.empty()


def caused_by(cause):
    error = httpx.ConnectError("secret-text")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (httpx.ReadTimeout("secret-text"), "timeout"),
        (httpx.RemoteProtocolError("secret-text"), "protocol"),
        (ConnectionResetError(errno.ECONNRESET, "secret-text"), "connection"),
        (caused_by(socket.gaierror()), "dns"),
        (caused_by(ssl.SSLError("secret-text")), "tls"),
        (caused_by(OSError(errno.EMFILE, "secret-text")), "sender"),
        (httpx.ProxyError("secret-text"), "sender"),
        (KeyError("secret-text"), "sender"),
        (SystemExit("secret-text"), "sender"),
        (asyncio.CancelledError(), "sender"),
    ],
    ids=repr,
)
def test_what_a_transport_raises_is_laid_at_the_right_door(loop, error, kind):
    def handler(request):
        raise error

    reply = loop(transport=httpx.MockTransport(handler)).reply_to("https://example.com/")
    assert (reply.error.partition(":")[0], reply.sender_fault) == (kind, kind == "sender")
    assert "secret-text" not in reply.error


def test_the_transport_of_httpx_itself_plugs_in(loop, serve):
    server = serve(answer(429, b"later", b"Retry-After: 7"))
    reply = loop(transport=httpx.AsyncHTTPTransport()).reply_to(server.url)
    assert (reply.status, reply.body, reply.retry_after) == (429, "later", "7")


def test_a_transport_that_ignores_its_cancellation_still_meets_the_deadline(loop):
    async def handler(request):
        with contextlib.suppress(asyncio.CancelledError):
            await hang()
        await hang()

    reply = loop(transport=httpx.MockTransport(handler), timeout=0.2).reply_to("https://a.example")
    assert reply.error.startswith("timeout")


@pytest.mark.parametrize("options", [{"allow_http": False}, {"networks": ()}])
def test_a_stored_url_that_this_worker_refuses_is_its_own_fault(loop, server, options):
    reply = loop(**options).reply_to(server.url)
    assert (reply.error[:8], reply.sender_fault, server.connections) == ("blocked:", True, 0)


def test_a_name_at_a_refused_address_is_the_receivers_fault(loop, server, names):
    names["customer.test"] = ["127.0.0.1"]
    reply = loop(networks=()).reply_to(f"http://customer.test:{server.port}")
    assert (reply.error[:8], reply.sender_fault) == ("blocked:", False)


@pytest.mark.parametrize("value", ["a\r\nB: c", "a\n", "a\rb", "a\0b"])
def test_a_signed_header_cannot_break_out_of_its_line(loop, server, value):
    assert loop().reply_to(server.url, headers={"A": value}).sender_fault
    assert server.requests == []


def test_a_bug_is_the_senders_fault_and_the_loop_goes_on(loop, server, monkeypatch):
    one = loop()
    with monkeypatch.context() as patch:
        patch.setattr("hookpost._http.capture.body", None)
        reply = one.reply_to(server.url)
    assert (reply.error, reply.sender_fault) == (
        "sender: the sender met an unexpected TypeError",
        True,
    )
    assert one.reply_to(server.url).status == 200


def test_running_out_of_threads_is_the_senders_fault(loop, names, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    one = loop()
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert one.reply_to("http://customer.test/").sender_fault


@pytest.mark.parametrize("spare", [0, 1])
def test_running_out_of_descriptors_is_the_senders_fault(server, spare):
    code = """
        import contextlib, os, resource, sys
        from tests.http.test_request_loop import Loop
        loop, taken = Loop(), []
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        with contextlib.suppress(OSError):
            while True:
                taken.append(os.dup(1))
        for _ in range(int(sys.argv[2])):
            os.close(taken.pop())
        print(loop.reply_to(sys.argv[1]).error)
        os.closerange(taken[0], taken[-1])
        print(loop.reply_to(sys.argv[1]).status)
    """
    assert run_python(code, server.url, spare).splitlines() == [
        "sender: the sender could not open a connection: Too many open files",
        "200",
    ]


def test_a_secret_path_is_redacted_from_the_answer(loop, serve):
    body = b"Cannot POST /services/T0/0123456789abcdef; bad key fedcba/9876543210"
    url = serve(answer(404, body)).url + "/services/T0/0123456789abcdef?key=fedcba%2F9876543210"
    assert loop().reply_to(url).body == "Cannot POST [REDACTED]; bad key [REDACTED]"


@pytest.mark.parametrize("transport", [lambda: None, httpx.AsyncHTTPTransport])
def test_abandoning_loses_only_the_requests_with_no_status(loop, serve, transport, monkeypatch):
    async def stalled(request, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\npart")
        await hang()

    def receive(exchange, chunk):
        chunks.append(chunk)
        return True

    chunks = []
    monkeypatch.setattr(Exchange, "receive", receive)
    one, silent, slow = loop(transport=transport()), serve(hang), serve(stalled)
    one.send(silent.url, "silent")
    one.send(slow.url, "slow")
    until(lambda: silent.requests and chunks)
    one.inner.abandon()
    replies = dict(one.replies.get(timeout=10) for _ in range(2))
    assert replies["silent"] is LOST
    assert (replies["slow"].status, replies["slow"].body_cut) == (200, 1)
    assert one.reply_to(serve().url).status == 200


def test_a_request_that_comes_after_the_end_is_lost(loop, server):
    one = loop()
    one.inner.close()
    assert one.reply_to(server.url) is LOST
