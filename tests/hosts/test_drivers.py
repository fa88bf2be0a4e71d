"""Connections and URLs as hosts really have them."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import aiosqlite
import anyio
import psycopg
import pytest
import sqlalchemy
from sqlalchemy.orm import Session

from hookpost import ConflictError, InvalidInputError, NewEvent, StorageError
from hookpost.storage.postgres import PostgresStorage
from tests.support.databases import alchemy_url
from tests.support.hooks import sent
from tests.support.postgres import PASSWORD


@pytest.fixture
def make_engine():
    def make(url, **options):
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, **options)

    return make


def assert_joins_transactions(hooks, receiver, host):
    hooks.publish("a", "rolled back", connection=host)
    host.rollback()
    for _ in range(2):
        hooks.publish("a", "100% é", dedupe_key="k", order_key="o", connection=host)
    hooks.publish_many([NewEvent("a", n, order_key="o") for n in range(5)], connection=host)
    assert hooks.drain() == 0
    host.commit()
    hooks.drain()
    assert sent(receiver) == ["100% é", 0, 1, 2, 3, 4]


@pytest.mark.parametrize("shape", [sqlalchemy.Engine.connect, Session])
def test_sqlalchemy_works_with_pg8000(hooks_at, make_engine, postgres_url, receiver, shape):
    with shape(make_engine(alchemy_url(postgres_url, "pg8000"))) as host:
        assert_joins_transactions(hooks_at(postgres_url), receiver, host)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2", "pg8000"])
def test_sqlalchemy_works_with_streamed_results(
    hooks_at, make_engine, postgres_url, receiver, driver
):
    options = {"stream_results": True}
    with Session(make_engine(alchemy_url(postgres_url, driver), execution_options=options)) as host:
        assert_joins_transactions(hooks_at(postgres_url), receiver, host)


def test_a_session_with_binds_works_or_says_what_to_pass(hooks_at, make_engine, database, receiver):
    hooks, orders = hooks_at(database), sqlalchemy.Table("orders", sqlalchemy.MetaData())
    with Session(binds={orders: make_engine(alchemy_url(database))}) as host:
        with pytest.raises(InvalidInputError, match=r"session\.connection\("):
            hooks.publish("a", 0, connection=host)
        hooks.publish("a", 1, connection=host.connection(bind_arguments={"clause": orders}))
        host.commit()
    assert (hooks.drain(), sent(receiver)) == (1, [1])


def test_text_factory_bytes_works_through_sqlalchemy(hooks_at, make_engine, tmp_path, receiver):
    hooks = hooks_at(path := str(tmp_path / "app.db"))
    with make_engine(alchemy_url(path)).connect() as host:
        host.connection.driver_connection.text_factory = bytes
        assert_joins_transactions(hooks, receiver, host)
        assert host.exec_driver_sql("SELECT 'theirs'").scalar() == b"theirs"


def test_text_factory_bytes_works_through_aiosqlite(hooks_at, tmp_path, receiver):
    async def main():
        async with aiosqlite.connect(path) as host:
            host.text_factory = bytes
            for _ in range(2):
                await hooks.apublish("a", 1, dedupe_key="k", order_key="o", connection=host)
            await host.commit()
            assert host.text_factory is bytes

    hooks = hooks_at(path := str(tmp_path / "app.db"))
    asyncio.run(main())
    assert (hooks.drain(), sent(receiver)) == (1, [1])


def test_unrelated_serializable_transactions_never_abort_each_other(hooks_at, postgres_url):
    hooks = hooks_at(postgres_url)
    with psycopg.connect(postgres_url) as one, psycopg.connect(postgres_url) as other:
        one.isolation_level = other.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        for round in range(10):
            for step in range(2):
                for name, host in (("one", one), ("other", other)):
                    key = f"{name}.{round}.{step}"
                    hooks.publish("a", key, dedupe_key=key, order_key=name, connection=host)
            one.commit(), other.commit()
    assert hooks.drain() == 40


@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("postgres", ""),
        ("postgresql+asyncpg", "?ssl=disable"),
        ("postgresql+asyncpg", "?ssl=prefer&prepared_statement_cache_size=0"),
        ("postgresql+psycopg2", "?sslmode=prefer&application_name=shop"),
    ],
)
def test_the_urls_that_hosts_already_have_work(hooks_at, postgres_url, scheme, options):
    hooks = hooks_at(postgres_url.replace("postgresql", scheme) + options)
    assert hooks.send("a", 1)[0].status == "success"


def test_tls_that_a_url_asks_for_is_never_dropped(postgres_url):
    def assert_refused(option):
        # This server has no TLS.
        with pytest.raises(StorageError, match=r"SSL|certificate"):
            PostgresStorage(f"{alchemy_url(postgres_url, 'asyncpg')}?{option}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(assert_refused, ["ssl=require", "ssl=true", "ssl=verify-full"]))


def test_an_option_that_cannot_be_used_is_named_and_the_password_is_not_blamed(postgres_url):
    with pytest.raises(InvalidInputError, match="pool_colour") as caught:
        PostgresStorage(f"{postgres_url}?pool_colour=red")
    assert "password" not in str(caught.value)
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("size", [1, 2])
def test_a_conflict_undoes_no_publish_beside_it_on_one_connection(hooks_at, database, size):
    hooks = hooks_at(database)
    hooks.publish("old", 0, dedupe_key="taken")
    keys = ["taken", None, None, None]
    batches = [
        [NewEvent("a", n, dedupe_key=key), NewEvent("b", n)][:size] for n, key in enumerate(keys)
    ]

    async def main():
        connect = psycopg.AsyncConnection.connect if "://" in database else aiosqlite.connect
        host = await connect(database)
        calls = [hooks.apublish_many(batch, connection=host) for batch in batches]
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        await host.commit()
        await host.close()
        return outcomes

    refusal, *published = asyncio.run(main())
    assert isinstance(refusal, ConflictError)
    stored = {event.id for event in hooks.events() if event.type != "old"}
    assert stored == {event.id for batch in published for event in batch}


def test_one_events_conflict_undoes_none_of_another_tasks_writes(hooks_at, tmp_path):
    hooks = hooks_at(path := str(tmp_path / "app.db"))
    hooks.publish("old", 0, dedupe_key="taken")

    async def main():
        async with aiosqlite.connect(path) as host:
            await host.execute("CREATE TABLE orders (id)")
            call = asyncio.create_task(hooks.apublish("a", 1, dedupe_key="taken", connection=host))
            written = 0
            while not call.done():
                await host.execute("INSERT INTO orders VALUES (1)")
                written += 1
            assert isinstance(call.exception(), ConflictError)
            assert await host.execute_fetchall("SELECT count(*) FROM orders") == [(written,)]

    asyncio.run(main())


def test_a_publish_that_is_cancelled_as_it_begins_leaves_no_transaction_open(hooks_at, tmp_path):
    hooks = hooks_at(path := str(tmp_path / "app.db"))
    began = threading.Event()

    def begin_slowly(sql):
        if sql == "BEGIN IMMEDIATE":
            began.set()
            time.sleep(1)

    async def main():
        async with aiosqlite.connect(path, isolation_level=None) as host:
            await host.set_trace_callback(begin_slowly)
            call = asyncio.create_task(hooks.apublish("a", 1, connection=host))
            await asyncio.to_thread(began.wait, 30)
            call.cancel()
            await asyncio.wait([call])
            await host.execute("SELECT 1")
            assert call.cancelled() and not host.in_transaction

    asyncio.run(main())


def test_a_publish_past_an_anyio_deadline_waits_for_its_end_without_spinning(
    hooks_at, tmp_path, monkeypatch
):
    hooks, waits, wait = hooks_at(path := str(tmp_path / "app.db")), [], asyncio.wait
    monkeypatch.setattr(asyncio, "wait", lambda *a, **k: waits.append(1) or wait(*a, **k))

    async def main():
        async with aiosqlite.connect(path, timeout=1) as host, aiosqlite.connect(path) as other:
            await other.execute("BEGIN IMMEDIATE")
            with anyio.move_on_after(0.1) as scope:
                await hooks.apublish("a", 1, connection=host)
            assert scope.cancelled_caught

    asyncio.run(main())
    assert 0 < len(waits) < 500
