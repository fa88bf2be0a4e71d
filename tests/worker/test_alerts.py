"""Each cause gives one alert, and no alert is lost."""

import asyncio
import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from tenacity import stop_after_attempt, wait_fixed

from hookpost import NewEvent, RetryPolicy
from tests.support.fakes import DAY, HOUR, MINUTE, ONCE, url
from tests.support.hooks import URL, open_storage
from tests.support.processes import python, until

TWICE = RetryPolicy(wait=wait_fixed(10), stop=stop_after_attempt(2))


@pytest.fixture
def alerts():
    return []


@pytest.fixture
def hooks(fake, alerts):
    return fake(on_alert=alerts.append, retry=TWICE)


@pytest.fixture
def webhook(hooks):
    return hooks.create_webhook(URL)[0]


@pytest.fixture
def new_kinds(hooks, alerts):
    """Gives the kinds of the alerts since it was last called. `drain` waits for their calls."""

    def new_kinds():
        hooks.drain()
        kinds = [alert.kind for alert in alerts]
        alerts.clear()
        return kinds

    return new_kinds


def fail_once(hooks):
    """Make one failed attempt that leaves no retry and exhausts nothing."""
    [row] = hooks.send("a", 1)
    assert row.status == "failed"
    hooks.cancel(row.system_event_id)


def test_failing_is_told_once_until_the_webhook_recovers(
    hooks, webhook, receiver, clock, new_kinds
):
    for _ in range(2):
        receiver.respond(500)
        for minutes, expected in ((0, []), (0, []), (29, []), (1, ["failing"]), (60, [])):
            clock.advance(minutes * MINUTE)
            fail_once(hooks)
            assert new_kinds() == expected
        receiver.respond(200)
        hooks.publish_many(NewEvent("a", n) for n in range(5))
        assert new_kinds() == ["recovered"]


def test_failing_takes_three_failures_and_recovered_takes_a_failing(
    hooks, webhook, receiver, clock, new_kinds
):
    receiver.respond(500, 500, 200)
    for _ in range(2):
        fail_once(hooks)
        clock.advance(HOUR)
    hooks.send("a", 1)
    assert new_kinds() == []


def test_a_silence_does_not_repeat_failing_nor_forget_to_tell_of_the_recovery(
    hooks, webhook, receiver, clock, new_kinds
):
    receiver.respond(500)
    for _ in range(2):
        for _ in range(3):
            fail_once(hooks)
            clock.advance(HOUR)
        clock.advance(3 * DAY)
    receiver.respond(200)
    hooks.send("a", 1)
    assert new_kinds() == ["failing", "recovered"]


@pytest.mark.parametrize("fault", [httpx.ConnectError, ZeroDivisionError])
def test_failures_that_count_for_nothing_are_not_failing(
    hooks, webhook, receiver, clock, new_kinds, fault
):
    receiver.respond(fault)
    for _ in range(4):
        fail_once(hooks)
        clock.advance(HOUR)
    assert new_kinds() == []


def test_exhausted_names_the_event_after_its_last_attempt(hooks, webhook, receiver, clock, alerts):
    receiver.respond(500)
    event = hooks.publish("a", 1)
    assert (hooks.drain(), alerts) == (1, [])
    clock.advance(10)
    hooks.drain()
    [alert] = alerts
    assert (alert.kind, alert.event_id, alert.created_at) == ("exhausted", event.id, clock())
    assert alert.webhook == hooks.get_webhook(webhook.id)


def test_a_ping_a_cancel_and_a_failed_replay_of_a_success_exhaust_nothing(
    hooks, webhook, receiver, clock, new_kinds
):
    receiver.respond(200, 500)
    hooks.replay(hooks.send("a", 1)[0].id)
    hooks.ping(webhook.id)
    hooks.cancel(hooks.publish("a", 2).id)
    assert (hooks.drain(), new_kinds()) == (2, [])
    clock.advance(10)
    assert new_kinds() == []


def test_an_event_is_exhausted_only_when_its_last_chain_ends(
    hooks, webhook, receiver, clock, new_kinds
):
    receiver.respond(500)
    hooks.replay(hooks.send("a", 1)[0].id)
    assert new_kinds() == []
    clock.advance(10)
    assert new_kinds() == ["exhausted"]


def test_disabled_stands_for_all_the_work_that_it_ends(hooks, webhook, receiver, new_kinds):
    receiver.respond(500, 410)
    hooks.send("a", "waits for its retry")
    hooks.publish_many(NewEvent("a", n) for n in range(40))
    assert new_kinds() == ["disabled"]


def test_what_the_host_itself_does_is_no_alert(hooks, webhook, new_kinds):
    for state in ("disabled", "suspended"):
        hooks.publish("a", 1)
        hooks.update_webhook(webhook.id, state=state)
        hooks.update_webhook(webhook.id, state="active")
    hooks.publish("a", 1)
    hooks.delete_webhook(webhook.id)
    assert new_kinds() == []


