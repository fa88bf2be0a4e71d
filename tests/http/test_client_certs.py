"""A client certificate for each webhook."""

import ssl
import textwrap

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from hookpost import ClientCert, InvalidInputError, OAuth2
from tests.http.conftest import issued, send
from tests.support.hooks import URL
from tests.support.server import answer

CLOSE = answer(200, b"", b"Connection: close")


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
@pytest.mark.parametrize("reply", [answer(), CLOSE], ids=["kept", "resumed"])
@pytest.mark.parametrize("default", [None, "default.test"])
def test_a_certificate_reaches_only_its_own_webhooks_requests(
    live, serve_tls, ca_file, authority, version, reply, default
):
    server = serve_tls(reply, clients=ssl.CERT_OPTIONAL, version=version)
    hooks = live(ca_file=ca_file, client_cert=default and issued(authority, default))
    same = issued(authority, "a.test")
    certs = {"a": same, "none": None, "b": issued(authority, "b.test"), "also-a": same}
    for name, cert in certs.items():
        hooks.create_webhook(f"{server.url}/{name}", tenant=name, client_cert=cert)
    for name in [*certs] * 2:
        hooks.send("a", 1, tenant=name)
    requests = server.requests
    assert [request.client for request in requests] == ["a.test", default, "b.test", "a.test"] * 2
    if reply is CLOSE:
        assert not any(request.resumed for request in requests[:4])
    else:
        assert [request.connection for request in requests] == [1, 2, 3, 4] * 2


@pytest.mark.parametrize(("url", "kept"), [(f"{URL}/2", True), ("https://other.example/", False)])
def test_a_login_and_a_certificate_stay_with_their_origin(dispatcher, authority, url, kept):
    hooks, auth = dispatcher(), OAuth2("https://example.com/token", "id", "secret")
    webhook, _ = hooks.create_webhook(URL, auth=auth, client_cert=issued(authority))
    moved = hooks.update_webhook(webhook.id, url=url)
    assert (moved.auth is not None, moved.has_client_cert) == (kept, kept)


@pytest.mark.parametrize("reply", [answer(), CLOSE], ids=["kept", "resumed"])
def test_a_change_of_certificate_holds_from_the_next_attempt(
    live, serve_tls, ca_file, authority, reply
):
    server, hooks = serve_tls(reply, clients=ssl.CERT_OPTIONAL), live(ca_file=ca_file)
    webhook, _ = hooks.create_webhook(server.url)
    for name in ("old.test", "new.test", None):
        hooks.update_webhook(webhook.id, client_cert=name and issued(authority, name))
        hooks.send("a", 1)
    assert [request.client for request in server.requests] == ["old.test", "new.test", None]


def test_a_receiver_that_demands_a_certificate_gets_the_whole_chain(
    live, serve_tls, ca_file, authority
):
    server, hooks = serve_tls(clients=ssl.CERT_REQUIRED), live(ca_file=ca_file)
    for cert in (None, issued(trustme.CA())):
        assert send(hooks, server.url, client_cert=cert).status == "failed"
    chained = issued(authority.create_child_ca())
    assert send(hooks, server.url, client_cert=chained).status == "success"


def test_the_token_endpoint_is_offered_the_certificate_too(live, serve_tls, ca_file, authority):
    server = serve_tls(answer(200, b'{"access_token": "t"}'), clients=ssl.CERT_REQUIRED)
    auth = OAuth2(f"{server.url}/token", "id", "secret")
    send(live(ca_file=ca_file), server.url, auth=auth, client_cert=issued(authority))
    assert [request.client for request in server.requests] == ["sender.test"] * 2


@pytest.mark.parametrize(
    "pasted",
    [
        lambda pem: "\ufeff" + pem.replace("\n", "\r\n"),
        lambda pem: textwrap.indent(pem, "    "),
        lambda pem: pem.replace("\n", " "),
        lambda pem: pem.replace("\n", "\\n"),
        lambda pem: f"Bag Attributes\n  friendlyName: Büro\n{pem}",
    ],
)
def test_pem_as_people_paste_it_works(live, serve_tls, ca_file, authority, pasted):
    server, pair = serve_tls(clients=ssl.CERT_REQUIRED), issued(authority)
    both = pasted((pair.key + pair.cert).decode())
    row = send(live(ca_file=ca_file), server.url, client_cert=ClientCert(both, both))
    assert row.status == "success"


def test_a_bad_pair_is_refused_with_its_cause(dispatcher, authority):
    good, hooks = issued(authority), dispatcher()
    key = serialization.load_pem_private_key(good.key, None)
    formats = serialization.PrivateFormat.PKCS8, serialization.PrivateFormat.TraditionalOpenSSL
    passphrase = serialization.BestAvailableEncryption(b"passphrase")
    encrypted = [key.private_bytes(serialization.Encoding.PEM, one, passphrase) for one in formats]
    for value, cause in [
        ((good.cert, good.key), "must be a ClientCert"),
        (ClientCert(good.cert, None), "PEM text or bytes"),
        (ClientCert("client.pem", "client.key"), "no certificate"),
        (ClientCert(good.key, good.cert), "no certificate"),
        (ClientCert(good.cert, ""), "one private key"),
        (ClientCert(good.cert, issued(authority).key), "does not belong"),
        (ClientCert(good.cert, issued(authority, key_type=trustme.KeyType.RSA).key), "not belong"),
        *((ClientCert(good.cert, one), "encrypted") for one in encrypted),
        (ClientCert(good.cert[:100] + good.cert[200:], good.key), "damaged"),
        (ClientCert(good.cert, good.key[:50] + b"\xff\0" + good.key[52:]), "damaged"),
        (ClientCert(good.cert + authority.cert_pem.bytes()[:-40], good.key), "damaged"),
        (ClientCert(good.cert + authority.cert_pem.bytes()[40:], good.key), "damaged"),
        (ClientCert(good.cert, good.key[:-40]), "damaged"),
        (ClientCert(good.cert, good.key.replace(b"\n-----END", b"\0\xe9\n-----END")), "damaged"),
        (ClientCert(good.cert * 200, good.key), "over the limit"),
    ]:
        with pytest.raises(InvalidInputError, match=f"^client_cert .*{cause}"):
            hooks.create_webhook(URL, client_cert=value)
        with pytest.raises(InvalidInputError, match=f"^client_cert .*{cause}"):
            dispatcher(client_cert=value)
    assert list(hooks.webhooks()) == []
