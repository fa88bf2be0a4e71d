import asyncio
import tempfile
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from hookpost import InvalidInputError, NewEvent, StorageError
from hookpost.storage.postgres import PostgresStorage
from tests.support.gate import Gate
from tests.support.hooks import URL, history, sent
from tests.support.postgres import PASSWORD, as_ordinary_user, cluster
from tests.support.processes import free_port, listening, program, run_python, running, until
from tests.support.trips import CountingRelay


@pytest.fixture
def hooks(dispatcher, postgres_url, receiver):
    hooks = dispatcher(PostgresStorage(postgres_url), transport=receiver)
    hooks.create_webhook(URL)
    return hooks


def test_a_long_host_transaction_blocks_only_publishers_of_its_key(hooks, postgres_url, receiver):
    with ThreadPoolExecutor(24) as pool, psycopg.connect(postgres_url) as host:
        late = hooks.publish("a", "late", dedupe_key="k", order_key="o", connection=host)
        waiters = [pool.submit(hooks.publish, "a", "late", dedupe_key="k") for _ in range(24)]
        for n in range(10):
            assert hooks.send("a", n, dedupe_key=n, order_key="o")[0].status == "success"
        hooks.rotate_secret(next(hooks.webhooks()).id)
        assert not any(waiter.done() for waiter in waiters)
    assert {waiter.result().id for waiter in waiters} == {late.id}
    assert (hooks.drain(), sent(receiver)[-1]) == (1, "late")


def test_a_line_is_not_left_waiting_for_a_job_that_ended_during_the_hosts_transaction(
    hooks, postgres_url, receiver
):
    hooks.publish("a", 1, order_key="o")
    with hooks:
        with psycopg.connect(postgres_url) as host:
            hooks.publish("a", 2, order_key="o", connection=host)
            until(lambda: history(hooks) == [(1, "success")])
        until(lambda: sent(receiver) == [1, 2])


def test_an_event_that_commits_after_its_webhook_was_deleted_is_cancelled(hooks, postgres_url):
    with psycopg.connect(postgres_url) as host:
        hooks.publish("a", 1, connection=host)
        hooks.delete_webhook(next(hooks.webhooks()).id)
    assert hooks.drain() == 0
    assert next(hooks.deliveries()).error.startswith("cancelled")


def test_a_role_that_may_not_change_tables_works_in_a_migrated_schema(
    dispatcher, postgres, postgres_url, receiver
):
    name = postgres_url.rpartition("/")[2]
    postgres.execute(f"CREATE ROLE {name} LOGIN PASSWORD 'plain'")
    url = postgres.url(name, user=name, password="plain")
    hooks = dispatcher(PostgresStorage(url, schema="Hooks", auto_migrate=False), transport=receiver)
    with pytest.raises(StorageError, match="not migrated"):
        hooks.publish("a", 1)
    with pytest.raises(StorageError, match="permission denied"):
        PostgresStorage(url, schema="Hooks")
    owner = PostgresStorage(postgres_url, schema="Hooks", auto_migrate=False)
    owner.migrate()
    owner.close()
    postgres.execute(
        f'GRANT USAGE ON SCHEMA "Hooks" TO {name}; '
        f'GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA "Hooks" TO {name}',
        name,
    )
    hooks.create_webhook(URL)
    assert hooks.send("a", 1)[0].status == "success"
    PostgresStorage(url, schema="Hooks")
    assert postgres.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'", name) == []


def test_a_database_that_cannot_be_used_is_named_without_the_password(postgres, postgres_url):
    PostgresStorage(postgres_url)
    name = postgres_url.rpartition("/")[2]
    postgres.execute("INSERT INTO hookpost_migrations (name) VALUES ('9999_future')", name)
    postgres.execute(f"CREATE DATABASE {name}_l ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")

    def refusal(url):
        with pytest.raises((StorageError, InvalidInputError)) as caught:
            PostgresStorage(url)
        assert "hunter2" not in "".join(traceback.format_exception(caught.value))
        return str(caught.value)

    causes = {
        postgres.url(password=PASSWORD + "x"): "password authentication failed",
        postgres.url(port=free_port()): "refused",
        postgres.url("missing"): "does not exist",
        postgres.url(password=f"a@b/{PASSWORD}"): "percent-encoded",
        postgres.url(f"{name}_l"): "LATIN1",
        postgres_url: "newer version",
    }
    with ThreadPoolExecutor(len(causes)) as pool:
        for message, cause in zip(pool.map(refusal, causes), causes.values(), strict=True):
            assert cause in message


def test_a_new_connection_that_stalls_holds_no_lock_that_another_needs(dispatcher, postgres_url):
    """The child of a fork would inherit such a lock, and wait for it for ever."""
    stalled, released = threading.Event(), threading.Event()

    def stall(data):
        if b"SELECT" in data:
            stalled.set()
            released.wait(60)

    other = dispatcher(PostgresStorage(postgres_url))
    slow = dispatcher(PostgresStorage(CountingRelay(postgres_url, stall).url, auto_migrate=False))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(slow.publish, "a", 1)
        assert stalled.wait(30)
        other.publish("a", 2)
        released.set()
        first.result()
    assert sorted(event.data for event in other.events()) == [1, 2]


