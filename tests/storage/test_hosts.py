"""`connection=`, on every driver."""

import asyncio
import contextlib
import inspect
import sqlite3

import aiosqlite
import asyncpg
import psycopg
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from hookpost import ConflictError, InvalidInputError, NewEvent
from tests.support.hooks import open_storage, sent
from tests.support.processes import run_python


async def done(outcome):
    return await outcome if inspect.isawaitable(outcome) else outcome


@contextlib.asynccontextmanager
async def connect(kind, address):
    driver, _, shape = kind.partition(" ")
    if not shape:
        opener = {
            "sqlite3": sqlite3.connect,
            "aiosqlite": aiosqlite.connect,
            "psycopg": psycopg.connect,
            "async-psycopg": psycopg.AsyncConnection.connect,
        }[driver]
        host, engine = await done(opener(address)), None
    else:
        url = f"{driver}://{address.partition('://')[2] or '/' + address}"
        is_async = shape.startswith("Async")
        engine = (create_async_engine if is_async else sqlalchemy.create_engine)(url)
        session = AsyncSession if is_async else Session
        host = session(engine) if shape.endswith("Session") else await done(engine.connect())
    try:
        yield host
    finally:
        await done(host.close())
        await done(engine and engine.dispose())


KINDS = [
    *("sqlite3", "aiosqlite", "sqlite Connection", "sqlite Session"),
    *("sqlite+aiosqlite AsyncConnection", "sqlite+aiosqlite AsyncSession"),
    *("psycopg", "async-psycopg", "postgresql+psycopg Session", "postgresql+psycopg2 Connection"),
    *("postgresql+psycopg AsyncSession", "postgresql+asyncpg AsyncConnection"),
    "postgresql+asyncpg AsyncSession",
]


@pytest.mark.parametrize("kind", KINDS)
def test_an_event_commits_or_rolls_back_with_the_host(request, tmp_path, hooks_at, receiver, kind):
    on_sqlite = "sqlite" in kind
    address = str(tmp_path / "app.db") if on_sqlite else request.getfixturevalue("postgres_url")
    hooks = hooks_at(address)
    is_async = "async" in kind.lower() or kind == "aiosqlite"
    publish = hooks.apublish if is_async else hooks.publish

    async def main():
        async with connect(kind, address) as host:
            await done(publish("a", "rolled back", connection=host))
            await done(host.rollback())
            await done(publish("a", "100% ? :a", dedupe_key="k", order_key="o", connection=host))
            with pytest.raises(ConflictError):
                await hooks.apublish_many(
                    [NewEvent("a", "undone"), NewEvent("b", 1, dedupe_key="k")], connection=host
                )
            await hooks.apublish_many([NewEvent("a", 2, order_key="o")] * 5, connection=host)
            assert list(hooks.events()) == []
            await done(host.commit())
            if is_async:
                with pytest.raises(InvalidInputError, match="apublish"):
                    hooks.publish("a", 1, connection=host)

    asyncio.run(main())
    hooks.drain()
    assert sent(receiver) == ["100% ? :a", 2, 2, 2, 2, 2]


def test_on_an_autocommit_connection_the_call_is_its_own_transaction(database, hooks_at):
    hooks = hooks_at(database)
    if "://" in database:
        host = psycopg.connect(database, autocommit=True, row_factory=psycopg.rows.dict_row)
    else:
        host = sqlite3.connect(database, isolation_level=None)
        host.row_factory = lambda cursor, row: {"row": row}
    with contextlib.closing(host):
        factory = host.row_factory
        hooks.publish("a", 1, connection=host)
        assert (hooks.drain(), host.row_factory) == (1, factory)


@pytest.mark.parametrize("psycopg_version", [2, 3])
def test_django_commits_or_rolls_back_its_events(database, hooks_at, receiver, psycopg_version):
    hooks = hooks_at(database)
    code = """
        import asyncio, sys, django, psycopg
        from tests.support.hooks import open_storage
        from hookpost import Dispatcher
        address, hooks = sys.argv[1], Dispatcher(open_storage(sys.argv[1]))
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": address}
        if "://" in address:
            options = psycopg.conninfo.conninfo_to_dict(address)
            database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname")}
            database["OPTIONS"] = options
        from django.conf import settings
        from django.db import connection, transaction
        settings.configure(DATABASES={"default": database})
        if sys.argv[2] == "2":
            sys.modules["psycopg"] = None
        connection.ensure_connection()
        sys.modules["psycopg"] = psycopg
        assert ("psycopg2" in repr(type(connection.connection))) == (
            "://" in address and sys.argv[2] == "2"
        )
        hooks.publish("a", "autocommit 100%", connection=connection)
        with transaction.atomic():
            with transaction.atomic():
                hooks.publish("a", "rolled back", connection=connection)
                transaction.set_rollback(True)
            hooks.publish("a", "atomic", connection=connection)
            assert len(list(hooks.events())) == 1
        asyncio.run(hooks.apublish("a", "async", connection=connection))
    """
    run_python(code, database, psycopg_version)
    hooks.drain()
    assert sorted(sent(receiver)) == ["async", "atomic", "autocommit 100%"]


def test_a_connection_to_another_database_is_refused(database, hooks_at, tmp_path, request):
    hooks = hooks_at(database)
    open_storage(str(tmp_path / "other.db")).close()
    others = [sqlite3.connect(tmp_path / "other.db"), sqlite3.connect(":memory:")]
    if "://" in database:
        url = request.getfixturevalue("postgres").url()
        open_storage(url).close()
        others.append(psycopg.connect(url))
    for other in others:
        with contextlib.closing(other), pytest.raises(InvalidInputError, match="another database"):
            hooks.publish("a", 1, connection=other)


def test_tasks_with_their_own_sqlite3_connections_do_not_lock_each_other_out(tmp_path, hooks_at):
    async def task(n):
        with contextlib.closing(sqlite3.connect(path, timeout=1)) as host, host:
            await hooks.apublish("a", n, connection=host)

    async def main():
        await asyncio.gather(*map(task, range(10)))

    hooks = hooks_at(path := str(tmp_path / "app.db"))
    asyncio.run(main())
    assert hooks.drain() == 10


def test_a_cancelled_publish_stops_waiting_for_a_key_and_leaves_nothing(postgres_url, hooks_at):
    async def main():
        host = await asyncpg.connect(postgres_url)
        batch = [NewEvent("a", "undone"), NewEvent("a", 1, dedupe_key="k")]
        async with host.transaction():
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(hooks.apublish_many(batch, connection=host), 0.3)
            await hooks.apublish("a", "kept", connection=host)
        await host.close()

    hooks = hooks_at(postgres_url)
    with contextlib.closing(psycopg.connect(postgres_url)) as holder:
        hooks.publish("a", 1, dedupe_key="k", connection=holder)
        asyncio.run(main())
    assert [event.data for event in hooks.events()] == ["kept"]
    with psycopg.connect(postgres_url) as host, host.pipeline():  # noqa: SIM117
        with pytest.raises(InvalidInputError, match="pipeline"):
            hooks.publish("a", 1, connection=host)
