"""Databases that the released version wrote open whole, and their work goes on rightly."""

import base64
import os
import re
import signal
import subprocess
from contextlib import ExitStack
from datetime import datetime

import pytest

from hookpost import ConflictError, NotFoundError, verify
from hookpost.testing import FakeClock
from tests.storage.released.write import KEY, RETRY, START, plain_event, secret_of
from tests.support import released
from tests.support.databases import contents, is_postgres, query, tables_with
from tests.support.fakes import HOUR, MINUTE, Receivers, url
from tests.support.hooks import keys, open_storage, sent
from tests.support.postgres import dump
from tests.support.processes import python, until

OPEN = "import sys; from tests.support.hooks import open_storage; open_storage(sys.argv[1])"


@pytest.fixture
def was(database):
    """Restores the dump, and gives what the released version read from it."""
    return released.restore(database)


@pytest.fixture
def clock(was):
    return FakeClock(datetime.fromisoformat(was["now"]))


@pytest.fixture
def receivers():
    return Receivers()


@pytest.fixture
def migrate(dispatcher, database, clock, receivers):
    return lambda **options: dispatcher(
        open_storage(database),
        **{"clock": clock, "transport": receivers, "retry": RETRY, "encryption_keys": KEY}
        | options,
    )


@pytest.fixture
def hooks(migrate):
    return migrate()


def named(hooks, name):
    [webhook] = [one for one in hooks.webhooks() if one.description == name]
    return webhook.id


def assert_whole(hooks, was):
    """Every record reads as it did. It may have gained fields."""
    now = {
        "webhooks": [webhook.to_dict() for webhook in hooks.webhooks()],
        "events": [plain_event(event) for event in hooks.events()],
        "deliveries": [row.to_dict() for row in hooks.deliveries()],
    }
    for kind, records in now.items():
        assert [{field: one[field] for field in was[kind][0]} for one in records] == was[kind]
    assert {field: getattr(hooks.stats(), field) for field in was["stats"]} == was["stats"]


def test_every_record_reads_as_it_did(hooks, was):
    assert_whole(hooks, was)


def test_older_records_are_found_by_every_filter(hooks, was):
    acme, done = hooks.for_tenant("acme"), named(hooks, "done")
    assert [row.event_type for row in acme.deliveries()] == ["paused", "scheduled", "done.well"]
    assert [row.status for row in hooks.deliveries(type="ordered")] == ["pending"] * 2 + ["failed"]
    assert [event.summary for event in acme.events(type="Done.Well", search="hi")] == ["Hi"]
    assert [one.id for one in hooks.webhook_page(search="done.example").data] == [done]
    assert [hour.successes for hour in hooks.activity(done, since=START)] == [1]


def test_outcomes_tell_the_fate_of_older_events(hooks):
    def fate(name, data):
        [event] = [one for one in hooks.events(type=name) if one.data == data]
        return {one.webhook_id: one.state for one in hooks.outcomes(event.id)}[named(hooks, name)]

    assert fate("replayed", "replayed") == "delivered"
    assert fate("exhausted", "exhausted") == "failed"
    assert fate("scheduled", "scheduled") == "retrying"
    assert fate("paused", "paused") == fate("flying", "flying") == fate("ordered", 2) == "pending"
    assert fate("disabled", "missed") == "missed"
    assert fate("disabled", "older than its webhook") == "not_subscribed"


def test_each_piece_of_work_is_sent_once_and_at_its_time(hooks, was, receivers, clock):
    def sent_after(seconds):
        clock.advance(seconds)
        hooks.drain()
        arrived = {}
        for name in ["deleted", *(webhook["description"] for webhook in was["webhooks"])]:
            if receivers[name].requests:
                arrived[name] = sent(receivers[name])
                receivers[name].requests.clear()
        return arrived

    assert sent_after(0) == {
        "queued": ["queued"],
        "encrypted": ["encrypted"],
        "replayed": ["replayed"],
        "pinged": [{"message": "pinged"}],
    }
    assert sent_after(MINUTE) == {"flying": ["flying"]}
    assert sent_after(9 * MINUTE - 1) == {}
    assert sent_after(2) == {"limited": [1]}
    assert sent_after(40 * MINUTE) == {"limited": [2]}
    hooks.publish("ordered", 3, order_key="o")
    assert sent_after(0) == {}
    assert sent_after(10 * MINUTE) == {"scheduled": ["scheduled"], "ordered": [0, 1, 2, 3]}
    hooks.update_webhook(named(hooks, "paused"), state="active")
    assert sent_after(0) == {"paused": ["paused"]}
    assert (hooks.stats().backlog, hooks.stats().in_flight, hooks.stats().problems) == (0, 0, ())


