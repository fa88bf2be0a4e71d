import asyncio
import threading

import pytest

from hookpost import NewEvent
from tests.support.hooks import URL, rows, sent
from tests.support.processes import until


def test_on_delivery_gets_each_finished_row(fake, receiver):
    hooks = fake(on_delivery=(told := []).append)
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(200, 500)
    hooks.send("a", 1)
    hooks.send("a", 2)
    assert told == rows(hooks)
    hooks.publish("a", 3)
    hooks.delete_webhook(webhook.id)
    assert until(lambda: told[2:])[0].error.startswith("cancelled")


def test_a_slow_callback_holds_up_no_delivery_and_misses_none(fake, receiver, clock):
    release, told = threading.Event(), []
    hooks = fake(on_delivery=lambda row: release.wait(30) and told.append(row))
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(120))
    assert (hooks.drain(), told) == (120, [])
    assert hooks.prune(before=clock.advance(1)) == 120
    release.set()
    until(lambda: len(told) == 120)


def test_a_callback_that_raises_shows_ill_health_while_it_lasts(fake, caplog):
    hooks = fake(on_delivery=lambda row: 1 / row.request_body["data"])
    hooks.create_webhook(URL)
    assert hooks.send("a", 0)[0].status == "success"
    assert hooks.stats().problems == ("on_delivery raised ZeroDivisionError",)
    assert "ZeroDivisionError" in caplog.text
    hooks.send("a", 1)
    assert hooks.stats().healthy


def test_a_callback_may_call_the_dispatcher(fake, receiver):
    hooks = fake(on_delivery=lambda row: row.request_body["data"] or hooks.send("a", 1))
    hooks.create_webhook(URL)
    hooks.send("a", 0)
    until(lambda: sent(receiver) == [0, 1])


@pytest.fixture
def loops():
    return []


@pytest.fixture
def with_async_callback(fake, loops):
    async def on_delivery(row):
        await asyncio.sleep(0)
        loops.append(asyncio.get_running_loop())

    hooks = fake(on_delivery=on_delivery)
    hooks.create_webhook(URL)
    return hooks


def test_an_async_callback_runs_on_the_hosts_loop_or_else_on_its_own(with_async_callback, loops):
    async def main():
        await with_async_callback.asend("a", 1)
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())
    with_async_callback.send("a", 2)
    assert len(set(loops)) == 2


@pytest.mark.parametrize("closes", [True, False])
def test_blocking_calls_on_the_hosts_loop_lose_no_async_callback(
    with_async_callback, loops, closes
):
    async def main():
        await with_async_callback.adrain()
        for n in range(3):
            with_async_callback.send("a", n)
        if closes:
            with_async_callback.close()
            assert len(loops) == 3
        await asyncio.to_thread(until, lambda: len(loops) == 3)

    asyncio.run(main())


def test_a_call_that_the_end_of_the_hosts_loop_cuts_off_is_reported_and_still_owed(fake, clock):
    hooks = fake(on_delivery=lambda row: asyncio.sleep(30))
    hooks.create_webhook(URL)
    asyncio.run(hooks.asend("a", 1))
    assert until(lambda: hooks.stats().problems) == ("on_delivery raised LoopEndedError",)
    hooks.stop()
    clock.advance(10)
    fake(on_delivery=(told := []).append).drain()
    assert until(lambda: told) == rows(hooks)


def test_a_callback_that_raises_a_cancellation_itself_is_not_repeated(fake, clock):
    async def on_delivery(row):
        raise asyncio.CancelledError

    hooks = fake(on_delivery=on_delivery)
    hooks.create_webhook(URL)

    async def main():
        await hooks.asend("a", 1)
        await asyncio.to_thread(until, lambda: hooks.stats().problems)
        await hooks.astop()

    asyncio.run(main())
    clock.advance(60)
    later = fake(on_delivery=(told := []).append)
    [row] = later.send("a", 2)
    later.stop()
    assert told == [row]


def test_a_stopped_worker_leaves_the_calls_that_are_left_to_the_next(fake, clock):
    shut_down, tried = threading.Event(), []

    def on_delivery(row):
        tried.append(row)
        shut_down.wait(30)
        raise RuntimeError("the host's client is closed")

    hooks = fake(on_delivery=on_delivery)
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(5))
    hooks.drain()
    until(lambda: tried)
    hooks.stop(0)
    shut_down.set()
    until(lambda: hooks.stats().problems)
    later = fake(on_delivery=(told := []).append)

    def has_all():
        clock.advance(10)
        later.drain()
        return len({row.id for row in told}) == 5

    until(has_all)
    assert len(tried) == 1


def test_a_call_that_does_not_return_shows_as_a_problem(fake, monkeypatch):
    monkeypatch.setattr("hookpost._worker.callbacks._LONG_CALL_SECONDS", 0.5)
    release = threading.Event()
    hooks = fake(on_delivery=lambda row: release.wait(30))
    hooks.create_webhook(URL)
    with hooks:
        hooks.publish("a", 1)
        assert "has not returned" in until(lambda: hooks.stats().problems)[0]
        release.set()
        until(lambda: hooks.stats().healthy)
