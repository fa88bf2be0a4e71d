import asyncio
import gc
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from hookpost import Dispatcher, MemoryStorage, NewEvent, SQLiteStorage, StorageError
from tests.support.gate import Gate
from tests.support.hooks import URL, history, open_storage, rows, sent
from tests.support.processes import python, run_python, until
from tests.support.server import answer, hang

OPEN = """
    import os, sys
    from hookpost import Dispatcher
    from tests.support.hooks import LOOPBACK, open_storage
    hooks = Dispatcher(open_storage(sys.argv[1]), **LOOPBACK)
"""


def test_a_clean_exit_sends_what_is_due(hooks, receiver):
    hooks.create_webhook(URL)
    for round in range(2):
        with hooks:
            assert hooks.stats().running
            hooks.publish_many(NewEvent("a", n) for n in range(300))
        assert (len(receiver.requests), hooks.stats().running) == (300 * (round + 1), False)


def test_a_stopped_worker_sends_nothing(hooks, receiver):
    hooks.create_webhook(URL)
    hooks.start()
    hooks.stop()
    hooks.publish("a", 1)
    time.sleep(0.15)
    assert (receiver.requests, hooks.stats().backlog) == ([], 1)


def test_the_async_forms_work_and_drain_works_inside_a_loop(hooks, receiver):
    async def main():
        async with hooks:
            await asyncio.gather(*(hooks.apublish("a", n) for n in range(20)))
        await hooks.apublish_many([NewEvent("a", 20), NewEvent("a", 21)])
        assert await hooks.adrain() == 2
        assert [row.status for row in await hooks.asend("a", 22)] == ["success"]
        await hooks.apublish("a", 23, dedupe_key="k")
        assert hooks.drain() == 1

    hooks.create_webhook(URL)
    asyncio.run(main())
    assert sorted(sent(receiver)) == list(range(24))


def test_waiting_for_a_receiver_leaves_the_hosts_loop_free(fake):
    async def main():
        sending = asyncio.create_task(hooks.asend("a", 1))
        (await asyncio.to_thread(gate.nth, 0)).set_result(204)
        return await sending

    hooks = fake(transport=(gate := Gate()))
    hooks.create_webhook(URL)
    assert asyncio.run(main())[0].response_status == 204


def test_send_attempts_only_its_own_event(hooks, receiver):
    hooks.create_webhook(URL)
    hooks.publish("a", "queued")
    hooks.send("a", "sent")
    assert sent(receiver) == ["sent"]


def test_threads_share_one_dispatcher(hooks, receiver):
    hooks.create_webhook(URL)
    with hooks, ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda n: (hooks.send if n % 4 == 0 else hooks.publish)("a", n), range(240)))
    assert sorted(sent(receiver)) == list(range(240))


def test_stop_waits_for_what_is_in_flight_and_leaves_the_rest_for_the_next_worker(fake, receiver):
    hooks = fake(transport=(gate := Gate()))
    hooks.create_webhook(URL)
    hooks.publish_many([NewEvent("a", 0), NewEvent("a", 1)])
    hooks.start()
    gate.nth(1)
    assert hooks.stats().in_flight == 2
    threading.Timer(0.05, gate.held[0].set_result, [200]).start()
    hooks.stop(timeout=1)
    assert sorted((row.error or "")[:4] for row in rows(hooks)) == ["", "lost"]
    assert (fake().drain(), sent(receiver)) == (1, [gate.held[1].data])


def test_drain_gives_up_at_its_timeout_and_the_attempt_goes_on(fake):
    hooks = fake(transport=(gate := Gate()))
    hooks.create_webhook(URL)
    hooks.publish("a", 1)
    hooks.drain(timeout=0.3)
    gate.nth(0).set_result(200)
    until(lambda: history(hooks) == [(1, "success")])


