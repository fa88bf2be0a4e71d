"""Which servers are trusted, and what a handshake costs."""

import contextlib
import ssl
import time
from datetime import UTC, datetime

import pytest
import trustme

from hookpost import InvalidInputError
from tests.http.conftest import issued, send
from tests.support.server import answer

CLOSE = answer(200, b"", b"Connection: close")
VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


def test_an_unknown_authority_is_refused_until_ca_file_adds_it(live, serve_tls, ca_file):
    server = serve_tls()
    assert send(live(), server.url).error == (
        f"tls: the certificate of {server.url} is not from a trusted authority, "
        "or its chain is incomplete; ca_file can add an authority"
    )
    assert server.requests == []
    assert send(live(ca_file=ca_file), server.url).status == "success"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"name": "other.test"}, "is for another name"),
        ({"not_after": datetime(2020, 1, 1, tzinfo=UTC)}, "has expired"),
        ({"not_before": datetime(2999, 1, 1, tzinfo=UTC)}, "is not valid yet"),
    ],
)
def test_a_bad_certificate_is_named_in_plain_words(live, serve_tls, ca_file, options, words):
    server = serve_tls(**options)
    row = send(live(ca_file=ca_file), server.url)
    assert row.error == f"tls: the certificate of {server.url} {words}"


def test_https_to_a_plain_port_is_named_in_plain_words(live, serve):
    server = serve(greeting=answer(400))
    url = server.url.replace("http", "https")
    assert send(live(), url).error == f"tls: {url} does not speak TLS on that port"


def test_ca_file_adds_to_the_authorities_of_the_system(
    live, serve_tls, ca_file, tmp_path, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(ca_file))
    trustme.CA().cert_pem.write_to_path(other := tmp_path / "other.pem")
    assert send(live(ca_file=other), serve_tls().url).status == "success"


def test_certifi_serves_a_machine_with_no_authorities(live, serve_tls, ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/nowhere")
    monkeypatch.setenv("SSL_CERT_DIR", "/nowhere")
    monkeypatch.setattr("certifi.where", lambda: str(ca_file))
    assert send(live(), serve_tls().url).status == "success"
    monkeypatch.setattr("certifi.where", lambda: "/nowhere")
    assert send(live(), serve_tls().url).error.startswith("sender: the sender has no certificate")


def test_the_authorities_are_parsed_once(live, serve_tls, ca_file, monkeypatch, tmp_path):
    @contextlib.contextmanager
    def as_file(content):
        bundle.write_bytes(content)
        yield str(bundle)

    bundle = tmp_path / "bundle.pem"
    monkeypatch.setattr("hookpost._values.memory_file.holding", as_file)
    hooks = live(ca_file=ca_file)
    assert send(hooks, serve_tls().url).status == "success"
    bundle.unlink()
    assert send(hooks, serve_tls().url).status == "success"


def test_ca_file_may_be_as_windows_saves_it(live, serve_tls, ca_file):
    ca_file.write_bytes("\ufeff# Büro\n".encode() + ca_file.read_bytes().replace(b"\n", b"\r\n"))
    assert send(live(ca_file=str(ca_file)), serve_tls().url).status == "success"


@pytest.mark.parametrize(
    "content", [None, b"", b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"]
)
def test_a_bad_ca_file_is_refused_at_once(live, tmp_path, content):
    if content is not None:
        (tmp_path / "ca.pem").write_bytes(content)
    with pytest.raises(InvalidInputError, match=r"^ca_file "):
        live(ca_file=tmp_path / "ca.pem")


def test_one_host_never_uses_the_connection_of_another(live, serve_tls, ca_file):
    server, hooks = serve_tls(), live(ca_file=ca_file)
    assert send(hooks, server.url).status == "success"
    assert send(hooks, f"https://localhost:{server.port}").error.startswith("tls")


@pytest.mark.parametrize("version", VERSIONS)
def test_the_dispatchers_certificate_is_presented(live, serve_tls, ca_file, authority, version):
    server = serve_tls(clients=ssl.CERT_REQUIRED, version=version)
    assert send(live(ca_file=ca_file), server.url).status == "failed"
    send(live(ca_file=ca_file, client_cert=issued(authority)), server.url)
    assert [request.client for request in server.requests] == ["sender.test"]


@pytest.mark.parametrize("version", VERSIONS)
def test_sessions_are_resumed_at_many_hosts(live, serve_tls, ca_file, names, version):
    server = serve_tls(CLOSE, "*.customer.test", version=version)
    hooks = live(ca_file=ca_file)
    for n in range(60):
        names[f"{n}.customer.test"] = ["127.0.0.1"]
        hooks.create_webhook(f"https://{n}.customer.test:{server.port}")
    for _ in range(3):
        hooks.send("a", 1)
    assert [request.resumed for request in server.requests] == [False] * 60 + [True] * 120


def test_an_idle_connection_is_kept_for_longer_than_a_few_seconds(live, serve_tls, ca_file):
    server, hooks = serve_tls(), live(ca_file=ca_file)
    send(hooks, server.url)
    time.sleep(5.1)
    send(hooks, server.url)
    assert [request.connection for request in server.requests] == [1, 1]
