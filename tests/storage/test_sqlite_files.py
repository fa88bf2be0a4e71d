"""What other programs do to a SQLite file loses nothing."""

import os
import random
import shutil
import sqlite3
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from hookpost import NewEvent, SQLiteStorage, StorageError
from tests.support.databases import query
from tests.support.hooks import URL
from tests.support.processes import python, run_python, until

# Closing the file in this process would drop SQLite's locks on it.
FINDER = """
    import sys
    print("found" if sys.argv[2].encode() in open(sys.argv[1], "rb").read() else "gone")
"""
CHECKPOINTER = """
    import contextlib, sqlite3, sys
    db = sqlite3.connect(sys.argv[1], isolation_level=None)
    db.execute("PRAGMA mmap_size = 1000000000")
    for line in sys.stdin:
        with contextlib.suppress(sqlite3.OperationalError):
            db.execute(line).fetchall()
        print(flush=True)
"""


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "shop.db")


def test_a_host_that_checkpoints_as_hookpost_writes_loses_nothing(dispatcher, path):
    """Up to 3.51.2, SQLite loses commits if a write restarts the log as a checkpoint begins.

    The host maps many pages first. Its checkpoint then pauses at the dangerous moment to unmap
    them, and a publish is aimed at that pause.
    """

    def tell_host(sql):
        print(sql, file=host.stdin, flush=True)

    def publish_megabytes(count):
        return hooks.publish_many([NewEvent("large", "x" * 1_000_000)] * count)

    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE pages (filling BLOB)")
        db.executemany("INSERT INTO pages VALUES (?)", [[bytes(3900)]] * 30_000)
    hooks, chance, published = dispatcher(SQLiteStorage(path)), random.Random(1), []
    with python(CHECKPOINTER, path, stdin=subprocess.PIPE) as host:
        for _ in range(25):
            tell_host("SELECT count(*) FROM pages WHERE filling > x'01'")
            host.stdout.readline()
            # Past 4 MB the log is checkpointed whole, so the next write may restart it.
            published += publish_megabytes(5)
            tell_host("PRAGMA wal_checkpoint(PASSIVE)")
            time.sleep(chance.uniform(0, 0.001))
            published.append(hooks.publish("small", 1))
            host.stdout.readline()
            published += [hooks.publish("small", n) for n in range(3)]
            published += publish_megabytes(6)
            published.append(hooks.publish("small", 1))
            assert query(path, "SELECT count(*) FROM hookpost_events") == [(len(published),)]
    assert query(path, "PRAGMA quick_check") == [("ok",)]
    hooks.close()
    os.remove(path)


@pytest.mark.parametrize("where", ["thread", "process"])
def test_a_publisher_that_never_rests_locks_nobody_out(dispatcher, path, receiver, where):
    code = """
        import sys
        from hookpost import Dispatcher, SQLiteStorage
        hooks = Dispatcher(SQLiteStorage(sys.argv[1]))
        while True:
            hooks.publish("busy", 1)
    """

    def keep_publishing():
        while not done.is_set():
            hooks.publish("busy", 1)

    hooks, done = dispatcher(SQLiteStorage(path, timeout=2), transport=receiver), threading.Event()
    hooks.create_webhook(URL, events="a")
    with ExitStack() as stack:
        if where == "process":
            stack.enter_context(python(code, path))
        else:
            stack.enter_context(ThreadPoolExecutor()).submit(keep_publishing)
            stack.callback(done.set)
        until(lambda: any(hooks.events(limit=1)))
        assert [hooks.send("a", n)[0].status for n in range(20)] == ["success"] * 20


def test_the_log_stays_small_without_automatic_checkpoints(dispatcher, path):
    hooks = dispatcher(SQLiteStorage(path))
    for _ in range(40):
        hooks.publish("large", "x" * 1_000_000)
    assert os.path.getsize(f"{path}-wal") < 20_000_000


def test_the_constructor_leaves_no_connection_open(dispatcher, path):
    dispatcher(SQLiteStorage(path))
    # SQLite removes the log when its last connection closes.
    assert query(path, "SELECT count(*) FROM hookpost_events") == [(0,)]
    assert os.listdir(os.path.dirname(path)) == ["shop.db"]


@pytest.mark.parametrize("blow", ["replaced", "deleted", "moved with its log"])
def test_a_file_that_goes_from_under_a_running_process_is_an_error(
    dispatcher, path, receiver, blow
):
    SQLiteStorage(backup := f"{path}.backup").close()
    hooks = dispatcher(SQLiteStorage(path), transport=receiver)
    hooks.create_webhook(URL)
    hooks.send("a", 1)
    hooks.start()
    if blow == "moved with its log":
        for suffix in ("", "-wal", "-shm"):
            os.rename(f"{path}{suffix}", f"{path}.old{suffix}")
    os.remove(path) if blow == "deleted" else os.replace(backup, path)
    for _ in range(3):
        with pytest.raises(StorageError, match=r"replaced|deleted|No such file"):
            hooks.publish("a", 2)
    until(lambda: not hooks.stats().healthy, timeout=5)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_the_owner_still_writes_after_a_run_as_root(dispatcher):
    code = """
        import os, pwd, sys
        from hookpost import Dispatcher, SQLiteStorage
        # The interpreter may be out of the owner's reach, so a first use loads every module.
        Dispatcher(SQLiteStorage(sys.argv[1] + ".other")).publish("a", 0)
        os.setgid(pwd.getpwnam("nobody").pw_gid), os.setuid(pwd.getpwnam("nobody").pw_uid)
        Dispatcher(SQLiteStorage(sys.argv[1])).publish("a", "as the owner")
    """
    with tempfile.TemporaryDirectory() as folder:
        query(path := f"{folder}/shop.db", "CREATE TABLE orders (id)")
        os.chmod(path, 0o640)
        shutil.chown(folder, "nobody")
        shutil.chown(path, "nobody")
        hooks = dispatcher(SQLiteStorage(path))
        hooks.publish("a", "as root")
        run_python(code, path)
        assert [event.data for event in hooks.events()] == ["as the owner", "as root"]
        hooks.close()
        run_python(code, path)


def test_a_file_that_is_gone_is_a_storage_error_on_a_hosts_connection_too(dispatcher, tmp_path):
    hooks = dispatcher(SQLiteStorage(tmp_path / "hooks.db"))
    (tmp_path / "hooks.db").unlink()
    with closing(sqlite3.connect(tmp_path / "host.db")) as host:
        host.execute("CREATE TABLE orders (id)")
        with pytest.raises(StorageError, match="No such file"):
            hooks.publish("a", 1, connection=host)


def test_erasing_what_was_pruned_before_clears_it_from_the_log_too(dispatcher, tmp_path):
    hooks = dispatcher(SQLiteStorage(tmp_path / "hooks.db"))
    hooks.publish("a", "a person's name", tenant="acme", tags="user:42")
    assert hooks.prune(before=hooks.now()) == 1
    assert hooks.erase(tag="user:42", tenant="acme") == 0
    until(lambda: (tmp_path / "hooks.db-wal").stat().st_size == 0)
    assert "found" not in run_python(FINDER, tmp_path / "hooks.db", "a person's name")
