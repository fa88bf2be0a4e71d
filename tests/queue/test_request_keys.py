"""A call that is repeated with its `request_key` acts once, and gives the same answer."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from hookpost import ConflictError, InvalidInputError, NewEvent, verify
from tests.support.fakes import DAY, HOUR
from tests.support.hooks import URL, open_storage
from tests.support.processes import python


@pytest.fixture
def calls(hooks, clock):
    """Each call that takes a key. It gives the part of its answer that must stay the same."""
    webhook, _ = hooks.create_webhook(URL)
    [row], began = hooks.send("a", 0), clock()
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish_many(NewEvent("a", n) for n in range(3))
    hooks.update_webhook(webhook.id, state="active")
    return {
        "create": lambda key: hooks.create_webhook(URL, request_key=key),
        "rotate": lambda key: hooks.rotate_secret(webhook.id, request_key=key),
        "replay": lambda key: hooks.replay(row.id, request_key=key).id,
        "ping": lambda key: hooks.ping(webhook.id, request_key=key).id,
        "recover": lambda key: hooks.recover(webhook.id, since=began, request_key=key),
    }


def everything(hooks):
    return [*hooks.webhooks(), *hooks.events(), *hooks.deliveries(), hooks.stats().backlog]


@pytest.mark.parametrize("name", ["create", "rotate", "replay", "ping", "recover"])
def test_repeats_within_a_day_act_once_even_if_they_race(hooks, calls, clock, name):
    call = calls[name]
    with ThreadPoolExecutor(6) as pool:
        first, *others = pool.map(call, ["k"] * 6)
    assert others == [first] * 5
    assert hooks.drain() == {"replay": 1, "ping": 1, "recover": 3}.get(name, 0)
    clock.advance(DAY - HOUR)
    before = everything(hooks)
    assert (call("k"), everything(hooks)) == (first, before)
    assert call("another") != first
    clock.advance(2 * HOUR)
    assert call("k") != first


def test_a_repeated_rotation_keeps_the_earlier_secrets_grace(hooks, receiver, clock):
    webhook, old = hooks.create_webhook(URL)
    [new] = {hooks.rotate_secret(webhook.id, grace=HOUR, request_key="k") for _ in range(2)}
    hooks.send("a", 1)
    [request] = receiver.requests
    for secret in (old, new):
        verify(request.content, request.headers["Hookpost-Signature"], secret, now=clock())


def test_one_tenants_key_tells_nothing_of_anothers(hooks):
    (one, its_secret), (other, secret) = (
        hooks.for_customer(tenant).create_webhook(URL, request_key="k") for tenant in "ab"
    )
    assert (one.tenant, other.tenant, its_secret == secret) == ("a", "b", False)


def test_a_customer_who_guesses_the_hosts_key_learns_neither_secret_nor_metadata(hooks):
    _, secret = hooks.create_webhook(URL, tenant="a", metadata={"m": 1}, request_key="k")
    try:
        webhook, given = hooks.for_customer("a").create_webhook(URL, request_key="k")
    except ConflictError:
        return
    assert (webhook.metadata, given == secret) == ({}, False)


def test_one_key_for_two_webhooks_never_skips_the_second_silently(hooks):
    first, second = (hooks.create_webhook(URL)[0].id for _ in range(2))
    hooks.ping(first, request_key="k")
    try:
        assert hooks.ping(second, request_key="k").webhook_id == second
    except ConflictError as error:
        assert "request_key" in str(error)


def test_a_call_that_was_refused_uses_up_no_key(hooks):
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    with pytest.raises(ConflictError):
        hooks.ping(webhook.id, request_key="k")
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.ping(webhook.id, request_key="k").status == "pending"


def test_a_repeat_at_the_cap_still_gets_its_answer(hooks):
    customer = hooks.for_customer("acme", max_webhooks=1)
    first = customer.create_webhook(URL, request_key="k")
    assert customer.create_webhook(URL, request_key="k") == first


@pytest.mark.parametrize("key", ["x" * 10_000, "a\0", ["k"]])
def test_a_bad_key_is_refused(dispatcher, key):
    with pytest.raises(InvalidInputError, match="request_key"):
        dispatcher().create_webhook(URL, request_key=key)


def test_processes_that_race_on_a_key_get_one_answer(dispatcher, database):
    code = """
        import sys
        from hookpost import Dispatcher
        from tests.support.hooks import URL, open_storage
        hooks = Dispatcher(open_storage(sys.argv[1]))
        print(flush=True); input()
        for key in "abcdefghij":
            webhook, secret = hooks.create_webhook(URL, request_key=key)
            print(webhook.id, secret, hooks.ping(webhook.id, request_key=key).id)
    """
    with ExitStack() as stack:
        racers = [stack.enter_context(python(code, database, stdin=-1)) for _ in range(3)]
        assert [racer.stdout.readline() for racer in racers] == ["\n"] * 3
        for racer in racers:
            print(file=racer.stdin, flush=True)
        [printed] = {racer.stdout.read() for racer in racers}
    assert (
        len(printed.splitlines()) == len(list(dispatcher(open_storage(database)).webhooks())) == 10
    )
