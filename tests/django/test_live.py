"""The project outside tests: its migrations, its transactions and its worker."""

import signal
import subprocess
from importlib.resources import files

import pytest

from hookpost import MemoryStorage
from tests.django.conftest import database_setting
from tests.support.hooks import URL, history, open_storage
from tests.support.processes import until


def test_each_migration_of_the_storage_has_a_django_migration():
    applied = MemoryStorage().read(lambda tx: tx.run("SELECT name FROM hookpost_migrations", ()))
    modules = files("hookpost").joinpath("django/migrations").iterdir()
    assert {one.name for one in modules if one.name[0].isdigit()} == {
        f"{name}.py" for (name,) in applied
    }


def test_only_migrate_changes_the_schema_and_calls_join_the_hosts_transaction(shop, server):
    shop.settings["NOT_INSTALLED"] = ["fastapi", "jinja2"]
    shop.settings["INSTALLED_APPS"] = ["hookpost.django"]
    shop.settings["ROOT_URLCONF"] = None
    shop.run("""
        for call in (lambda: hooks.publish("a", 1), lambda: manage("hookpost_worker")):
            with refused("manage.py migrate"):
                call()
        with refused("not migrated"):
            hooks.drain()
        assert tables() == []
        manage("check", fail_level="WARNING")
        manage("migrate")
        manage("makemigrations", check=True)

        webhook, _ = hooks.create_webhook(RECEIVER)
        with transaction.atomic():
            hooks.update_webhook(webhook.id, description="undone")
            hooks.publish("a", "undone")
            for call in (hooks.drain, lambda: hooks.send("a", "refused")):
                with refused("could still roll back"):
                    call()
            transaction.set_rollback(True)
        transaction.set_autocommit(False)
        hooks.publish("a", "undone by hand", tags="t")
        transaction.rollback()
        transaction.set_autocommit(True)
        with transaction.atomic():
            hooks.publish("a", "kept")
        assert hooks.get_webhook(webhook.id) == webhook
        assert hooks.drain() == 1
        assert hooks.send("a", "sent")[0].status == "success"

        # The in-memory e-mail backend on a live site is not taken for a test run.
        import django.test
        from django.core.mail.backends.locmem import EmailBackend
        django.core.mail.outbox = []
        hooks.send("a", "still real")

        manage("flush", interactive=False)
        assert list(hooks.events()) == []
        manage("migrate", "hookpost", "zero")
        assert tables() == []
        manage("migrate")
        assert list(hooks.webhooks()) == []
    """)
    assert [request.data for request in server.requests] == ["kept", "sent", "still real"]


def test_migrate_adopts_the_tables_of_a_plain_storage_under_any_alias(
    shop, database, dispatcher, tmp_path
):
    plain = dispatcher(open_storage(database))
    plain.create_webhook(URL)
    shop.settings["DATABASES"] = {
        "default": database_setting(str(tmp_path / "other.db")),
        "hooks": shop.database,
    }
    shop.settings["HOOKPOST"] = {"database": "hooks"}
    shop.run("""
        manage("migrate", "hookpost", skip_checks=True)
        manage("migrate", "hookpost", database="hooks", skip_checks=True)
        assert tables() == []
        with refused("is not the one"):
            hooks.publish("a", 1, connection=connection)
        with transaction.atomic(using="hooks"):
            hooks.publish("a", 1)
    """)
    assert history(plain) == [(1, "pending")]


def test_migrate_makes_the_tables_whatever_the_routers_say_and_after_a_change_of_alias(
    shop_on, tmp_path
):
    shop = shop_on(tmp_path / "shop.db")
    shop.settings["DATABASES"]["hooks"] = database_setting(str(tmp_path / "hooks.db"))
    shop.settings |= {"INSTALLED_APPS": ["hookpost.django"], "ROOT_URLCONF": None}
    shop.run("""
        from django.test import override_settings

        class NothingElsewhere:
            def allow_migrate(self, alias, app_label, **hints):
                return alias == "default"

        routers = [NothingElsewhere()]
        with override_settings(HOOKPOST={"database": "hooks"}, DATABASE_ROUTERS=routers):
            manage("migrate")
            manage("migrate", database="hooks")
            hooks.publish("a", 1)
            manage("migrate", "hookpost", "zero", database="hooks")
            assert tables() == tables("hooks") == []
        manage("migrate")
        hooks.publish("a", 1)
    """)


