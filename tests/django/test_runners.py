"""The project's own tests, in `project/shop`, pass under each runner and touch nothing real."""

import sys

import pytest

from tests.django.conftest import PROJECT
from tests.support.hooks import URL, history, open_storage
from tests.support.processes import output

PYTEST = (sys.executable, "-m", "pytest", "-q", "-c", "/dev/null", "-p", "no:cacheprovider")
# Loading every plugin that is installed would take longer than the tests.
PLUGINS = ("--disable-plugin-autoload", "-p", "pytest_django.plugin")


@pytest.mark.parametrize(
    ("database", "runner"),
    [
        ("sqlite", "test"),
        ("sqlite", "pytest --nomigrations -p hookpost"),
        ("postgres", "test --parallel 2"),
        ("postgres", "pytest"),
    ],
    indirect=["database"],
)
def test_the_tests_pass_and_reach_neither_the_real_database_nor_the_network(
    shop, database, runner, live, server, request
):
    real = live(open_storage(database))
    real.create_webhook(f"{server.url}/a-customer")
    real.publish("a", "queued on the live site")
    shop.database["ATOMIC_REQUESTS"] = True
    shop.settings["HOOKPOST"]["transport"] = "shop.hooks.transport"

    name, *flags = runner.split()
    if name == "test":
        shop.manage("test", "shop", "--noinput", *flags)
    else:
        files = [PROJECT / "shop/tests.py", PROJECT / "shop/plain_functions.py"]
        output(*PYTEST, *PLUGINS, "--confcutdir", PROJECT, *flags, *files, **shop.options)

    assert [(one.path, one.data) for one in server.requests] == [("/asked-for", "real")]
    assert history(real) == [(1, "pending")]
    if "://" in database:
        names = request.getfixturevalue("postgres").execute("SELECT datname FROM pg_database")
        assert [name for (name,) in names if name.startswith("test_test_")] == []


def test_a_run_that_makes_no_test_database_is_kept_from_the_real_one(shop_on, tmp_path, live):
    real = live(open_storage(path := str(tmp_path / "shop.db")))
    real.create_webhook(URL)
    shop = shop_on(path)
    shop.settings |= {"INSTALLED_APPS": ["hookpost.django"], "ROOT_URLCONF": None}
    shop.manage("test", "shop.without_a_database")
    assert history(real) == []