def test_a_worker_without_on_alert_stores_none(fake, webhook, receiver, new_kinds):
    receiver.respond(410)
    fake().send("a", 1)
    assert new_kinds() == []


def test_an_alert_that_raises_comes_again_and_holds_up_no_other(fake, receiver, clock):
    def on_alert(alert):
        calls.append(alert)
        if alert.event_id == cursed.id and not mended:
            raise ValueError

    calls, mended = [], False
    hooks = fake(on_alert=on_alert, on_delivery=(rows := []).append, retry=ONCE)
    hooks.create_webhook(URL)
    receiver.respond(500)
    cursed, *others = hooks.publish_many(NewEvent("a", n, order_key="k") for n in range(4))
    hooks.drain()
    until(lambda: len(calls) == len(rows) == 4)
    clock.advance(DAY)
    hooks.drain()
    assert any("on_alert" in problem for problem in hooks.stats().problems)
    mended = True
    for _ in range(2):
        clock.advance(DAY)
        hooks.drain()
    assert [one.event_id for one in calls] == [cursed.id, *(e.id for e in others), *[cursed.id] * 2]
    assert (len({one.id for one in calls}), hooks.stats().problems) == (4, ())


def test_an_alert_outlives_the_pruning_of_its_event_and_the_deletion_of_its_webhook(
    fake, hooks, receiver, clock, alerts
):
    failing = fake(on_alert=lambda alert: 1 / 0, retry=ONCE)
    webhook, _ = failing.create_webhook(URL)
    receiver.respond(500)
    [row] = failing.send("a", 1)
    assert hooks.prune(before=clock.advance(DAY)) == 1
    hooks.delete_webhook(webhook.id)
    hooks.drain()
    assert [(one.webhook.id, one.event_id) for one in alerts] == [(webhook.id, row.system_event_id)]


def test_an_async_function_is_called_on_the_hosts_loop(fake, receiver):
    async def on_alert(alert):
        loops.append(asyncio.get_running_loop())

    async def main():
        await hooks.asend("a", 1)
        assert loops == [asyncio.get_running_loop()]

    hooks, loops = fake(on_alert=on_alert), []
    hooks.create_webhook(URL)
    receiver.respond(410)
    asyncio.run(main())


def test_several_workers_tell_each_cause_once(fake, receiver, clock, alerts):
    workers = [fake(on_alert=alerts.append, retry=ONCE, concurrency=4) for _ in range(3)]
    for n in range(5):
        workers[0].create_webhook(url(n))
    for status, minutes in ((500, 0), (500, 30), (200, 0), (410, 0)):
        receiver.respond(status)
        clock.advance(minutes * MINUTE)
        workers[0].publish_many(NewEvent("a", n) for n in range(10))
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda worker: worker.drain(), workers))
    until(lambda: len(alerts) >= 115)
    for worker in workers:
        worker.stop()
    kinds = {"exhausted": 100, "failing": 5, "recovered": 5, "disabled": 5}
    assert Counter(alert.kind for alert in alerts) == kinds


ALERTING_WORKER = """
    import json, sys, time, httpx
    from hookpost import Dispatcher
    from tests.support.fakes import ONCE
    from tests.support.hooks import open_storage

    def on_alert(alert):
        time.sleep(0.005)
        with open(sys.argv[2], "a") as file:
            file.write(json.dumps([alert.kind, str(alert.event_id), str(alert.id)]) + "\\n")

    transport = httpx.MockTransport(lambda _: httpx.Response(500))
    Dispatcher(open_storage(sys.argv[1]), transport=transport, retry=ONCE, on_alert=on_alert).run()
"""


def test_with_workers_that_are_killed_each_cause_gives_one_alert_and_none_is_lost(
    dispatcher, database, receiver, clock, alerts, tmp_path
):
    def told():
        ours = [(alert.kind, str(alert.event_id), str(alert.id)) for alert in alerts]
        return {*ours, *(tuple(json.loads(line)) for line in log.read_text().splitlines())}

    hooks = dispatcher(
        open_storage(database), transport=receiver, clock=clock, retry=ONCE, on_alert=alerts.append
    )
    hooks.create_webhook(URL)
    receiver.respond(500)
    events, chance = [], random.Random(1)
    (log := tmp_path / "alerts").touch()
    with ExitStack() as stack:
        workers = [stack.enter_context(python(ALERTING_WORKER, database, log)) for _ in range(3)]
        for worker in workers:
            mark = len(told()) + chance.randrange(5, 50)
            events += hooks.publish_many(NewEvent("a", n) for n in range(150))
            until(lambda mark=mark: len(told()) > mark)
            worker.kill()
    for _ in range(2):
        clock.advance(10 * MINUTE)
        hooks.drain()
    hooks.start()
    until(lambda: len(told()) >= len(events))
    hooks.stop()
    assert Counter(one[:2] for one in told()) == {("exhausted", str(e.id)): 1 for e in events}
