"""Alembic's autogenerate takes hookpost's tables for leftovers, and drops them."""

import contextlib

import pytest
import sqlalchemy
from alembic import command
from alembic.config import Config

from hookpost import StorageError
from tests.support.databases import alchemy_url, contents, is_postgres, query, table_names
from tests.support.hooks import URL, open_storage
from tests.support.released import restore

QUIET = 'include_name=lambda name, *_: not (name or "").startswith("hookpost_")'


def autogenerate_and_upgrade(folder, database, option=""):
    """Do as a host with one model does, in a project as `alembic init` makes it."""
    config = Config(folder / "alembic.ini")
    command.init(config, str(folder / "alembic"))
    environment = folder / "alembic" / "env.py"
    model = "sa.Table('orders', sa.MetaData(), sa.Column('id', sa.Integer)).metadata"
    text = environment.read_text()
    text = text.replace("target_metadata = None", f"import sqlalchemy as sa; metadata = {model}")
    text = text.replace("=target_metadata", "=metadata" + (option and f", {option}"))
    environment.write_text(text)
    # Without a file, the project's environment leaves this process's logging alone.
    config = Config()
    config.set_main_option("script_location", str(folder / "alembic"))
    config.set_main_option("sqlalchemy.url", alchemy_url(database))
    command.revision(config, autogenerate=True)
    command.upgrade(config, "head")


@pytest.fixture(params=["new", "upgraded"])
def installed(request, dispatcher, database):
    if request.param == "upgraded":
        restore(database)
    with contextlib.closing(dispatcher(open_storage(database))) as hooks:
        hooks.create_webhook(URL)
        hooks.publish("a", 1)
    return database


def test_autogenerate_drops_nothing_or_else_hookpost_refuses_to_start_empty(installed, tmp_path):
    before = contents(installed)
    if is_postgres(installed):
        with pytest.raises(sqlalchemy.exc.DBAPIError, match="depend"):
            autogenerate_and_upgrade(tmp_path, installed)
        assert contents(installed) == before
    else:
        autogenerate_and_upgrade(tmp_path, installed)
        with pytest.raises(StorageError, match="dropped"):
            open_storage(installed)
        assert table_names(installed) == []


def test_the_documented_line_keeps_autogenerate_quiet(installed, tmp_path):
    before = contents(installed)
    autogenerate_and_upgrade(tmp_path, installed, QUIET)
    assert (query(installed, "SELECT * FROM orders"), contents(installed)) == ([], before)


@pytest.mark.parametrize("which", ["all", "hookpost_jobs", "hookpost_migrations"])
def test_tables_that_were_dropped_by_force_are_not_made_again_empty(database, which):
    open_storage(database).close()
    dropped = table_names(database) if which == "all" else [which]
    for name in dropped:
        query(database, f"DROP TABLE {name} {'CASCADE' if is_postgres(database) else ''}")
    with pytest.raises(StorageError, match="dropped"):
        open_storage(database)
    assert not set(dropped) & set(table_names(database))