def test_chains_go_on_under_their_keys_and_within_their_policy(hooks, receivers, clock):
    def last_row(name):
        return next(hooks.deliveries(named(hooks, name)))

    before = {name: last_row(name) for name in ("scheduled", "flying")}
    replay = last_row("replayed")
    for name in ("scheduled", "pinged"):
        receivers[name].respond(500)
    clock.advance(HOUR)
    hooks.drain()
    for name, row in before.items():
        assert keys(receivers[name]) == [row.request_headers["X-Idempotency-Key"]]
        assert (last_row(name).attempt, last_row(name).next_retry_at) == (2, None)
        assert last_row(name).request_body == row.request_body
    assert hooks.get_delivery(before["flying"].id).error.startswith("lost")
    assert last_row("pinged").next_retry_at is None
    assert (last_row("replayed").id, last_row("replayed").metadata) == (replay.id, replay.metadata)
    assert keys(receivers["replayed"]) != [f"evt_{replay.system_event_id.hex}"]


def test_secrets_headers_logins_and_a_running_grace_survive(hooks, receivers, clock):
    hooks.drain()
    for name, secret in (
        ("queued", secret_of("queued")),
        ("encrypted", secret_of("encrypted")),
        ("encrypted", "the-next-secret"),
    ):
        [request] = receivers[name].requests
        verify(request.content, request.headers["Hookpost-Signature"], secret, now=clock())
    assert request.headers["X-Token"] == "the-token"
    assert base64.b64decode(request.headers["Authorization"].split()[1]) == b"user:the-password"
    assert hooks.get_webhook(named(hooks, "encrypted")).grace_until > clock()


def test_the_migration_needs_no_key_and_reencrypt_then_covers_everything(migrate, database, was):
    migrate(encryption_keys=()).close()
    hooks = migrate()
    assert hooks.reencrypt() == len(was["webhooks"])
    assert tables_with(database, "the-secret", "the-token", "the-password", ".com/in") == []
    assert_whole(hooks, was)


def test_subscriptions_and_dedupe_keys_hold(hooks, receivers):
    acme = hooks.for_tenant("acme")
    [first] = acme.events(type="done.well")
    assert acme.publish("done.well", first.data, dedupe_key="k") == first
    with pytest.raises(ConflictError, match="dedupe_key"):
        acme.publish("done.well", "other data", dedupe_key="k")
    acme.send("DONE", 1), acme.send("done.again", 2), hooks.send("done", "another tenant's")
    assert sent(receivers["done"]) == [1, 2]


def test_disabled_and_deleted_webhooks_stay_so_and_recover_finds_what_was_owed(hooks, receivers):
    assert hooks.send("disabled", "missed too") == hooks.send("deleted", 1) == []
    [cancelled] = hooks.deliveries(type="deleted")
    with pytest.raises(NotFoundError):
        hooks.get_webhook(cancelled.webhook_id)
    with pytest.raises(ConflictError):
        hooks.create_webhook(url("again"), id=cancelled.webhook_id)
    hooks.update_webhook(named(hooks, "disabled"), state="active")
    owed = {"disabled": 3, "exhausted": 1, "pinged": 0, "replayed": 0}
    assert {name: hooks.recover(named(hooks, name), since=START) for name in owed} == owed
    hooks.drain()
    assert sorted(sent(receivers["disabled"])) == ["gone", "missed", "missed too"]


