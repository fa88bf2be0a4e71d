import contextlib
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import count
from types import SimpleNamespace

import httpx
import pytest
from cryptography.fernet import Fernet

from hookpost import (
    ConflictError,
    InvalidInputError,
    MemoryStorage,
    NewEvent,
    SQLiteStorage,
    StorageError,
    receive,
)
from hookpost.formats import StandardFormat
from hookpost.storage import CopyProgress, copy, reopen
from hookpost.storage._borrowed import tables_on
from hookpost.storage._hosts import adapt
from hookpost.storage._migrations import TABLES
from hookpost.testing import FakeClock
from tests.support import databases
from tests.support.gate import Gate
from tests.support.hooks import URL, history, keys, open_storage, sent
from tests.support.postgres import cluster
from tests.support.processes import python, until

MOVED = "read-only, since copy has moved its data to the (SQLite|PostgreSQL) storage"
FILLING = "a copy into this storage has not ended"
_numbers = count()


class Interrupted(Exception):
    pass


@pytest.fixture
def place(request, tmp_path):
    """Makes a database, and gives its address and a storage on it."""

    def make(kind):
        name = f"copy_{next(_numbers)}"
        address = str(tmp_path / f"{name}.db")
        if kind == "postgres":
            server = request.getfixturevalue("postgres")
            server.execute(f"CREATE SCHEMA {name}")
            address = f"{server.url()}?options=-csearch_path%3D{name}"
        storage = stack.enter_context(contextlib.closing(open_storage(address)))
        return SimpleNamespace(address=address, storage=storage)

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture(params=["sqlite-postgres", "postgres-sqlite"])
def move(request, place, dispatcher, clock, receiver):
    """A source and a target, each with a dispatcher that is open before any copy starts."""
    old, new = map(place, request.param.split("-"))
    for end in (old, new):
        end.hooks = dispatcher(end.storage, clock=clock, transport=receiver)
    return old, new


def connect(address):
    return contextlib.closing(databases.connect(address))


def contents(storage):
    """Every row, but for the note that a copy leaves at its target."""

    def read(tx):
        return {table: set(tx.run(f"SELECT * FROM {table}", ())) for table in TABLES}

    found = storage.read(read)
    found["hookpost_notes"] = {row for row in found["hookpost_notes"] if "copy" not in row[0]}
    return found


def copy_part(source, target):
    def stop(now):
        if now.copied:
            raise Interrupted

    with pytest.raises(Interrupted):
        copy(source, target, progress=stop)


def test_every_row_of_every_table_arrives_and_comes_back(
    move, dispatcher, clock, receiver, monkeypatch
):
    old, new = move
    monkeypatch.setattr("hookpost.storage._copy.reading._ROWS_PER_COUNT", 700)

    def fail(alert):
        raise Interrupted

    options = {
        "clock": clock,
        "transport": receiver,
        "encryption_keys": [Fernet.generate_key()],
        "formats": {"standard": StandardFormat()},
    }
    hooks = dispatcher(old.storage, on_alert=fail, **options)
    odd = "ü🙂 ' \" \\x00 ? %s {} hookpost_jobs"
    webhook, secret = hooks.create_webhook(URL, tenant=odd, rate_limit=1 / 3, request_key="once")
    hooks.create_webhook(URL, format="standard")
    receiver.respond(httpx.Response(410, text="gone\0"), 200)
    hooks.send("a", odd + "\0", tags=["Order:1", odd])
    hooks.publish("b", 1, tenant=odd, deliver_at=clock() + timedelta(hours=1), dedupe_key=odd)
    hooks.publish_many(NewEvent("c", n, tenant="nobody's", tags=f"n:{n}") for n in range(2100))
    hooks.stop()
    before = contents(old.storage)
    assert all(before.values())

    seen = []
    copy(old.storage, new.storage, progress=seen.append)
    total = sum(map(len, before.values()))
    assert (seen[0], seen[-1]) == (CopyProgress(0, total), CopyProgress(total, total))
    assert contents(new.storage) == before
    copy(new.storage, back := MemoryStorage())
    assert contents(back) == before

    hooks = dispatcher(back, **options)
    assert hooks.get_webhook(webhook.id) == webhook
    clock.advance(3600)
    assert hooks.drain() == 1
    request = receiver.requests[-1]
    assert receive(request.content, request.headers, secret, now=clock()).data == 1