def test_close_ends_the_threads_and_refuses_further_use(tmp_path, receiver):
    def keep_sending():
        with pytest.raises(StorageError, match="closed"):
            for _ in range(100_000):
                hooks.send("a", 1)

    before = set(threading.enumerate())
    hooks = Dispatcher(SQLiteStorage(tmp_path / "a.db"), transport=receiver, on_delivery=id)
    hooks.create_webhook(URL)
    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(keep_sending) for _ in range(4)]
        until(lambda: receiver.requests)
        hooks.close()
        hooks.close()
        assert [sender.result() for sender in senders] == [None] * 4
    with pytest.raises(StorageError, match="closed"):
        hooks.start()
    until(lambda: set(threading.enumerate()) <= before)


def test_a_forgotten_dispatcher_leaves_no_thread(receiver):
    before = set(threading.enumerate())
    hooks = Dispatcher(MemoryStorage(), transport=receiver, on_delivery=id)
    hooks.create_webhook(URL)
    hooks.send("a", 1)
    del hooks
    gc.collect()
    until(lambda: set(threading.enumerate()) <= before)


def test_stats_show_the_backlog_and_its_age(hooks, receiver, clock):
    hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.send("a", 0)
    hooks.publish("a", 1)
    clock.advance(3)
    stats = hooks.stats()
    assert (stats.backlog, stats.scheduled, stats.in_flight, stats.healthy) == (2, 1, 0, True)
    assert stats.oldest_due_age == timedelta(seconds=3)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_run_finishes_the_request_in_flight_and_returns_on_a_signal(live, database, serve, number):
    async def slow(*_):
        await asyncio.sleep(0.5)
        return answer()

    hooks, server = live(open_storage(database)), serve(slow)
    hooks.create_webhook(server.url)
    hooks.publish("a", 1)
    with python(OPEN + "    hooks.run(); print('returned')", database) as worker:
        until(lambda: server.requests)
        worker.send_signal(number)
        assert (worker.communicate(timeout=30)[0], worker.returncode) == ("returned\n", 0)
    assert history(hooks) == [(1, "success")]


def test_an_exit_without_close_neither_hangs_nor_loses(live, database, serve):
    hooks, server = live(open_storage(database)), serve(hang)
    hooks.create_webhook(server.url)
    code = """
    hooks.start(); hooks.publish("a", 1)
    while not hooks.stats().in_flight: pass
    """
    run_python(OPEN + code, database, timeout=12)
    server.reply = answer()
    hooks.drain()
    assert history(hooks) == [(1, "failed"), (2, "success")]


def test_children_of_a_fork_publish_and_send_beside_their_running_parent(live, database, server):
    hooks = live(open_storage(database))
    hooks.create_webhook(server.url)
    code = """
    hooks.start(); hooks.publish("a", "parent")
    children = []
    for child in range(3):
        if (pid := os.fork()) == 0:
            assert not hooks.stats().running
            with hooks:
                for n in range(40):
                    hooks.publish("a", f"{child}.{n}")
            sys.exit()
        children.append(pid)
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0] * 3
    hooks.publish("a", "last"); hooks.drain(); hooks.close()
    """
    run_python(OPEN + code, database)
    arrived = [request.data for request in server.requests]
    assert len(arrived) == len(set(arrived)) == 122
    assert history(hooks) == [(1, "success")] * 122


@pytest.mark.parametrize("function", ["socket", "getaddrinfo"])
def test_a_fork_waits_until_the_worker_has_left_libcurl_or_a_look_up(tmp_path, server, function):
    """The child would inherit their locks, and never get them. libcurl calls `socket`."""
    code = """
    import socket, threading, time
    hooks.create_webhook(sys.argv[2])
    hooks.start()
    entered, left, real = threading.Event(), threading.Event(), getattr(socket, sys.argv[3])
    def slow(*arguments):
        entered.set(); time.sleep(0.1); left.set()
        return real(*arguments)
    setattr(socket, sys.argv[3], slow)
    hooks.publish("a", 1)
    assert entered.wait(60)
    if os.fork() == 0:
        os._exit(0 if left.is_set() else 1)
    assert os.wait()[1] == 0
    assert hooks.send("a", 2)[0].status == "success"
    """
    url = f"http://localhost:{server.port}"
    run_python(OPEN + code, tmp_path / "hooks.db", url, function)


