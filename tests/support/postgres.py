"""Throw-away PostgreSQL clusters on loopback."""

import contextlib
import glob
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.processes import free_port, output, until

PASSWORD = "hunter2-test-password"


def find_programs():
    """The folder with initdb and pg_ctl, or None."""
    found = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")) or [shutil.which("initdb")]
    return found[-1] and Path(found[-1]).resolve().parent


def as_ordinary_user(folder):
    """PostgreSQL and PgBouncer refuse to run as root. Returns arguments for subprocess."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    shutil.chown(folder, "nobody")
    return {"cwd": folder, "user": "nobody"}


class Cluster:
    def __init__(self, folder, standby_of, settings):
        self.folder, self.port = folder, free_port()
        self.data = Path(folder, "data")
        self._user = as_ordinary_user(folder)
        if standby_of:
            self._run("pg_basebackup", "-d", standby_of.url(), "-R", "-N", "--checkpoint=fast")
        else:
            Path(folder, "password").write_text(PASSWORD)
            self._run("initdb", "-U", "app", "-A", "md5", "--pwfile=password", "-E", "UTF8", "-N")
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 200,
            **settings,
        }
        with open(self.data / "postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def url(self, database="postgres", *, user="app", password=PASSWORD, port=None):
        return f"postgresql://{user}:{password}@127.0.0.1:{port or self.port}/{database}"

    def execute(self, sql, database="postgres"):
        import psycopg

        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log")

    def crash(self):
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "-w")

    def wait_for_standby_at_each_commit(self):
        self.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.execute("SELECT pg_reload_conf()")
        until(lambda: self.execute("SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"))

    def _run(self, program, *arguments):
        command = [find_programs() / program, "-D", self.data, *arguments]
        subprocess.run(command, check=True, capture_output=True, timeout=120, **self._user)


@contextlib.contextmanager
def cluster(*, standby_of=None, **settings):
    with tempfile.TemporaryDirectory(prefix="hookpost-pg-") as folder:
        server = Cluster(folder, standby_of, settings)
        server.start()
        try:
            yield server
        finally:
            if (server.data / "postmaster.pid").exists():
                server.crash()


def url_of_either(first, second):
    """A URL that leads to the first server, or to the second while the first is down."""
    return first.url().replace(f":{first.port}/", f":{first.port},127.0.0.1:{second.port}/")


def dump(url, *options):
    """The database as plain SQL, without comments and without psql's own commands."""
    text = output(find_programs() / "pg_dump", "--inserts", "--no-owner", *options, url)
    lines = [line for line in text.splitlines() if line and not line.startswith(("--", "\\"))]
    return "\n".join(lines) + "\n"