def test_a_line_keeps_its_order_across_the_move(move, dispatcher, clock, receiver):
    old, new = move
    webhook, _ = old.hooks.create_webhook(URL)
    old.hooks.update_webhook(webhook.id, state="paused")
    for n in range(3):
        # The ids then sort the other way, so only the events' numbers tell their order.
        behind = FakeClock(clock() - timedelta(seconds=n))
        dispatcher(old.storage, clock=behind).publish("a", n, order_key="line")
    copy(old.storage, new.storage)
    clock.advance(10)
    new.hooks.publish("a", 3, order_key="line")
    new.hooks.update_webhook(webhook.id, state="active")
    new.hooks.drain()
    assert sent(receiver) == [0, 1, 2, 3]


def test_a_webhook_is_owed_later_events_though_the_newest_were_erased(move, clock, receiver):
    old, new = move
    start = clock()
    events = [old.hooks.publish("a", "too early") for _ in range(3)]
    webhook, _ = old.hooks.create_webhook(URL, events="other")
    for event in events[1:]:
        old.hooks.erase(event_id=event.id)
    copy(old.storage, new.storage)
    new.hooks.publish("a", "owed")
    new.hooks.update_webhook(webhook.id, events="a")
    clock.advance(1)
    assert new.hooks.recover(webhook.id, since=start) == 1
    new.hooks.drain()
    assert sent(receiver) == ["owed"]


def test_during_a_copy_the_source_only_reads_and_the_target_does_nothing(move, receiver):
    old, new = move
    webhook, _ = old.hooks.create_webhook(URL)
    event = old.hooks.publish("a", 1)
    assert new.hooks.drain() == 0
    copy_part(old.storage, new.storage)

    assert old.hooks.get_event(event.id) == event
    opened_later = open_storage(new.address)
    with contextlib.closing(opened_later), pytest.raises(StorageError, match=FILLING):
        opened_later.read(lambda tx: tx.last_seq())
    for read in (new.hooks.webhooks, new.hooks.events, new.hooks.deliveries):
        with pytest.raises(StorageError, match=FILLING):
            list(read())
    for end, message in ((old, MOVED), (new, FILLING)):
        hooks = end.hooks
        for write, *arguments in (
            (hooks.publish, "a", 2),
            (hooks.publish_many, [NewEvent("a", 2), NewEvent("a", 3)]),
            (hooks.create_webhook, URL),
            (hooks.rotate_secret, webhook.id),
            (hooks.delete_webhook, webhook.id),
            (hooks.cancel, event.id),
            (hooks.drain,),
        ):
            with pytest.raises(StorageError, match=message):
                write(*arguments)
        with connect(end.address) as host, pytest.raises(StorageError, match=message):
            hooks.publish("a", 2, connection=host)
    assert receiver.requests == []

    copy(old.storage, new.storage)
    with pytest.raises(StorageError, match=f"{MOVED} {new.storage.name}"):
        old.hooks.publish("a", 2)
    with connect(new.address) as host:
        new.hooks.publish("a", 2, connection=host)
        host.commit()
    new.hooks.drain()
    assert sorted(sent(receiver)) == [1, 2]


