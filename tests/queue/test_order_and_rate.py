import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from tenacity import stop_after_attempt, wait_fixed

from hookpost import NewEvent, RetryPolicy
from tests.support.gate import Gate
from tests.support.hooks import URL, history, sent
from tests.support.processes import until


def test_a_stuck_key_holds_only_its_own_line(hooks, receiver):
    hooks.create_webhook(URL)
    receiver.respond(500, 200)
    hooks.send("a", "stuck", order_key="k")
    hooks.publish_many(NewEvent("a", n, order_key="k") for n in range(3000))
    hooks.publish("a", "other key", order_key="other"), hooks.publish("a", "no key")
    assert hooks.drain() == 2
    assert [row.status for row in hooks.send("a", "last", order_key="k")] == ["pending"]


def test_a_line_moves_on_when_retries_run_out(fake, receiver):
    hooks = fake(retry=RetryPolicy(wait=wait_fixed(0), stop=stop_after_attempt(2)))
    hooks.create_webhook(URL)
    receiver.respond(500, 500, 200)
    hooks.publish_many(NewEvent("a", n, order_key="k") for n in range(3))
    hooks.drain()
    assert sent(receiver) == [0, 0, 1, 2]


def test_a_replay_skips_the_line_and_its_success_frees_it(hooks, receiver):
    hooks.create_webhook(URL)
    receiver.respond(500, 200)
    [failed] = hooks.send("a", 0, order_key="k")
    hooks.send("a", 1, order_key="k")
    hooks.replay(failed.id)
    assert (hooks.drain(), sent(receiver)) == (2, [0, 0, 1])


def test_a_recovered_event_takes_its_old_place_once_the_line_is_free(fake, clock):
    gate = Gate()
    hooks = fake(transport=gate)
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish("a", 0, order_key="k")
    hooks.update_webhook(webhook.id, state="active")
    hooks.publish_many(NewEvent("a", n, order_key="k") for n in (1, 2))
    with hooks:
        in_flight = gate.nth(0)
        assert hooks.recover(webhook.id, since=clock()) == 1
        hooks.publish("a", "no key")
        gate.nth(1).set_result(200)
        until(lambda: history(hooks, status="success"))
        assert len(gate.held) == 2
        in_flight.set_result(200)
        gate.nth(2).set_result(200), gate.nth(3).set_result(200)
    assert [request.data for request in gate.held] == [1, "no key", 0, 2]


def test_order_follows_publishing_even_when_clocks_disagree(fake, receiver, clock):
    start = clock()
    ahead, behind = fake(clock=lambda: start.replace(year=start.year + 4)), fake()
    ahead.create_webhook(URL)
    ahead.publish("a", 0, order_key="k"), behind.publish("a", 1, order_key="k")
    behind.drain()
    assert sent(receiver) == [0, 1]


def test_order_holds_over_several_workers_and_failures(fake):
    chance, accepted = random.Random(1), defaultdict(list)

    def flaky(request):
        if chance.random() < 0.2:
            return httpx.Response(500)
        key, number = httpx.Response(200, content=request.content).json()["data"]
        accepted[key].append(number)
        return httpx.Response(200)

    options = {"transport": httpx.MockTransport(flaky), "retry": RetryPolicy(wait=wait_fixed(0))}
    workers = [fake(**options) for _ in range(3)]
    workers[0].create_webhook(URL)
    for worker in workers:
        worker.start()
    for n in range(200):
        workers[n % 3].publish("a", [n % 5, n // 5], order_key=n % 5)
    until(lambda: sum(map(len, accepted.copy().values())) == 200)
    assert list(accepted.values()) == [list(range(40))] * 5


@pytest.mark.parametrize(("rate", "burst"), [(0.5, 1), (4, 1), (50, 5)])
def test_a_rate_limit_holds_over_all_workers_together(fake, clock, rate, burst):
    workers = [fake(), fake()]
    workers[0].create_webhook(URL, rate_limit=rate)
    workers[0].publish_many(NewEvent("a", n) for n in range(40))

    def after(seconds):
        clock.advance(seconds)
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda worker: worker.drain(), workers))

    assert after(0) == burst
    assert [after(0.5 / rate) for _ in range(6)] == [0, 1] * 3
    assert after(3600) == burst
    assert set(history(workers[0])) == {(1, "success"), (1, "pending")}


def test_waiting_for_a_rate_limit_takes_no_slot_and_a_new_limit_holds_at_once(fake):
    hooks = fake(concurrency=1)
    limited, _ = hooks.create_webhook(URL, rate_limit=0.001)
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(5))
    assert hooks.drain() == 6
    hooks.update_webhook(limited.id, rate_limit=None)
    assert hooks.drain() == 4


def test_a_running_worker_spreads_attempts_evenly(dispatcher, storage, receiver):
    hooks = dispatcher(storage, transport=receiver)
    hooks.create_webhook(URL, rate_limit=15)
    hooks.publish_many(NewEvent("a", n) for n in range(8))
    with hooks:
        until(lambda: len(receiver.requests) == 8)
    ended = sorted(row.delivered_at for row in hooks.deliveries())
    assert (ended[-1] - next(hooks.events()).created_at).total_seconds() >= 7 / 15


def test_pausing_and_resuming_gains_no_attempt_over_the_rate_limit(hooks, clock):
    webhook, _ = hooks.create_webhook(URL, rate_limit=0.1)
    hooks.publish_many(NewEvent("a", n) for n in range(3))
    assert hooks.drain() == 1
    hooks.update_webhook(webhook.id, state="paused")
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.drain() == 0
    clock.advance(10)
    assert hooks.drain() == 1
