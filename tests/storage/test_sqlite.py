import sqlite3
from contextlib import closing

import pytest

from hookpost import InvalidInputError, SQLiteStorage, StorageError
from tests.support.gate import Gate
from tests.support.hooks import URL, history
from tests.support.processes import run_python, until


@pytest.fixture
def path(tmp_path):
    return tmp_path / "hooks.db"


def test_every_new_file_is_readable_by_its_owner_only(dispatcher, path):
    dispatcher(SQLiteStorage(path)).create_webhook(URL)
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_commits_are_synced_in_wal_mode(path):
    with closing(SQLiteStorage(path)) as storage:
        settings = storage.write(
            lambda tx: [tx.run(f"PRAGMA {name}", ()) for name in ("journal_mode", "synchronous")]
        )
    assert settings == [[("wal",)], [(2,)]]


def corrupt(path):
    path.write_bytes(b"not a database" * 500)


def read_only(path):
    path.chmod(0o400)


def newer(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE hookpost_migrations SET name = '9999_future'")


@pytest.mark.parametrize(
    ("spoil", "cause"), [(corrupt, "not a database"), (read_only, "read-only"), (newer, "newer")]
)
def test_a_file_that_cannot_be_used_is_refused_and_left_untouched(path, spoil, cause):
    SQLiteStorage(path).close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StorageError, match=cause):
        SQLiteStorage(path)
    assert path.read_bytes() == before


def test_a_path_that_names_no_file_is_refused(tmp_path):
    for path in ("", None, ":memory:", "sqlite:///hooks.db"):
        with pytest.raises(InvalidInputError, match=r"^path "):
            SQLiteStorage(path)
    for path in (tmp_path, tmp_path / "missing" / "hooks.db"):
        with pytest.raises(StorageError, match=tmp_path.name):
            SQLiteStorage(path)


def test_deleting_a_webhook_erases_its_secret_from_the_files(dispatcher, path):
    hooks = dispatcher(SQLiteStorage(path))
    webhook, secret = hooks.create_webhook(URL)
    hooks.delete_webhook(webhook.id)
    assert not any(secret.encode() in file.read_bytes() for file in path.parent.iterdir())


def test_a_locked_database_refuses_publishes_and_the_worker_keeps_its_results(dispatcher, path):
    hooks = dispatcher(SQLiteStorage(path, timeout=0.1), transport=(gate := Gate()))
    hooks.create_webhook(URL)
    hooks.publish("a", 1)
    hooks.start()
    held = gate.nth(0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        held.set_result(200)
        with pytest.raises(StorageError, match="locked"):
            hooks.publish("a", 2)
        assert "locked" in until(lambda: hooks.stats().problems)[0]
    until(lambda: hooks.stats().healthy)
    assert (history(hooks), len(gate.held)) == ([(1, "success")], 1)


def test_a_full_disk_refuses_publishes_and_the_worker_keeps_its_results(path):
    code = """
        import resource, sys, pytest
        from hookpost import *
        from tests.support.gate import Gate
        from tests.support.hooks import URL, history
        from tests.support.processes import until
        hooks = Dispatcher(SQLiteStorage(sys.argv[1]), transport=(gate := Gate()))
        hooks.create_webhook(URL); hooks.publish("a", 1); hooks.start()
        held, usual = gate.nth(0), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
        held.set_result(200)
        with pytest.raises(StorageError):
            hooks.publish("a", 2)
        until(lambda: not hooks.stats().healthy)
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        until(lambda: hooks.stats().healthy)
        print(history(hooks) == [(1, "success")], len(gate.held), len(list(hooks.events())))
    """
    assert run_python(code, path).split() == ["True", "1", "1"]