def test_older_events_can_be_cancelled_erased_and_pruned(hooks, database, receivers, clock):
    _, second, first = hooks.events(type="ordered")
    hooks.cancel(first.id)
    assert hooks.erase(event_id=second.id) == 1
    hooks.erase_tenant("acme")
    assert tables_with(database, "acme", second.id.hex) == []
    for _ in range(2):
        clock.advance(HOUR)
        hooks.drain()
    assert sent(receivers["ordered"]) == [2]
    hooks.prune(before=clock.advance(1))
    assert (list(hooks.events()), list(hooks.deliveries())) == ([], [])


def schema(address):
    if is_postgres(address):
        return dump(address, "--schema-only").splitlines()
    # SQLite keeps each statement's text as it was given.
    statements = query(address, "SELECT coalesce(sql, name) FROM sqlite_master")
    return sorted(re.findall(r'\w+|[^\s"]', sql) for (sql,) in statements)


def test_a_migrated_schema_equals_a_new_one(hooks, database, request):
    new = f"{database}_new"
    if is_postgres(database):
        request.getfixturevalue("postgres").execute(f"CREATE DATABASE {new.rpartition('/')[2]}")
    open_storage(new).close()
    assert schema(database) == schema(new)


def test_many_processes_migrate_at_once(migrate, database, was):
    code = "import hookpost.storage.postgres; print(flush=True); input(); " + OPEN
    with ExitStack() as stack:
        racers = [stack.enter_context(python(code, database, stdin=-1)) for _ in range(5)]
        assert [racer.stdout.readline() for racer in racers] == ["\n"] * 5
        for racer in racers:
            print(file=racer.stdin, flush=True)
        assert [racer.wait(60) for racer in racers] == [0] * 5
    assert_whole(migrate(), was)


def kill_sqlite_migration(path, step):
    """Kill a migration at its `step`th change to the schema. False if it had fewer."""
    code = """
        import itertools, os, signal, sqlite3, sys
        changes, connect = itertools.count(1), sqlite3.connect
        def watch(sql):
            if sql.split()[0] in ("CREATE", "ALTER", "DROP") and next(changes) == int(sys.argv[2]):
                os.kill(os.getpid(), signal.SIGKILL)
        def watched(*arguments, **options):
            (connection := connect(*arguments, **options)).set_trace_callback(watch)
            return connection
        sqlite3.connect = watched
        import hookpost
        hookpost.SQLiteStorage(sys.argv[1])
    """
    with python(code, path, step) as migrator:
        assert migrator.wait(60) in (0, -signal.SIGKILL)
        return migrator.returncode != 0


def kill_postgres_migration(url, step):
    """The same, where a trigger holds the server at that change."""
    query(
        url,
        f"""
        DROP SCHEMA IF EXISTS trap CASCADE; CREATE SCHEMA trap; CREATE SEQUENCE trap.changes;
        CREATE FUNCTION trap.hold() RETURNS event_trigger LANGUAGE plpgsql AS
            'BEGIN IF nextval(''trap.changes'') = {step} THEN PERFORM pg_sleep(60); END IF; END';
        CREATE EVENT TRIGGER hold ON ddl_command_end EXECUTE FUNCTION trap.hold()
        """,
    )
    held = "FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    with python(OPEN, url) as migrator:
        until(lambda: migrator.poll() is not None or query(url, f"SELECT 1 {held}"))
        migrator.kill()
        assert migrator.wait() in (0, -signal.SIGKILL)
    # The server would notice that its client has gone only when the sleep ends.
    query(url, f"SELECT pg_terminate_backend(pid, 5000) {held}")
    query(url, "DROP SCHEMA trap CASCADE")
    return migrator.returncode != 0


def test_a_migration_that_is_killed_changes_nothing_and_runs_again(migrate, database, was):
    kill = kill_postgres_migration if is_postgres(database) else kill_sqlite_migration
    before, step = (schema(database), contents(database)), 2
    while kill(database, step):
        assert (schema(database), contents(database)) == before
        step += 12
    assert step > 2
    assert_whole(migrate(), was)


@pytest.fixture(scope="module")
def released_environment(tmp_path_factory):
    source = released.unpack(tmp_path_factory.mktemp("released"))
    if source is None:
        pytest.skip("the repository's history is missing")
    return os.environ | {"PYTHONPATH": source}