def test_the_first_publish_of_a_process_waits_for_the_sqlite_lock(shop_on, tmp_path):
    shop = shop_on(tmp_path / "shop.db")
    shop.database["OPTIONS"] = {"timeout": 60}
    shop.run("""
        import sqlite3, threading

        with refused("manage.py migrate"), transaction.atomic():
            hooks.publish("a", 1)
        manage("migrate", "hookpost", skip_checks=True)
        worker = sqlite3.connect("shop.db", check_same_thread=False)
        worker.execute("BEGIN IMMEDIATE")
        threading.Timer(0.3, worker.rollback).start()
        with transaction.atomic():
            hooks.publish("a", 1)
    """)


def test_an_async_callback_runs_while_an_async_caller_waits_for_it(shop_on, tmp_path):
    shop = shop_on(tmp_path / "shop.db")
    shop.settings["HOOKPOST"]["on_delivery"] = "shop.hooks.anote_delivery"
    shop.run("""
        import asyncio
        from asgiref.sync import async_to_sync
        from django.contrib.auth.models import Group

        async def send(data):
            async with hooks:
                await hooks.apublish("a", data)

        manage("migrate", skip_checks=True)
        hooks.create_webhook(RECEIVER)
        asyncio.run(send("from a script"))
        assert Group.objects.count() == 1
        async_to_sync(send)("from a view under WSGI")
        assert Group.objects.count() == 2
    """)


def test_a_deleted_webhooks_secrets_leave_the_sqlite_files(shop_on, tmp_path):
    shop = shop_on(tmp_path / "shop.db")
    shop.database["OPTIONS"]["init_command"] = "PRAGMA secure_delete = OFF"
    shop.run("""
        import glob, subprocess

        def is_in_files(text):
            # Opening and closing the files here would drop this process's locks on them.
            return subprocess.call(["grep", "-qF", text, *glob.glob("shop.db*")]) == 0

        manage("migrate", "hookpost", skip_checks=True)
        # These overflow into pages of their own, which are freed whole.
        headers = {f"X-Token-{n}": "a-token" * 250 for n in range(4)}
        webhook, secret = hooks.create_webhook(RECEIVER, headers=headers, description="d" * 500)
        assert is_in_files(secret) and is_in_files("a-token")
        with transaction.atomic():
            hooks.delete_webhook(webhook.id)
        assert not is_in_files(secret) and not is_in_files("a-token")
        assert connection.cursor().execute("PRAGMA secure_delete").fetchall() == [(0,)]
    """)


def test_a_worker_is_not_started_while_the_apps_load(shop_on, tmp_path):
    (tmp_path / "eager.py").write_text("from hookpost.django import hooks; hooks.start()")
    shop = shop_on(tmp_path / "shop.db")
    shop.settings["INSTALLED_APPS"] = ["hookpost.django", "eager"]
    with pytest.raises(AssertionError, match=r"at the end of wsgi\.py"):
        shop.run("")


@pytest.mark.parametrize(
    ("without", "callback"), [([], "note_delivery"), (["psycopg"], "anote_delivery")]
)
def test_the_worker_and_its_callbacks_outlive_their_connections(
    shop_on, postgres, postgres_url, live, without, callback
):
    """Without psycopg, Django takes psycopg2, and the worker uses Django's connections."""
    shop, name = shop_on(postgres_url), postgres_url.rpartition("/")[2]
    shop.settings |= {"NOT_INSTALLED": without, "ROOT_URLCONF": None}
    shop.settings["HOOKPOST"]["on_delivery"] = f"shop.hooks.{callback}"
    shop.database["CONN_MAX_AGE"] = None
    shop.run("manage('migrate'); hooks.create_webhook(RECEIVER); hooks.publish('a', 0)")

    def noted():
        return sorted(one for (one,) in postgres.execute("SELECT name FROM auth_group", name))

    def is_settled():
        return noted() and not postgres.execute("SELECT 1 FROM hookpost_calls", name)

    with shop.start("hookpost_worker", stderr=subprocess.PIPE) as worker:
        until(is_settled)
        postgres.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
        )
        live(open_storage(postgres_url)).publish("a", 1)
        until(lambda: len(noted()) == 2)
        assert noted() == ["delivered 0", "delivered 1"]
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(60) == 0
        assert "Traceback" not in worker.stderr.read()
