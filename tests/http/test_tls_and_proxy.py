import socket
import ssl

import pytest
import trustme

from hookpost.records import ClientCert
from tests.support.processes import free_port, listening, program, running, until


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def trusting(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


def issued(authority):
    leaf = authority.issue_cert("sender.test")
    return ClientCert(leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes())


@pytest.fixture
def serve_tls(serve, authority):
    def serve_tls(name="127.0.0.1", mutual=False):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(context)
        if mutual:
            authority.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        return serve(tls=context)

    return serve_tls


def send(hooks, url):
    hooks.create_webhook(url, events="a", tenant=url)
    return hooks.send("a", 1, tenant=url)[0]


def test_certificates_are_checked(live, serve_tls, trusting):
    server = serve_tls()
    assert send(live(), server.url).error.startswith("tls")
    assert send(live(ca_file=trusting), serve_tls("other.test").url).error.startswith("tls")
    assert server.requests == []
    assert send(live(ca_file=trusting), server.url).status == "success"


def test_one_host_never_uses_the_connection_of_another(live, serve_tls, trusting):
    server, hooks = serve_tls(), live(ca_file=trusting)
    assert send(hooks, server.url).status == "success"
    assert send(hooks, f"https://localhost:{server.port}").error.startswith("tls")


def test_a_client_certificate_is_presented(live, serve_tls, trusting, authority):
    server = serve_tls(mutual=True)
    assert send(live(ca_file=trusting), server.url).status == "failed"
    assert (
        send(live(ca_file=trusting, client_cert=issued(authority)), server.url).status == "success"
    )


@pytest.fixture
def proxy(tmp_path):
    port, settings, log = free_port(), tmp_path / "proxy.conf", tmp_path / "proxy.log"
    lines = f"Port {port}", "Listen 127.0.0.1", "BasicAuth user proxypassword", f'LogFile "{log}"'
    settings.write_text("\n".join(lines) + "\n")
    with running(program("tinyproxy"), "-d", "-c", settings):
        until(lambda: listening(port))
        yield f"http://user:proxypassword@127.0.0.1:{port}", log


def test_requests_go_through_the_proxy(live, server, serve_tls, trusting, authority, proxy):
    url, log = proxy
    hooks, secure = (
        live(proxy=url, ca_file=trusting, client_cert=issued(authority)),
        serve_tls(mutual=True),
    )
    for target in (server, secure):
        assert [send(hooks, f"{target.url}/{n}").status for n in range(3)] == ["success"] * 3
        assert "proxy-authorization" not in target.requests[-1].headers
    assert "tinyproxy" in server.requests[0].headers["via"]
    assert f"CONNECT 127.0.0.1:{secure.port}" in log.read_text()


def test_a_refusal_by_the_proxy_shows_no_password(live, serve_tls, proxy):
    row = send(live(proxy=proxy[0].replace("proxypassword", "wrongpassword")), serve_tls().url)
    assert row.error.startswith("sender: ")
    assert "wrongpassword" not in str(row.to_dict())


def test_a_refused_target_is_refused_behind_a_proxy(dispatcher, serve, monkeypatch):
    target, proxy = serve(), serve()
    found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", ("127.0.0.1", target.port))]
    monkeypatch.setattr("hookpost._http.resolver.socket.getaddrinfo", lambda *_: found)
    row = send(dispatcher(proxy=proxy.url), f"https://customer.test:{target.port}/")
    assert row.error.startswith("blocked")
    assert (proxy.connections, target.connections) == (0, 0)