def test_a_look_up_that_hangs_does_not_stop_a_fork(tmp_path, server):
    code = """
    import socket, threading
    hooks.create_webhook(sys.argv[2])
    hooks.start()
    entered = threading.Event()
    socket.getaddrinfo = lambda *_: (entered.set(), threading.Event().wait())
    hooks.publish("a", 1)
    assert entered.wait(60)
    if os.fork() == 0:
        os._exit(0)
    assert os.wait()[1] == 0
    """
    run_python(OPEN + code, tmp_path / "hooks.db", f"http://localhost:{server.port}")


def test_a_cancelled_apublish_is_not_stored_with_a_later_one(hooks):
    async def main():
        cancelled = asyncio.create_task(hooks.apublish("a", "cancelled"))
        await asyncio.sleep(0)
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.wait([cancelled])
        await hooks.apublish("a", "later")

    asyncio.run(main())
    assert [event.data for event in hooks.events()] == ["later"]


def test_a_publish_from_a_signal_handler_ends(tmp_path):
    code = """
        import signal, sys
        from hookpost import *
        hooks, ended = Dispatcher(SQLiteStorage(sys.argv[1], timeout=0.02)), []
        def handler(*_):
            try:
                ended.append(hooks.publish("a", "in the handler"))
            except StorageError:
                ended.append(None)
            signal.setitimer(signal.ITIMER_REAL, 0.002 * (len(ended) < 20))
        signal.signal(signal.SIGALRM, handler)
        handler()
        while len(ended) < 20:
            hooks.publish("b", 1)
        print([*hooks.events(type="a")][::-1] == [event for event in ended if event])
    """
    assert run_python(code, tmp_path / "hooks.db", timeout=30) == "True\n"


def test_a_started_worker_imports_nothing_that_a_fork_could_catch_half_way(database, serve):
    server = serve(answer(503, b"\xff", b"Retry-After: Fri, 01 Jan 2027 12:00:00 GMT"))
    code = """
    async def on_delivery(row): pass
    hooks = Dispatcher(open_storage(sys.argv[1]), on_delivery=on_delivery, timeout=1, **LOOPBACK)
    for start in ("http://127.0.0.1", "http://localhost", "https://localhost"):
        hooks.create_webhook(f"{start}:{sys.argv[2]}")
    hooks.start()
    before = set(sys.modules)
    hooks.send("a", 1)
    print(set(sys.modules) - before)
    """
    assert run_python(OPEN + code, database, server.port) == "set()\n"


def test_a_closed_dispatcher_stays_closed_in_the_child_of_a_fork(tmp_path):
    code = """
    import pytest, hookpost
    hooks.close()
    if (pid := os.fork()) == 0:
        with pytest.raises(hookpost.StorageError, match="closed"):
            hooks.start()
        sys.exit()
    print(os.waitpid(pid, 0)[1])
    """
    assert run_python(OPEN + code, tmp_path / "hooks.db") == "0\n"


@pytest.mark.parametrize("ending", ["exit", "stop"])
def test_an_ending_that_was_given_up_leaves_a_later_start_alone(fake, ending):
    gate = Gate()
    hooks = fake(transport=gate)
    hooks.create_webhook(URL)
    hooks.start()
    hooks.publish("a", 1)
    first = gate.nth(0)
    threads = set(threading.enumerate())

    async def main():
        end = hooks.__aexit__(None) if ending == "exit" else hooks.astop(2)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(end, 0.3)
        hooks.start()

    asyncio.run(main())
    if ending == "exit":
        first.set_result(200)
    for thread in set(threading.enumerate()) - threads:
        if thread.name == "hookpost-call":
            thread.join(30)
    if ending == "stop":
        first.set_result(200)
    assert hooks.stats().running
    until(lambda: history(hooks) == [(1, "success")])
