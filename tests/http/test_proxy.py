import asyncio
import contextlib
import socket
import ssl

import pytest

from tests.http.conftest import issued, send
from tests.support.processes import free_port, listening, program, running, until
from tests.support.server import answer, hang


@pytest.fixture(scope="module")
def tinyproxy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    port, settings, log = free_port(), folder / "proxy.conf", folder / "proxy.log"
    lines = f"Port {port}", "Listen 127.0.0.1", "BasicAuth user proxypassword", f'LogFile "{log}"'
    settings.write_text("\n".join(lines) + "\n")
    with running(program("tinyproxy"), "-d", "-c", settings):
        until(lambda: listening(port))
        yield f"http://user:proxypassword@127.0.0.1:{port}", log


def tunnel_to(server):
    """The reply of a proxy that leads every tunnel to this server."""

    async def copy(reader, writer):
        with contextlib.closing(writer):
            while data := await reader.read(65_536):
                writer.write(data)

    async def reply(request, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(b"HTTP/1.1 200 OK\r\nVia: tunnel\r\n\r\n")
        await asyncio.gather(copy(request.reader, far_writer), copy(far_reader, writer))

    return reply


def test_requests_go_through_the_proxy(
    live, server, serve_tls, ca_file, authority, tinyproxy, monkeypatch
):
    monkeypatch.setenv("no_proxy", "*")
    url, log = tinyproxy
    hooks = live(proxy=url, ca_file=ca_file, client_cert=issued(authority))
    secure = serve_tls(clients=ssl.CERT_REQUIRED)
    for target in (server, secure):
        assert [send(hooks, f"{target.url}/{n}").status for n in range(3)] == ["success"] * 3
        assert "proxy-authorization" not in target.requests[-1].headers
    assert "tinyproxy" in server.requests[0].headers["via"]
    assert f"CONNECT 127.0.0.1:{secure.port}" in log.read_text()
    assert secure.connections == 1


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_a_host_with_a_final_dot_works_through_a_tunnel(
    live, serve, serve_tls, ca_file, names, secure_proxy
):
    server = serve_tls(name="customer.test")
    proxy = (serve_tls if secure_proxy else serve)(tunnel_to(server))
    names["customer.test."] = ["127.0.0.1"]
    hooks = live(proxy=proxy.url.replace("://", "://u:p%40ss@"), ca_file=ca_file)
    row = send(hooks, f"https://customer.test.:{server.port}/", headers={"X-Key": "secret"})
    assert (row.status, row.response_headers) == ("success", {"content-length": "0"})
    assert proxy.requests[0].headers["proxy-authorization"] == "Basic dTpwQHNz"
    assert "x-key" not in proxy.requests[0].headers


def test_the_answer_of_the_proxy_is_never_taken_for_the_receivers(live, serve, serve_tls, ca_file):
    server = serve_tls(hang)
    hooks = live(proxy=serve(tunnel_to(server)).url, ca_file=ca_file, timeout=0.5)
    assert send(hooks, server.url).error.startswith("timeout")


def test_a_bad_certificate_behind_a_proxy_is_the_receivers_fault(live, serve_tls, tinyproxy):
    assert send(live(proxy=tinyproxy[0]), serve_tls().url).error.startswith("tls")


def test_a_receiver_that_the_proxy_cannot_reach_is_the_receivers_fault(live, serve, server):
    url = server.url.replace("http", "https")
    row = send(live(proxy=serve(answer(503, b"no route")).url), url)
    assert row.error == f"connection: the proxy answered 503 for {url}"


@pytest.mark.parametrize("secure_proxy", [False, True])
def test_a_receiver_that_keeps_the_proxy_waiting_is_the_receivers_fault(
    live, serve, serve_tls, ca_file, server, secure_proxy
):
    proxy, url = (serve_tls if secure_proxy else serve)(hang), server.url.replace("http", "https")
    row = send(live(proxy=proxy.url, ca_file=ca_file, timeout=2), url)
    assert row.error == f"timeout: {url} did not answer in time"


def test_a_407_from_inside_a_tunnel_is_the_receivers_answer(live, serve, serve_tls, ca_file):
    server = serve_tls(answer(407))
    hooks = live(proxy=serve(tunnel_to(server)).url, ca_file=ca_file)
    assert [send(hooks, server.url).response_status for _ in range(2)] == [407, 407]
    assert server.connections == 1


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_fails_is_the_senders_fault(
    live, serve, serve_tls, server, closed_url, scheme
):
    refusing = serve(answer(407, b"", b"Proxy-Authenticate: Basic")).url
    for proxy in (closed_url, serve_tls().url, refusing):
        hooks = live(proxy=proxy.replace("://", "://user:proxypassword@"))
        row = send(hooks, f"{scheme}://127.0.0.1:{server.port}")
        assert row.error.startswith("sender: the sender's proxy")
        assert "proxypassword" not in str(row.to_dict())


def test_a_proxy_that_never_connects_is_the_senders_fault(live, server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hooks = live(proxy=f"https://127.0.0.1:{silent.getsockname()[1]}", timeout=0.3)
        assert send(hooks, server.url).error.startswith("sender: the sender's proxy")


def test_a_wrong_password_for_a_real_proxy_is_the_senders_fault(live, serve_tls, tinyproxy):
    hooks = live(proxy=tinyproxy[0].replace("proxypassword", "wrong"))
    assert send(hooks, serve_tls().url).error.startswith("sender: the sender's proxy refused")


def test_a_refused_target_is_refused_behind_a_proxy(dispatcher, serve, names):
    target, proxy = serve(), serve()
    names["customer.test"] = ["127.0.0.2", "127.0.0.1"]
    hooks = dispatcher(proxy=proxy.url, allow_networks="127.0.0.2")
    assert send(hooks, f"https://customer.test:{target.port}/").error.startswith("blocked")
    assert (proxy.connections, target.connections) == (0, 0)
