"""Callers and workers that have to wait give up nothing, and leave nothing behind."""

import asyncio
import contextlib
import sqlite3
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from hookpost import HookpostError, NewEvent, SQLiteStorage
from hookpost.storage.postgres import PostgresStorage
from tests.support.gate import Gate
from tests.support.hooks import URL, history
from tests.support.postgres import cluster
from tests.support.processes import until
from tests.support.server import hang


@pytest.fixture(params=["sqlite", "postgres"])
def breakable(request, tmp_path):
    """A function that opens a storage, and a context in which that storage is down."""
    path = tmp_path / "hooks.db"

    @contextlib.contextmanager
    def locked():
        with contextlib.closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    @contextlib.contextmanager
    def crashed():
        server.crash()
        yield
        server.start()

    if request.param == "sqlite":
        yield lambda: SQLiteStorage(path, timeout=0.2), locked
    else:
        request.getfixturevalue("postgres")
        with cluster() as server:
            yield lambda: PostgresStorage(server.url()), crashed


def test_live_workers_get_time_to_record_their_results_after_an_outage(
    breakable, dispatcher, clock, caplog
):
    (open_storage, outage), gate = breakable, Gate()
    workers = [
        dispatcher(open_storage(), transport=gate, clock=clock, concurrency=10) for _ in range(3)
    ]
    hooks = workers[0]
    for n in range(30):
        hooks.create_webhook(URL, tenant=n)
    hooks.publish_many(NewEvent("a", n, tenant=n) for n in range(30))
    for number, worker in enumerate(workers, 1):
        worker.start()
        gate.nth(10 * number - 1)
    with outage():
        for held in list(gate.held):
            held.set_result(200)
        until(lambda: caplog.text.count("the worker is held up") >= 3)
        clock.advance(60)
    until(lambda: all(worker.stats().healthy for worker in workers))
    assert (Counter(history(hooks)), len(gate.held)) == ({(1, "success"): 30}, 30)


def test_each_send_to_a_hanging_receiver_returns_within_about_one_timeout(live, storage, serve):
    hooks = live(storage, timeout=0.5)
    hooks.create_webhook(serve(hang).url)
    with ThreadPoolExecutor(30) as pool:
        sends = [pool.submit(hooks.send, "a", n) for n in range(30)]
        # One after another they would take 15 seconds.
        assert not wait(sends, timeout=5).not_done
    assert [len(send.result()) for send in sends] == [1] * 30
    stats = hooks.stats()
    assert stats.backlog + stats.in_flight == 30


def test_cancelled_asend_calls_leave_no_thread_each(dispatcher):
    async def main():
        sends = [asyncio.create_task(hooks.asend("a", n)) for n in range(300)]
        await asyncio.to_thread(gate.nth, 0)
        await asyncio.sleep(0.3)
        for send in sends:
            send.cancel()
        await asyncio.wait(sends)

    before = set(threading.enumerate())
    hooks = dispatcher(transport=(gate := Gate()), timeout=120)
    hooks.create_webhook(URL)
    asyncio.run(main())
    # The worker and its pool for storage calls have a fixed number of threads.
    until(lambda: len(set(threading.enumerate()) - before) < 50, timeout=5)


@pytest.fixture
def eager_thread_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(usual)


@pytest.mark.parametrize("call", ["apublish", "asend", "apublish_many"])
def test_an_async_call_that_races_close_is_stored_or_gets_an_error_of_hookposts(
    dispatcher, tmp_path, receiver, eager_thread_switches, call
):
    async def main(hooks):
        async def one_call(number):
            if number == 5:
                closer.start()
            arguments = [[NewEvent("a", 1)]] if call == "apublish_many" else ["a", 1]
            return await getattr(hooks, call)(*arguments)

        closer = threading.Timer(0.0005, hooks.close)
        outcomes = await asyncio.gather(*map(one_call, range(60)), return_exceptions=True)
        await asyncio.to_thread(closer.join)
        return outcomes

    outcomes, path = [], tmp_path / "hooks.db"
    for _ in range(15):
        outcomes += asyncio.run(main(dispatcher(SQLiteStorage(path), transport=receiver)))
    errors = [one for one in outcomes if isinstance(one, BaseException)]
    assert [error for error in errors if not isinstance(error, HookpostError)] == []
    assert len(list(dispatcher(SQLiteStorage(path)).events())) >= len(outcomes) - len(errors)