STILL_RUNNING = """
    import contextlib, sys
    from hookpost import Dispatcher, StorageError
    from tests.support.databases import connect
    from tests.support.fakes import Receivers, url
    from tests.support.hooks import open_storage, sent
    hooks = Dispatcher(open_storage(sys.argv[1]), transport=(receivers := Receivers()))

    def publish_in_a_transaction(data):
        with contextlib.closing(connect(sys.argv[1])) as host, host:
            return hooks.publish("a", data, connection=host)

    for line in sys.stdin:
        try:
            print(repr(eval(line)), flush=True)
        except StorageError:
            print("refused", flush=True)
"""


@pytest.fixture
def old(database, released_environment):
    """Has a running process of the released version evaluate an expression."""

    def ask(expression):
        print(expression, file=process.stdin, flush=True)
        answer = process.stdout.readline().strip()
        assert answer, "the process ended with another error than StorageError"
        return answer

    with python(
        STILL_RUNNING, database, stdin=subprocess.PIPE, env=released_environment
    ) as process:
        assert ask("hasattr(hooks, 'cancel')") == "False"
        yield ask


def test_a_released_process_that_still_runs_stores_nothing_that_is_lost(
    dispatcher, database, old, receivers
):
    old("hooks.create_webhook(url('first'), events='a')")
    old("hooks.publish('a', 'before')")
    hooks = dispatcher(open_storage(database), transport=receivers)
    [webhook], before = hooks.webhooks(), contents(database)
    for call in (
        "hooks.publish('a', 1)",
        "hooks.publish('nobody.listens', 1)",
        "hooks.publish('a', 1, dedupe_key='k', order_key='o')",
        "publish_in_a_transaction(1)",
        "hooks.create_webhook(url('second'))",
        f"hooks.update_webhook('{webhook.id}', state='paused')",
        f"hooks.rotate_secret('{webhook.id}')",
        f"hooks.ping('{webhook.id}')",
        f"hooks.delete_webhook('{webhook.id}')",
        "hooks.prune(before=__import__('datetime').datetime.now().astimezone())",
        "open_storage(sys.argv[1])",
    ):
        assert (call, old(call)) == (call, "refused")
    assert contents(database) == before
    assert (hooks.drain(), sent(receivers["first"])) == (1, ["before"])


def test_a_released_worker_that_still_runs_sends_nothing_that_the_new_rules_withhold(
    dispatcher, database, old, receivers, hookpost_clock
):
    old("hooks.create_webhook(url('first'))")
    old("hooks.send('a', 'before'), hooks.start()")
    hooks = dispatcher(open_storage(database), transport=receivers)
    hooks.publish("a", "next year", deliver_at=hookpost_clock.advance(300 * 24 * HOUR))
    hooks.cancel(hooks.publish("a", "cancelled").id)
    hooks.publish("a", "due")
    until(lambda: old("hooks.stats().healthy") == "False")
    old("hooks.drain(1)")
    assert old("sent(receivers['first'])") == "['before']"
    assert (hooks.drain(), sent(receivers["first"])) == (1, ["due"])


def test_an_event_whose_transaction_is_open_as_the_migration_begins_is_kept(
    dispatcher, database, old, receivers
):
    old("hooks.create_webhook(url('first'))")
    old("hooks.publish('a', 'open', connection=(host := connect(sys.argv[1])))")
    with python("print(flush=True); " + OPEN, database) as migrator:
        migrator.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            migrator.wait(1.5)
        old("host.commit()")
        assert migrator.wait(60) == 0
    assert dispatcher(open_storage(database), transport=receivers).drain() == 1


def test_a_role_that_was_granted_the_released_tables_goes_on_working(
    dispatcher, postgres, postgres_url, receivers
):
    released.restore(postgres_url)
    name = postgres_url.rpartition("/")[2]
    postgres.execute(
        f"CREATE ROLE {name} LOGIN PASSWORD 'plain'; "
        f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {name}",
        name,
    )
    open_storage(postgres_url)
    storage = open_storage(postgres.url(name, user=name, password="plain"))
    hooks = dispatcher(storage, transport=receivers, on_delivery=id).for_tenant("new")
    hooks.create_webhook(url("new"), request_key="k")
    assert [row.status for row in hooks.send("a", 1, tags="t")] == ["success"]