def test_an_attempt_in_flight_is_sent_again_from_the_target(move, dispatcher, clock, receiver):
    old, new = move
    old.hooks.create_webhook(URL)
    old.hooks.publish_many(NewEvent("a", n, order_key="line") for n in range(2))
    worker = dispatcher(old.storage, clock=clock, transport=(gate := Gate()))
    worker.start()
    flying = gate.nth(0)
    copy(old.storage, new.storage)
    flying.set_result(200)
    until(lambda: "copy has moved" in str(worker.stats().problems))

    assert new.hooks.drain() == 0
    for _ in range(2):
        clock.advance(60)
        new.hooks.drain()
    assert sent(receiver) == [0, 1]
    assert keys(receiver)[0] == flying.request.headers["X-Idempotency-Key"]
    assert sorted(history(new.hooks)) == [(1, "failed"), (1, "success"), (2, "success")]
    assert len(gate.held) == 1

    # The worker still has its result, and records it if the source comes back into use.
    reopen(old.storage)
    gate.nth(1).set_result(200)
    until(lambda: history(worker) == [(1, "success")] * 2)


def test_a_copy_waits_for_a_host_that_has_published(move):
    old, new = move
    with connect(old.address) as host, ThreadPoolExecutor(1) as pool:
        event = old.hooks.publish("a", 1, connection=host)
        started = threading.Event()
        copying = pool.submit(copy, old.storage, new.storage, progress=lambda now: started.set())
        assert not started.wait(0.7)
        host.commit()
        copying.result()
    assert new.hooks.get_event(event.id) == event


def test_a_host_that_began_before_the_copy_cannot_publish_after_it(place, dispatcher):
    old = place("postgres")
    hooks = dispatcher(old.storage)
    with connect(old.address) as host:
        host.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        host.execute("SELECT count(*) FROM hookpost_events")
        copy(old.storage, MemoryStorage())
        with pytest.raises(StorageError, match=MOVED):
            hooks.publish("a", 1, connection=host)


def test_a_copy_that_could_not_start_leaves_the_source_in_use(tmp_path, dispatcher):
    source, target = SQLiteStorage(tmp_path / "app.db", timeout=0.05), MemoryStorage()
    hooks = dispatcher(source)
    with connect(str(tmp_path / "app.db")) as host:
        hooks.publish("a", 1, connection=host)
        with pytest.raises(StorageError, match="locked"):
            copy(source, target)
        host.commit()
    hooks.publish("a", 2)
    copy(source, target)
    assert [event.data for event in dispatcher(target).events()] == [2, 1]


def test_the_hosts_own_tables_and_views_stay_usable(move):
    old, new = move
    old.hooks.publish("a", 1)
    for end in move:
        with connect(end.address) as host:
            host.execute("CREATE TABLE orders (id INTEGER)")
            host.execute("INSERT INTO orders VALUES (1)")
            host.execute("CREATE VIEW published AS SELECT type FROM hookpost_events")
            host.commit()
    copy_part(old.storage, new.storage)
    for end in move:
        with connect(end.address) as host:
            host.execute("INSERT INTO orders VALUES (2)")
            host.execute("ALTER TABLE orders RENAME TO sales")
            host.commit()
    copy(old.storage, new.storage)
    copy(new.storage, old.storage, replace=True)
    for end in move:
        with connect(end.address) as host:
            assert host.execute("SELECT id FROM sales ORDER BY id").fetchall() == [(1,), (2,)]
            assert host.execute("SELECT * FROM published").fetchall() == [("a",)]


PUBLISHER = """
    import itertools, sys
    from hookpost import Dispatcher, StorageError
    from tests.support.hooks import open_storage

    hooks = Dispatcher(open_storage(sys.argv[1]))
    try:
        for n in range(20_000):
            print(hooks.publish("live", n).id, flush=True)
    except StorageError as error:
        print(error)
"""
COPIER = """
    import sys, time
    from hookpost.storage import copy
    from tests.support.hooks import open_storage

    def report(now):
        print(now.copied, flush=True)
        if now.copied > now.total - 2000:
            time.sleep(60)

    copy(open_storage(sys.argv[1]), open_storage(sys.argv[2]), progress=report)
"""


