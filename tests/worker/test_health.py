"""When hookpost itself is why work does not move, `stats()` says so and blames no receiver."""

import socket
import ssl

import pytest
import trustme
from cryptography.fernet import Fernet

from hookpost import RetryPolicy
from hookpost.formats import StandardFormat, TimestampedFormat
from tests.support.fakes import HOUR, Receivers, url
from tests.support.hooks import URL, sent
from tests.support.processes import run_python


def is_named(hooks, webhook):
    return any(str(webhook.id) in problem for problem in hooks.stats().problems)


def assert_blamed_on_the_sender(hooks, webhook):
    assert is_named(hooks, webhook), hooks.stats().problems
    assert hooks.get_webhook(webhook.id).consecutive_failures == 0
    for row in hooks.deliveries(webhook.id, status="failed"):
        assert row.error.startswith("sender")


class Fragile(TimestampedFormat):
    """Once a test names one of its methods in `broken`, that method raises."""

    name = "fragile"
    broken = ()

    def body(self, event):
        assert "body" not in self.broken
        return super().body(event)

    def headers(self, message):
        assert "headers" not in self.broken
        return super().headers(message)


def test_a_bug_on_the_way_to_the_receiver_is_the_senders(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(ZeroDivisionError, 200)
    [row] = hooks.send("a", 1)
    assert row.error.startswith("sender")
    assert_blamed_on_the_sender(hooks, webhook)
    clock.advance(HOUR)
    assert (hooks.drain(), hooks.stats().problems) == (1, ())


def test_a_dead_proxy_is_the_senders(live, server):
    # A socket that is bound and does not listen refuses connections, and keeps its port.
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        hooks = live(proxy=f"http://127.0.0.1:{dead.getsockname()[1]}")
        webhook, _ = hooks.create_webhook(server.url)
        [row] = hooks.send("a", 1)
    assert (row.error.partition(":")[0], "proxy" in row.error) == ("sender", True)
    assert_blamed_on_the_sender(hooks, webhook)


def test_a_machine_without_ca_files_is_the_senders(serve, tmp_path):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    code = """
        import os, sys, certifi
        os.environ["SSL_CERT_FILE"] = os.environ["SSL_CERT_DIR"] = sys.argv[2]
        certifi.where = certifi.core.where = lambda: sys.argv[2]
        from hookpost import Dispatcher, MemoryStorage
        from tests.support.hooks import LOOPBACK
        from tests.worker.test_health import assert_blamed_on_the_sender
        hooks = Dispatcher(MemoryStorage(), **LOOPBACK)
        webhook, _ = hooks.create_webhook(sys.argv[1])
        print(hooks.send("a", 1)[0].error)
        assert_blamed_on_the_sender(hooks, webhook)
    """
    assert run_python(code, serve(tls=context).url, tmp_path / "none").startswith("sender")


@pytest.mark.parametrize("method", ["body", "headers"])
def test_a_format_that_raises_is_named_with_its_webhook_and_loses_nothing(
    fake, clock, monkeypatch, method
):
    receivers = Receivers()
    hooks = fake(transport=receivers, formats={"fragile": Fragile()})
    webhook, _ = hooks.create_webhook(url("held"))
    other, _ = hooks.create_webhook(url("other"))
    hooks.publish("a", 1)
    hooks.update_webhook(webhook.id, format="fragile")
    monkeypatch.setattr(Fragile, "broken", {method})
    hooks.drain()
    assert (sent(receivers["held"]), sent(receivers["other"])) == ([], [1])
    assert_blamed_on_the_sender(hooks, webhook)
    assert not is_named(hooks, other)
    monkeypatch.undo()
    clock.advance(HOUR)
    hooks.drain()
    assert (sent(receivers["held"]), hooks.stats().problems) == ([1], ())


@pytest.mark.parametrize("lacks", ["key", "default format", "named format"])
def test_a_worker_that_lacks_something_names_the_webhook_that_waits(fake, receiver, clock, lacks):
    options, choice = {
        "key": ({"encryption_keys": Fernet.generate_key()}, {}),
        "default format": ({"format": StandardFormat()}, {}),
        "named format": ({"formats": {"new": StandardFormat()}}, {"format": "new"}),
    }[lacks]
    complete, lacking = fake(**options), fake()
    webhook, _ = complete.create_webhook(URL, **choice)
    complete.publish("a", 1)
    assert (lacking.drain(), receiver.requests) == (0, [])
    assert_blamed_on_the_sender(lacking, webhook)
    assert lacks.split()[-1] in " ".join(lacking.stats().problems)
    clock.advance(HOUR)
    assert (complete.drain(), sent(receiver)) == (1, [1])


def test_a_retry_policy_that_raises_is_named_and_loses_nothing(fake, receiver, clock):
    def wait(state):
        return 1 / (2 - state.attempt_number)

    hooks = fake(retry=RetryPolicy(wait=wait))
    hooks.create_webhook(URL)
    receiver.respond(500, 500, 200)
    hooks.send("a", 1)
    clock.advance(1)
    hooks.drain()
    assert "retry" in " ".join(hooks.stats().problems).lower()
    clock.advance(HOUR)
    hooks.drain()
    assert next(hooks.deliveries()).status == "success"


def test_a_receivers_own_failure_is_no_problem_of_the_senders(hooks, receiver):
    hooks.create_webhook(URL)
    receiver.respond(500, TimeoutError, 410)
    for n in range(3):
        assert hooks.send("a", n)[0].status == "failed"
        assert hooks.stats().problems == ()
