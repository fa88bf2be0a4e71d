"""Real servers that fork in C, or patch the standard library."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.support.databases import query
from tests.support.hooks import open_storage
from tests.support.processes import (
    ROOT,
    free_port,
    listening,
    missing,
    output,
    program,
    run_python,
    serving,
    until,
)


def ask(address, action):
    return httpx.get(f"{address}/{action}", timeout=60, trust_env=False, verify=False).text


@pytest.mark.parametrize("use_at_import", ["", "yes"])
def test_no_commit_is_lost_when_uwsgi_daemonizes_after_loading(database, tmp_path, use_at_import):
    plugin = f"python{sys.version_info.major}{sys.version_info.minor}"
    if not Path(f"/usr/lib/uwsgi/plugins/{plugin}_plugin.so").exists():
        missing(f"uWSGI's {plugin} plugin")
    port, pid_file = free_port(), tmp_path / "pid"
    packages = [path for path in sys.path if Path(path).name in ("src", "site-packages")]
    output(
        *(program("uwsgi-core"), "--plugin", plugin, "--http-socket", f"127.0.0.1:{port}"),
        *("--module", "tests.hosts.shop", "--need-app", "--enable-threads", "--die-on-term"),
        *("--daemonize2", tmp_path / "log", "--pidfile2", pid_file),
        env={
            "DATABASE": database,
            "USE_AT_IMPORT": use_at_import,
            "PYTHONPATH": os.pathsep.join([str(ROOT), *packages]),
        },
    )
    try:
        for count in range(1, 6):
            assert ask(f"http://127.0.0.1:{port}", "publish") == "done"
            # On SQLite, a reader that believes itself the last one removes the log as it leaves.
            assert query(database, "SELECT count(*) FROM hookpost_events WHERE type = 'a'") == [
                (count,)
            ]
    finally:
        # Until the daemon serves, the file may still name the process that it was forked from.
        os.kill(int(pid_file.read_text()), signal.SIGKILL)
        until(lambda: not listening(port))


@pytest.mark.parametrize("preload", [(), ("--preload",)])
def test_under_gunicorns_gevent_worker_publishing_works_and_sending_says_what_to_do(
    dispatcher, database, receiver, preload
):
    app, environment = "tests.hosts.shop:application", os.environ | {"DATABASE": database}
    with serving("gunicorn", app, ROOT, "-k", "gevent", *preload, env=environment) as address:
        assert ask(address, "manage") == "done"
        for action in ("send", "start", "run", "drain"):
            answer = ask(address, action)
            assert "gevent" in answer and "apart" in answer
        with ThreadPoolExecutor(10) as pool:
            assert set(pool.map(ask, [address] * 30, ["publish"] * 30)) == {"done"}
    assert dispatcher(open_storage(database), transport=receiver).drain() == 30


def test_djangos_orm_works_under_gevent_after_a_refused_start(tmp_path):
    code = """
        from gevent import monkey; monkey.patch_all()
        import sys, gevent, pytest
        sys.modules["uvloop"] = None
        from django.conf import settings
        from django.db import connection
        from hookpost import Dispatcher, HookpostError, SQLiteStorage
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": sys.argv[1]}
        settings.configure(DATABASES={"default": database})
        hooks = Dispatcher(SQLiteStorage(sys.argv[1]))
        with pytest.raises(HookpostError, match="gevent"), hooks:
            pass
        gevent.sleep(0.05)
        hooks.publish("a", 1, connection=connection)
        print(len(list(hooks.events())))
        hooks.close()
    """
    assert run_python(code, tmp_path / "app.db") == "1\n"