def test_a_killed_copy_goes_on_and_leaves_nothing_of_a_live_publisher(move):
    old, new = move
    old.hooks.create_webhook(URL)
    old.hooks.publish_many(NewEvent("a", n) for n in range(4000))
    with python(PUBLISHER, old.address) as publisher, ThreadPoolExecutor(1) as pool:
        first = publisher.stdout.readline()
        rest = pool.submit(publisher.stdout.readlines)
        with python(COPIER, old.address, new.address) as copier:
            reached = next(copied for copied in map(int, copier.stdout) if copied > 1000)
            copier.kill()
        *told, refusal = [first, *rest.result()]
    assert "copy has moved" in refusal
    with pytest.raises(StorageError, match=FILLING):
        new.hooks.publish("a", 1)

    seen = []
    copy(old.storage, new.storage, progress=seen.append)
    assert reached <= seen[0].copied < seen[0].total == seen[-1].copied
    assert {f"{event.id}\n" for event in new.hooks.events(type="live")} == set(told)
    assert contents(new.storage) == contents(old.storage)


def test_running_a_finished_copy_again_changes_nothing(move):
    old, new = move
    old.hooks.publish("a", 1)
    copy(old.storage, new.storage)
    new.hooks.publish("a", 2)
    copy(old.storage, new.storage)
    assert [event.data for event in new.hooks.events()] == [2, 1]


def test_a_target_that_is_not_empty_is_refused_and_both_stay_in_use(move):
    old, new = move
    new.hooks.publish("a", "theirs")
    for replace in (False, True):
        with pytest.raises(ConflictError, match="must be empty"):
            copy(old.storage, new.storage, replace=replace)
    old.hooks.publish("a", 1)
    new.hooks.publish("a", 2)
    assert [event.data for event in new.hooks.events()] == [2, "theirs"]


def test_a_copy_onto_itself_is_refused(move):
    old, _ = move
    with contextlib.closing(open_storage(old.address)) as same:
        for target in (old.storage, same):
            with pytest.raises(InvalidInputError, match="target is the same storage"):
                copy(old.storage, target)
    old.hooks.publish("a", 1)


def test_two_schemas_of_one_database_are_two_storages(place, dispatcher):
    old, new = place("postgres").storage, place("postgres").storage
    event = dispatcher(old).publish("a", 1)
    copy(old, new)
    assert dispatcher(new).get_event(event.id) == event


def test_wrong_arguments_are_named():
    class Foreign(MemoryStorage):
        def read(self, work):
            return work(object())

    for field, wrong in (
        ("source", "webhooks.db"),
        ("target", Foreign()),
        ("progress", True),
        ("replace", "yes"),
    ):
        with pytest.raises(InvalidInputError) as refused:
            copy(**{"source": MemoryStorage(), "target": MemoryStorage(), field: wrong})
        assert refused.value.field == field


def test_reopening_gives_a_copy_up_and_a_new_one_starts_afresh(move):
    old, new = move
    stale = old.hooks.publish("a", "stale")
    copy_part(old.storage, new.storage)
    reopen(old.storage)
    old.hooks.erase(event_id=stale.id)
    old.hooks.publish("a", "fresh")
    with pytest.raises(ConflictError, match=r"reopen\(target\)"):
        copy(old.storage, new.storage)
    reopen(new.storage)
    assert list(new.hooks.events()) == []
    copy(old.storage, new.storage)
    reopen(new.storage)
    assert [event.data for event in new.hooks.events()] == ["fresh"]


@pytest.mark.parametrize("meddle", ["reopen the source", "reopen the target", "copy as well"])
def test_a_copy_stops_if_another_call_meddles(dispatcher, meddle):
    source, target = MemoryStorage(), MemoryStorage()
    dispatcher(source).publish("a", 1)
    calls = {
        "reopen the source": lambda now: reopen(source),
        "reopen the target": lambda now: reopen(target),
        "copy as well": lambda now: copy(source, target),
    }
    with pytest.raises(ConflictError, match="another call"):
        copy(source, target, progress=calls[meddle])


