"""Code that passes `connection=` is tested inside a transaction that the test rolls back."""

import asyncio
import contextlib
import sqlite3

import aiosqlite
import asyncpg
import psycopg
import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from hookpost import InvalidInputError, NewEvent
from hookpost.storage.postgres import PostgresStorage
from hookpost.testing import StorageContract, storage_on
from tests.support.hooks import URL, history, sent

SAVEPOINTS = {"join_transaction_mode": "create_savepoint"}


@pytest.fixture
def url_for(request, tmp_path):
    def url_for(driver):
        if "sqlite" in driver:
            return f"sqlite+{driver}:///{tmp_path}/shop.db"
        return request.getfixturevalue("postgres_url").replace(":", f"+{driver}:", 1)

    return url_for


def hookpost_tables(url):
    """Those that another connection sees."""
    url = url.replace("+aiosqlite", "").replace("+asyncpg", "+psycopg")
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        return [name for name in sa.inspect(connection).get_table_names() if "hookpost" in name]


@contextlib.contextmanager
def rolled_back(url):
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        transaction = connection.begin()
        with Session(connection, **SAVEPOINTS) as session:
            yield session
        transaction.rollback()


@pytest.fixture(scope="module")
def migrated_url(postgres):
    postgres.execute("CREATE DATABASE migrated_beforehand")
    PostgresStorage(url := postgres.url("migrated_beforehand"))
    yield url.replace(":", "+psycopg2:", 1)
    postgres.execute("DROP DATABASE migrated_beforehand WITH (FORCE)")


class TestStorageOn(StorageContract):
    @pytest.fixture(params=["sqlite", "postgres"])
    def storage(self, request, url_for):
        on_sqlite = request.param == "sqlite"
        url = url_for("pysqlite") if on_sqlite else request.getfixturevalue("migrated_url")
        with rolled_back(url) as session:
            yield storage_on(session)


@pytest.mark.parametrize("driver", ["pysqlite", "psycopg", "psycopg2"])
def test_a_session_sends_what_it_commits_and_the_test_leaves_nothing(
    driver, url_for, dispatcher, receiver
):
    called = []
    with rolled_back(url_for(driver)) as session:
        hooks = dispatcher(storage_on(session), transport=receiver, on_delivery=called.append)
        hooks.create_webhook(URL)
        hooks.publish("a", "undone", connection=session)
        session.rollback()
        hooks.publish("a", "kept", connection=session)
        session.commit()
        with Session(session.bind, **SAVEPOINTS) as another, another.begin():
            hooks.publish_many([NewEvent("a", 1), NewEvent("a", 2)], connection=another)
        assert hooks.drain() == len(called) == 3
        assert sent(receiver) == ["kept", 1, 2]
        assert history(hooks) == [(1, "success")] * 3
    assert hookpost_tables(url_for(driver)) == []


@pytest.mark.parametrize("driver", ["aiosqlite", "asyncpg", "psycopg"])
def test_an_async_session_does_the_same(driver, url_for, dispatcher, receiver):
    async def scenario():
        called = []

        async def on_delivery(row):
            called.append((await hooks.aget_event(row.system_event_id)).data)

        engine = create_async_engine(url_for(driver), poolclass=sa.NullPool)
        async with engine.connect() as connection:
            await connection.begin()
            session = AsyncSession(connection, **SAVEPOINTS)
            hooks = dispatcher(storage_on(session), transport=receiver, on_delivery=on_delivery)
            await hooks.apublish("a", "for nobody", connection=session)
            await session.commit()
            webhook, _ = await hooks.acreate_webhook(URL, rate_limit=1000.5)
            await hooks.apublish("a", "undone", connection=session)
            await session.rollback()
            await hooks.apublish("a", "kept", connection=session, order_key=1, tags="t")
            await session.commit()
            assert await hooks.adrain() == 1
            assert sent(receiver) == called == ["kept"]
            assert [row.status async for row in hooks.adeliveries(webhook.id)] == ["success"]
            with pytest.raises(InvalidInputError, match="adrain for drain"):
                hooks.get_webhook(webhook.id)
            assert await asyncio.to_thread(hooks.erase, tag="t", tenant=None) == 1

    asyncio.run(scenario())
    assert hookpost_tables(url_for(driver)) == []


@pytest.mark.parametrize("driver", ["sqlite3", "aiosqlite", "psycopg", "asyncpg"])
def test_a_bare_connection_gets_a_transaction_that_is_never_committed(
    driver, request, url_for, tmp_path, dispatcher, receiver
):
    is_sqlite = "sqlite" in driver
    address = tmp_path / "shop.db" if is_sqlite else request.getfixturevalue("postgres_url")

    async def done(value):
        return await value if hasattr(value, "__await__") else value

    async def scenario():
        called = []

        async def on_delivery(row):
            called.append(row.status)

        connect = {
            "sqlite3": sqlite3.connect,
            "aiosqlite": aiosqlite.connect,
            "psycopg": lambda url: psycopg.connect(url, autocommit=True),
            "asyncpg": asyncpg.connect,
        }[driver]
        connection = await done(connect(address))
        try:
            hooks = dispatcher(storage_on(connection), transport=receiver, on_delivery=on_delivery)
            await hooks.acreate_webhook(URL)
            await hooks.apublish("a", 0, connection=connection)
            await asyncio.gather(*(hooks.apublish("a", n) for n in (1, 2)))
            assert await hooks.adrain() == 3
            assert called == ["success"] * 3
        finally:
            await done(connection.close())

    asyncio.run(scenario())
    assert hookpost_tables(url_for("pysqlite" if is_sqlite else "psycopg")) == []


def test_a_rollback_of_everything_leaves_an_empty_storage(dispatcher):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        hooks = dispatcher(storage_on(connection))
        hooks.publish("a", 1, connection=connection)
        connection.rollback()
        assert list(hooks.events()) == []


def test_another_connection_is_refused(dispatcher):
    with contextlib.ExitStack() as stack:
        own, other = (stack.enter_context(contextlib.closing(sqlite3.connect(""))) for _ in "ab")
        with pytest.raises(InvalidInputError, match="is not the one that the storage is on"):
            dispatcher(storage_on(own)).publish("a", 1, connection=other)
    with pytest.raises(InvalidInputError, match="connection must be a sqlite3"):
        storage_on("shop.db")


def test_the_tests_transaction_keeps_its_settings(postgres_url, dispatcher):
    ours = "SELECT name, setting FROM pg_settings WHERE name !~ 'plpgsql' ORDER BY name"
    with contextlib.closing(psycopg.connect(postgres_url)) as connection:
        connection.execute("SET LOCAL lock_timeout = '7s'; SET LOCAL enable_hashjoin = off")
        before = connection.execute(ours).fetchall()
        storage = storage_on(connection)
        hooks = dispatcher(storage)
        hooks.create_webhook(URL)
        assert storage.read(lambda tx: tx.run("SHOW enable_seqscan", ())) == [("off",)]
        with pytest.raises(LookupError):
            hooks.get_webhook("0" * 32)
        assert connection.execute(ours).fetchall() == before
