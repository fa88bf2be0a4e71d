"""Real processes that die, freeze and race."""

import signal
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import pytest

from hookpost import NewEvent
from tests import soak
from tests.support.hooks import history, open_storage, rows
from tests.support.processes import python, until
from tests.support.server import answer, hang

WORKER = """
    import datetime as dt, sys
    from hookpost import Dispatcher
    from tests.support.hooks import LOOPBACK, open_storage
    skew = dt.timedelta(seconds=float(sys.argv[2]))
    clock = lambda: dt.datetime.now(dt.UTC) + skew
    Dispatcher(open_storage(sys.argv[1]), clock=clock, concurrency=20, **LOOPBACK).run()
"""


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_the_attempt_of_a_killed_or_frozen_worker_is_logged_as_lost_and_sent_again(
    live, database, serve, clock, blow
):
    hooks, server = live(open_storage(database), clock=clock), serve(hang)
    hooks.create_webhook(server.url)
    hooks.publish("a", 1)
    with python(WORKER, database, 0) as worker:
        until(lambda: server.requests)
        worker.send_signal(blow)
        server.reply = answer()
        clock.advance(15)
        assert hooks.drain() == 0
        clock.advance(timedelta(minutes=1))
        assert hooks.drain() == 1
        log = rows(hooks)
        server.__exit__()
        worker.send_signal(signal.SIGCONT)
        worker.terminate()
        worker.wait(30)
    assert rows(hooks) == log
    assert [(row.error or "")[:4] for row in log] == ["lost", ""]
    assert [one.headers["hookpost-delivery-id"] for one in server.requests] == [
        f"whd_{row.id.hex}" for row in log
    ]


def test_workers_whose_clocks_differ_send_no_attempt_twice(live, database, server):
    hooks = live(open_storage(database))
    for n in range(5):
        hooks.create_webhook(server.url, events=f"t{n}")
    with ExitStack() as stack:
        for skew in (-4, 0, 4):
            stack.enter_context(python(WORKER, database, skew))
        hooks.publish("t0", -1)
        until(lambda: server.requests)
        for start in range(0, 3000, 100):
            hooks.publish_many(NewEvent(f"t{n % 5}", n) for n in range(start, start + 100))
        until(lambda: not any(hooks.deliveries(status="pending", limit=1)), 90)
    assert Counter(request.data for request in server.requests) == Counter(range(-1, 3000))
    assert history(hooks) == [(1, "success")] * 3001


def test_kills_at_random_moments_lose_nothing(database):
    outcome = soak.run(database, events=4000, kills=5)
    assert outcome.faults == {}


def test_many_processes_open_a_new_database_at_once_and_race_on_one_key(live, database):
    code = """
        import sys
        from hookpost import Dispatcher
        from tests.support.hooks import open_storage
        print(flush=True); input()
        hooks = Dispatcher(open_storage(sys.argv[1]))
        print([hooks.publish("a", key, dedupe_key=key).id.hex for key in range(20)])
    """
    with ExitStack() as stack:
        racers = [stack.enter_context(python(code, database, stdin=-1)) for _ in range(8)]
        assert [racer.stdout.readline() for racer in racers] == ["\n"] * 8
        for racer in racers:
            print(file=racer.stdin, flush=True)
        printed = {racer.stdout.read() for racer in racers}
    ids = [event.id.hex for event in live(open_storage(database)).events()]
    assert (printed, len(ids)) == ({f"{ids[::-1]}\n"}, 20)
