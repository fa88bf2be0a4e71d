import compileall
import contextlib
import itertools

import pytest
from hypothesis import HealthCheck, settings

from hookpost import Dispatcher, MemoryStorage, SQLiteStorage
from hookpost.storage.postgres import PostgresStorage
from tests.support import postgres as postgres_server
from tests.support.hooks import LOOPBACK, URL, open_storage
from tests.support.processes import ROOT, missing
from tests.support.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
_numbers = itertools.count()


def pytest_configure():
    # Where PYTHONDONTWRITEBYTECODE is set, each of the many child processes would compile it anew.
    compileall.compile_dir(ROOT / "src", quiet=2)


@pytest.fixture(scope="session")
def postgres():
    if not postgres_server.find_programs():
        missing("PostgreSQL")
    # Tests that crash a server start their own.
    with postgres_server.cluster(fsync="off", full_page_writes="off") as cluster:
        yield cluster


@pytest.fixture
def postgres_url(postgres):
    name = f"test_{next(_numbers)}"
    postgres.execute(f"CREATE DATABASE {name}")
    yield postgres.url(name)
    postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """The address of a new database that several processes can open."""
    if request.param == "sqlite":
        return str(tmp_path / "hooks.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def make_storage(request, tmp_path):
    def make():
        name = f"test_{next(_numbers)}"
        if request.param == "memory":
            storage = MemoryStorage()
        elif request.param == "sqlite":
            storage = SQLiteStorage(tmp_path / f"{name}.db")
        else:
            storage = PostgresStorage(url, schema=name)
        return stack.enter_context(contextlib.closing(storage))

    url = request.param == "postgres" and request.getfixturevalue("postgres").url()
    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def storage(make_storage):
    return make_storage()


@pytest.fixture
def clock(hookpost_clock):
    return hookpost_clock


@pytest.fixture
def receiver(hookpost_receiver):
    return hookpost_receiver


@pytest.fixture
def dispatcher():
    """Makes dispatchers, and closes them after the test."""
    with contextlib.ExitStack() as stack:

        def make(storage=None, **options):
            made = Dispatcher(storage or MemoryStorage(), **options)
            stack.callback(made.close)
            stack.callback(made.stop, 0)
            return made

        yield make


@pytest.fixture
def fake(dispatcher, storage, clock, receiver):
    """Makes dispatchers on each backend, with the fake clock and receiver."""
    return lambda **options: dispatcher(
        storage, **{"clock": clock, "transport": receiver, **options}
    )


@pytest.fixture
def hooks(fake):
    return fake()


@pytest.fixture
def live(dispatcher):
    """Makes dispatchers that may dial loopback."""
    return lambda storage=None, **options: dispatcher(storage, **LOOPBACK | options)


@pytest.fixture
def serve():
    """Makes loopback receivers, and stops them after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Server(*arguments, **options))


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def hooks_at(dispatcher, receiver):
    def hooks_at(address):
        hooks = dispatcher(open_storage(address), transport=receiver)
        hooks.create_webhook(URL)
        return hooks

    return hooks_at
