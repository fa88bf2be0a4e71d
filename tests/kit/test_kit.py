from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import pytest

from hookpost import InvalidInputError, OAuth2, VerificationError, receive
from hookpost.testing import FakeClock, signed_request
from tests.support.hooks import URL
from tests.support.processes import run_python


@pytest.fixture
def hooks(hookpost_dispatcher):
    hookpost_dispatcher.create_webhook(URL)
    return hookpost_dispatcher


def test_the_clock_starts_at_the_real_time_and_moves_only_when_told():
    before, clock, after = datetime.now(UTC), FakeClock(), datetime.now(UTC)
    assert before <= (start := clock()) <= after
    clock.advance(timedelta(hours=1))
    assert clock.advance(0.5) == clock() == start + timedelta(seconds=3600.5)
    with pytest.raises(InvalidInputError):
        clock.advance(-1)


def test_answers_are_scripted_and_the_last_one_stays(hooks, receiver):
    receiver.respond(500, httpx.ReadTimeout, ValueError("x"), httpx.Response(202, text="queued"))
    log = [hooks.send("a", n)[0] for n in range(5)]
    assert [row.response_status or row.error.split(":")[0] for row in log] == [
        *(500, "timeout", "sender", 202, 202)
    ]
    assert log[-1].response_body == "queued"
    for answers in ((), ("200",), (99,)):
        with pytest.raises(InvalidInputError):
            receiver.respond(*answers)


def test_a_failed_assertion_shows_what_came_instead(hooks, receiver):
    hooks.publish("order.paid", {"total": Decimal("1.10"), "gift": True})
    with pytest.raises(AssertionError, match="drain"):
        receiver.assert_received("order.paid")
    hooks.drain()
    assert receiver.assert_received("order.paid", {"gift": True, "total": Decimal("1.10")})
    for wrong in (("order.sent",), ("order.paid", {"total": "1.10", "gift": 1})):
        with pytest.raises(AssertionError, match=r'order\.paid \{"total": "1\.10", "gift": true'):
            receiver.assert_received(*wrong)


def test_an_assertion_passes_over_requests_that_hold_no_event(hookpost_dispatcher, receiver):
    login = OAuth2("https://example.com/token", "shop", "client-secret")
    hookpost_dispatcher.create_webhook(URL, auth=login)
    receiver.respond(httpx.Response(200, json={"access_token": "t"}), 200)
    hookpost_dispatcher.send("a", 1)
    receiver.requests.append(httpx.Request("POST", URL, json=["a"]))
    assert receiver.assert_received("a", 1).headers["Authorization"] == "Bearer t"
    with pytest.raises(AssertionError, match="grant_type=client_credentials"):
        receiver.assert_received("b")


def test_a_signed_request_is_what_a_receiver_expects():
    event = receive(*signed_request("a", [1], "secret", idempotency_key=7), "secret")
    assert (event.type, event.data, event.idempotency_key) == ("a", [1], "7")
    with pytest.raises(VerificationError, match="too_old"):
        receive(*signed_request("a", 1, "secret", timestamp=1), "secret")


def test_the_plugin_loads_nothing_until_it_is_used_and_the_kit_needs_no_pytest():
    plugin = "import sys, hookpost.testing.plugin; print({'httpx', 'sqlite3'} & set(sys.modules))"
    assert run_python(plugin) == "set()\n"
    kit = "import sys; from hookpost.testing import *; print('pytest' in sys.modules)"
    assert run_python(kit) == "False\n"