def test_one_source_never_fills_two_targets_nor_two_sources_one(dispatcher):
    source, target = MemoryStorage(), MemoryStorage()
    dispatcher(source).publish("a", 1)
    copy_part(source, target)
    for wrong, message in (
        ((source, MemoryStorage()), r"reopen\(source\)"),
        ((MemoryStorage(), target), "part of another copy"),
        ((target, MemoryStorage()), "still being filled"),
        ((MemoryStorage(), source), "may hold data that this source lacks"),
    ):
        with pytest.raises(ConflictError, match=message):
            copy(*wrong, replace=True)
    copy(source, target)
    assert len(list(dispatcher(target).events())) == 1


def test_copying_back_replaces_what_was_left_behind(move, receiver):
    old, new = move
    old.hooks.create_webhook(URL)
    old.hooks.publish("a", 1)
    copy(old.storage, new.storage)
    new.hooks.drain()
    new.hooks.publish("a", 2)
    with pytest.raises(ConflictError, match="replace=True"):
        copy(new.storage, old.storage)
    copy(new.storage, old.storage, replace=True)
    with pytest.raises(StorageError, match=MOVED):
        new.hooks.publish("a", 3)
    old.hooks.publish("a", 3)
    old.hooks.drain()
    assert sorted(sent(receiver)) == [1, 2, 3]


def test_tables_that_are_dropped_and_made_again_have_no_part_in_an_earlier_copy(move):
    old, new = move
    old.hooks.publish("a", "dropped")
    copy_part(old.storage, new.storage)
    for end in move:
        # Django does this on `migrate hookpost zero`, and then on `migrate`.
        with connect(end.address) as connection:
            host = adapt(connection)
            tables_on(host).drop(host)
            tables_on(host).migrate(host)
            connection.commit()
    old.hooks.publish("a", "kept")
    copy(old.storage, new.storage)
    assert [event.data for event in new.hooks.events()] == ["kept"]


def test_large_events_are_not_all_held_in_memory(dispatcher):
    source, target = MemoryStorage(), MemoryStorage()
    dispatcher(source).publish_many(NewEvent("a", "x" * 500_000) for _ in range(40))
    tracemalloc.start()
    try:
        copy(source, target)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8_000_000
    assert target.read(lambda tx: tx.last_seq()) == 40


def test_a_copy_that_was_interrupted_goes_on_after_an_upgrade(move):
    old, new = move
    event = old.hooks.publish("a", 1)
    old.hooks.create_webhook(URL)
    copy_part(old.storage, new.storage)
    for end, table in ((old, "hookpost_webhooks"), (new, "hookpost_webhooks_incoming")):
        end.storage.close()
        with connect(end.address) as db:
            db.execute(f"ALTER TABLE {table} DROP COLUMN misses")
            db.execute("DELETE FROM hookpost_migrations WHERE name = '0003_misses'")
            db.commit()
    with (
        contextlib.closing(open_storage(old.address)) as source,
        contextlib.closing(open_storage(new.address)) as target,
    ):
        with pytest.raises(StorageError, match=FILLING):
            new.hooks.publish("a", 2)
        copy(source, target)
    assert (list(new.hooks.events()), len(list(new.hooks.webhooks()))) == ([event], 1)


@pytest.mark.usefixtures("postgres")
def test_a_copy_does_not_wait_for_a_long_autovacuum(dispatcher):
    slow = {"autovacuum_vacuum_cost_delay": "100ms", "autovacuum_vacuum_cost_limit": 1}
    with cluster(autovacuum_naptime="1s", **slow) as server:
        hooks = dispatcher(source := open_storage(server.url()))
        hooks.publish_many(NewEvent("a", "x" * 1000) for _ in range(3000))
        # A session reports its counts of rows as it ends.
        source.close()
        running = "SELECT 1 FROM pg_stat_activity WHERE query LIKE 'autovacuum:%hookpost_events'"
        until(lambda: server.execute(running), timeout=60)
        copy(source, target := MemoryStorage())
        hooks.close()
    assert len(list(dispatcher(target).events())) == 3000
