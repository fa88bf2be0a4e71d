"""Names, their look-ups, and the check on each address."""

import socket
import threading
import time

import pytest

from hookpost import InvalidInputError
from tests.http.conftest import finished, send
from tests.support.processes import until
from tests.support.server import answer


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
        names[f"slow{n}.test"] = lambda: release.wait(30)
        hooks.create_webhook(f"http://slow{n}.test/")
    names["quick.test"] = ["127.0.0.1"]
    hooks.create_webhook(f"http://quick.test:{server.port}/")
    rows = finished(hooks, hooks.send("a", 1))
    release.set()
    assert sorted((row.error or "ok")[:7] for row in rows) == ["ok"] + ["timeout"] * 60
    until(lambda: all(thread.name != "hookpost-dns" for thread in threading.enumerate()))


def test_a_name_that_libcurl_knows_by_itself_is_checked_too(live, server):
    hooks = live(allow_networks="::1")
    assert send(hooks, f"http://localhost:{server.port}/").status == "failed"
    assert server.connections == 0


def test_a_name_is_looked_up_only_when_a_connection_needs_it(live, serve, names, monkeypatch):
    monkeypatch.setattr("hookpost._http.curl_handle.ADDRESS_SECONDS", 1)
    server, hooks = serve(), live()
    names["customer.test"] = ["127.0.0.1"]
    hooks.create_webhook(f"http://customer.test:{server.port}/")
    assert hooks.send("a", 1)[0].status == "success"
    names.clear()
    time.sleep(1.1)
    server.reply = answer(200, b"", b"Connection: close")
    assert hooks.send("a", 2)[0].status == "success"
    assert hooks.send("a", 3)[0].error.startswith("dns")
    names["customer.test"] = ["127.0.0.1"]
    assert [hooks.send("a", n)[0].status for n in range(2)] == ["success"] * 2
    names.clear()
    time.sleep(1.1)
    assert hooks.send("a", 4)[0].error.startswith("dns")


@pytest.mark.parametrize(
    ("typed", "host"),
    [
        ("xn--ls8h.example", "xn--ls8h.example"),
        ("💩.example", "xn--ls8h.example"),
        ("Straße.example", "xn--strae-oqa.example"),
        ("my_bücher.example", "xn--my_bcher-95a.example"),
        ("ü\u3002example", "xn--tda.example"),
        ("r3---sn.example", "r3---sn.example"),
        ("-edge-.example.", "-edge-.example."),
    ],
)
def test_a_host_that_browsers_take_is_reached(live, server, names, typed, host):
    names[host] = ["127.0.0.1"]
    assert send(live(), f"http://u:p@{typed}:{server.port}/in").status == "success"
    assert server.requests[0].headers["host"] == f"{host}:{server.port}"


def test_such_a_host_works_with_a_custom_transport(dispatcher, receiver):
    assert send(dispatcher(transport=receiver), "https://xn--ls8h.example/in").status == "success"


@pytest.mark.parametrize(
    "url",
    [
        "https://good.example\\@other.example/",
        "https://good.example\\.other.example/",
        "https:\\\\good.example/",
        "https://good.example\uff0f.other.example/",
        "https://good.example\uff20other.example/",
        "https://\uff11\uff12\uff17.0.0.1/",
    ],
)
def test_a_url_that_a_browser_reads_otherwise_is_refused(dispatcher, url):
    with pytest.raises(InvalidInputError, match=r"^url "):
        dispatcher().create_webhook(url)
