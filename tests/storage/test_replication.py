"""Standbys, failovers, logical replication and restored copies, with real servers."""

import contextlib

import psycopg
import pytest

from hookpost import InvalidInputError, StorageError
from hookpost.storage.postgres import PostgresStorage
from tests.support.databases import contents, query
from tests.support.fakes import ONCE
from tests.support.hooks import URL, sent
from tests.support.postgres import cluster, dump, url_of_either
from tests.support.processes import until


@pytest.fixture(scope="module")
def other_server(postgres):
    with cluster(wal_level="logical") as server:
        yield server


@pytest.fixture
def namesake_url(other_server, postgres_url):
    """An empty database of the same name as `postgres_url`'s, on another server."""
    name = postgres_url.rpartition("/")[2]
    other_server.execute(f"CREATE DATABASE {name}")
    return other_server.url(name)


@pytest.fixture
def pair(postgres):
    with cluster() as primary, cluster(standby_of=primary) as standby:
        primary.wait_for_standby_at_each_commit()
        yield primary, standby


def publishes(hooks, data):
    with contextlib.suppress(StorageError):
        return hooks.publish("a", data, dedupe_key=data)


def assert_heals(hooks, receiver):
    until(lambda: publishes(hooks, "after"), timeout=15)
    for n in range(20):
        hooks.publish("a", n)
    until(lambda: {"after", *range(20)} <= set(sent(receiver)) and hooks.stats().healthy)


@pytest.mark.parametrize("ending", ["the standby is promoted", "the primary returns"])
def test_a_failover_heals_without_a_restart(pair, dispatcher, receiver, ending):
    primary, standby = pair
    url = url_of_either(primary, standby)
    hooks = dispatcher(PostgresStorage(url), transport=receiver)
    hooks.create_webhook(URL)
    hooks.publish("a", "before")
    primary.crash()
    hooks.start()
    assert not publishes(hooks, "refused")
    standby.promote() if ending == "the standby is promoted" else primary.start()
    assert_heals(hooks, receiver)
    with psycopg.connect(url) as host:
        hooks.publish("a", "in the host's transaction", connection=host)
    until(lambda: {"before", "in the host's transaction"} <= set(sent(receiver)))


def test_sessions_that_began_read_only_are_not_kept(postgres, postgres_url, dispatcher, receiver):
    name = postgres_url.rpartition("/")[2]
    hooks = dispatcher(PostgresStorage(postgres_url), transport=receiver)
    hooks.create_webhook(URL)
    postgres.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    postgres.execute(
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    hooks.start()
    publishes(hooks, "while read-only")
    postgres.execute(f"ALTER DATABASE {name} RESET default_transaction_read_only")
    assert_heals(hooks, receiver)


def test_every_table_can_be_replicated_logically(
    dispatcher, namesake_url, postgres_url, receiver, clock
):
    source, target = namesake_url, postgres_url
    hooks = dispatcher(
        PostgresStorage(source), transport=receiver, clock=clock, retry=ONCE, on_delivery=id
    )
    query(target, dump(source, "--schema-only"))
    query(source, "CREATE PUBLICATION p FOR ALL TABLES")
    with psycopg.connect(target, autocommit=True) as subscriber:
        subscriber.execute(f"CREATE SUBSCRIPTION s CONNECTION '{source}' PUBLICATION p")
        try:
            webhook, _ = hooks.create_webhook(URL, request_key="k")
            receiver.respond(500, 200)
            for n in range(3):
                hooks.send("a", n, dedupe_key=n, order_key="o")
            assert hooks.prune(before=clock.advance(1)) == 3
            hooks.send("a", "erased", tags=["user:1"]), hooks.send("a", "kept", tags=["user:2"])
            assert hooks.erase(tag="user:1", tenant=None) == 1
            hooks.delete_webhook(webhook.id)
            until(lambda: contents(target) == contents(source))
        finally:
            subscriber.execute("DROP SUBSCRIPTION s")


def test_a_connection_to_a_restored_copy_is_refused(dispatcher, postgres_url, namesake_url):
    hooks = dispatcher(PostgresStorage(postgres_url))
    hooks.create_webhook(URL)
    query(namesake_url, dump(postgres_url))
    with psycopg.connect(namesake_url) as host:
        with pytest.raises(InvalidInputError, match="another database"):
            hooks.publish("a", 1, connection=host)
        dispatcher(PostgresStorage(namesake_url)).publish("a", 1, connection=host)


def test_a_connection_to_a_physical_copy_is_refused(dispatcher, other_server):
    hooks = dispatcher(PostgresStorage(other_server.url()))
    hooks.create_webhook(URL)
    with cluster(standby_of=other_server) as copy:
        copy.promote()
        with psycopg.connect(copy.url()) as host:  # noqa: SIM117
            with pytest.raises(InvalidInputError, match="another database"):
                hooks.publish("a", 1, connection=host)


def test_a_database_that_was_dropped_and_made_again_is_accepted(
    dispatcher, postgres, postgres_url, receiver
):
    name = postgres_url.rpartition("/")[2]
    hooks = dispatcher(PostgresStorage(postgres_url), transport=receiver)
    with psycopg.connect(postgres_url) as host:
        hooks.publish("a", "first life", connection=host)
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")
    postgres.execute(f"CREATE DATABASE {name}")
    dispatcher(PostgresStorage(postgres_url)).create_webhook(URL)
    with psycopg.connect(postgres_url) as host:
        hooks.publish("a", "second life", connection=host)
    assert (hooks.drain(), sent(receiver)) == (1, ["second life"])