def test_a_crash_and_restart_loses_nothing(dispatcher, postgres, caplog):
    with cluster() as server:
        hooks = dispatcher(PostgresStorage(server.url()), transport=(gate := Gate()))
        hooks.create_webhook(URL)
        hooks.publish_many([NewEvent("a", n, order_key="o") for n in range(2)])
        hooks.start()
        held = gate.nth(0)
        server.crash()
        held.set_result(200)
        with pytest.raises(StorageError, match="PostgreSQL"):
            hooks.publish("a", "refused")
        assert not hooks.stats().healthy
        server.start()
        gate.nth(1).set_result(200)
        until(lambda: hooks.stats().healthy and history(hooks) == [(1, "success")] * 2)
        server.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE application_name = 'hookpost'"
        )
        hooks.publish("a", 2)
        assert gate.nth(2).data == 2
        hooks.stop(0)
    assert PASSWORD not in caplog.text


@pytest.mark.parametrize("kind", ["plain", "ordered", "paused", "with a callback"])
def test_a_burst_costs_no_more_for_statistics_taken_while_the_queue_was_empty(
    dispatcher, postgres_url, receiver, kind
):
    options = {"on_delivery": lambda delivery: None} if kind == "with a callback" else {}
    hooks = dispatcher(PostgresStorage(postgres_url), transport=receiver, **options)
    webhook, _ = hooks.create_webhook(URL)
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        hooks.send("a", 0)
        for table in ("hookpost_jobs", "hookpost_calls"):
            admin.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
        until(lambda: not admin.execute("SELECT 1 FROM hookpost_calls").fetchone())
        admin.execute("VACUUM ANALYZE")
        hooks.send("a", 0)

        burst = 3000
        keys = [n % 300 + 1 if kind == "ordered" else None for n in range(burst)]
        hooks.publish_many(NewEvent("a", 1, order_key=key) for key in keys)
        if kind == "paused":
            hooks.update_webhook(webhook.id, state="paused")
            hooks.drain()
            hooks.update_webhook(webhook.id, state="active")
        assert hooks.drain() == burst
        hooks.close()

        # A session hands in its counts as it ends.
        others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        until(lambda: not admin.execute(f"SELECT 1 FROM {others}").fetchone())
        [(rows_read,)] = admin.execute(
            "SELECT max(idx_tup_fetch + seq_tup_read) FROM pg_stat_user_tables"
        )
    assert burst < rows_read < 15 * burst


@pytest.fixture
def bouncer_url(postgres, postgres_url):
    port, name = free_port(), postgres_url.rpartition("/")[2]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "users").write_text(f'"app" "{PASSWORD}"\n')
        Path(folder, "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = md5\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 3\n"
        )
        with running(program("pgbouncer"), "-q", "ini", **as_ordinary_user(folder)):
            until(lambda: listening(port))
            yield postgres.url(name, port=port)


def test_everything_works_behind_pgbouncer_in_transaction_mode(dispatcher, bouncer_url, receiver):
    one, other = (
        dispatcher(PostgresStorage(bouncer_url, schema="s"), transport=receiver) for _ in range(2)
    )
    one.create_webhook(URL)

    def publish(n):
        with psycopg.connect(bouncer_url) as host:
            for place in range(10):
                one.publish("a", 10 * n + place, connection=host if n % 2 else None)

    with one, other, ThreadPoolExecutor(6) as pool:
        list(pool.map(publish, range(20)))
    assert sorted(sent(receiver)) == list(range(200))
    with psycopg.connect(bouncer_url) as host:
        assert host.execute("SHOW enable_seqscan").fetchall() == [("on",)]


@pytest.mark.parametrize(
    ("absent", "use", "extra"),
    [
        ("psycopg", "import hookpost.storage.postgres", "postgres"),
        ("fastapi", "import hookpost.web", "web"),
        ("cryptography", "Dispatcher(MemoryStorage(), encryption_keys='k')", "crypto"),
    ],
)
def test_a_missing_extra_names_the_install_command(absent, use, extra):
    code = f"""
        import sys
        sys.modules["{absent}"] = None
        from hookpost import *
        try:
            {use}
        except (ImportError, InvalidInputError) as error:
            print(error)
    """
    assert f'pip install "hookpost[{extra}]"' in run_python(code)


def test_tasks_that_wait_for_a_key_hold_up_no_other_task(hooks, postgres_url):
    async def main():
        with psycopg.connect(postgres_url) as host:
            hooks.publish("a", 1, dedupe_key="k", connection=host)
            waiters = asyncio.gather(*(hooks.apublish("a", 1, dedupe_key="k") for _ in range(60)))
            await asyncio.sleep(0.1)
            await asyncio.gather(hooks.apublish("a", 2), hooks.apublish("a", 3, dedupe_key="j"))
            assert not waiters.done()
        await waiters

    asyncio.run(main())
    assert hooks.drain() == 3
