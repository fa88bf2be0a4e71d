import socket
import ssl

import pytest
import trustme

from hookpost import ClientCert


def send(hooks, url, **options):
    """One attempt at a new webhook, which has a tenant to itself."""
    tenant = len(list(hooks.webhooks()))
    hooks.create_webhook(url, tenant=tenant, **options)
    return finished(hooks, hooks.send("a", 1, tenant=tenant))[0]


def finished(hooks, rows):
    """On a busy machine, `send` may return just before an attempt that timed out is recorded."""
    if all(row.status != "pending" for row in rows):
        return rows
    hooks.drain()
    return [hooks.get_delivery(row.id) for row in rows]


def issued(authority, name="sender.test", **options):
    leaf = authority.issue_cert(name, **options)
    chain = b"".join(pem.bytes() for pem in leaf.cert_chain_pems)
    return ClientCert(chain, leaf.private_key_pem.bytes())


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def ca_file(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return tmp_path / "ca.pem"


@pytest.fixture
def serve_tls(serve, authority):
    def serve_tls(reply=None, name="127.0.0.1", clients=ssl.CERT_NONE, version=None, **options):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name, **options).configure_cert(context)
        authority.configure_trust(context)
        context.verify_mode = clients
        if version:
            context.maximum_version = version
        return serve(reply, tls=context)

    return serve_tls


@pytest.fixture
def closed_url():
    """The port stays bound, so that no other test's server can take it."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def names(monkeypatch):
    """A resolver that knows only what the test puts here: addresses, or a call for them."""
    known = {}

    def getaddrinfo(host, port, *_):
        if callable(found := known.get(host.decode())):
            found = found()
        if not isinstance(found, list):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found]

    monkeypatch.setattr("hookpost._http.resolver.socket.getaddrinfo", getaddrinfo)
    return known
