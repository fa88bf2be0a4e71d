"""What the measures share: the receiver, fresh databases, payloads and timing."""

import contextlib
import multiprocessing
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import psycopg
import urllib3

from hookpost import Dispatcher, MemoryStorage, NewEvent
from tests.support import postgres
from tests.support.hooks import LOOPBACK, open_storage
from tests.support.processes import run_python, running

BACKENDS = ("memory", "SQLite", "PostgreSQL")
ON_DISK = BACKENDS[1:]


class Figure(NamedTuple):
    measure: str
    ours: str
    beside: str = ""
    ratio: float | None = None


def payload(number, size=1024):
    """An order of about `size` bytes as JSON, with about 60 values to the kilobyte."""
    line = {"sku": "SKU-10442", "name": "Wool socks, grey", "quantity": 2, "price": 12.5}
    lines = [dict(line, quantity=n % 9) for n in range(max(0, size - 100) // 70)]
    return {"id": number, "currency": "EUR", "paid": True, "note": None, "lines": lines}


class Rig(NamedTuple):
    folder: Path
    http: str
    https: str
    postgres_url: str
    rounds: int

    @property
    def ca(self):
        return str(self.folder / "ca.pem")

    def new_name(self):
        return f"b{uuid.uuid4().hex}"

    def address(self, backend, name):
        if backend == "SQLite":
            return str(self.folder / f"{name}.db")
        self._sql(f"CREATE SCHEMA IF NOT EXISTS {name}")
        return f"{self.postgres_url}?options=-csearch_path%3D{name}"

    def storage(self, backend, name):
        return MemoryStorage() if backend == "memory" else open_storage(self.address(backend, name))

    def hooks(self, backend="SQLite", name=None, **options):
        storage = self.storage(backend, name or self.new_name())
        return Dispatcher(storage, ca_file=self.ca, **LOOPBACK, **options)

    def settle(self):
        """Finish writing what set-up left behind, so that no measure pays for it."""
        self._sql("CHECKPOINT")
        os.sync()

    def drop(self, backend, name):
        if backend == "SQLite":
            os.remove(self.address(backend, name))
        else:
            self._sql(f"DROP SCHEMA {name} CASCADE")

    def stored_bytes(self, backend, name):
        """The size of the events and the log, with their indexes."""
        if backend == "PostgreSQL":
            sizes = (
                f"pg_total_relation_size('{name}.hookpost_{one}')" for one in ("events", "log")
            )
            return self._sql(f"SELECT {' + '.join(sizes)}")[0]
        with contextlib.closing(sqlite3.connect(self.address(backend, name))) as db:
            pages, free, size = (
                db.execute(f"PRAGMA {one}").fetchone()[0]
                for one in ("page_count", "freelist_count", "page_size")
            )
        return (pages - free) * size

    def _sql(self, sql):
        with psycopg.connect(self.postgres_url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.description and cursor.fetchone()

    def arrivals(self):
        """How many POSTs have come, and when the last did."""
        count, last_at = urllib3.request("GET", f"{self.http}/count").data.split()
        return int(count), float(last_at)

    def arrival_rate(self, span):
        """Requests a second over the next `span` seconds."""
        count, since = self.arrivals()
        time.sleep(span)
        later, until = self.arrivals()
        return (later - count) / (until - since)

    def await_arrivals(self, count):
        """The time at which the receiver's count reached `count`."""
        deadline = time.monotonic() + 300
        while (state := self.arrivals())[0] < count:
            assert time.monotonic() < deadline, "the deliveries did not arrive"
            time.sleep(0.1)
        return state[1]

    def medians(self, *calls):
        """Run each call in a new process, taking turns, and give the median of each."""
        rounds = [[apart(call) for call in calls] for _ in range(self.rounds)]
        return [statistics.median(figures) for figures in zip(*rounds, strict=True)]


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


def apart(call):
    with processes(1) as pool:
        return pool.submit(call).result()


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def add_webhooks(hooks, url, count, **options):
    """Webhook n takes the events of type `t<n>`."""
    return [hooks.create_webhook(f"{url}/{n}", events=f"t{n}", **options)[0] for n in range(count)]


def queue_events(hooks, count, webhooks, size=1024, keys=0):
    step = max(1, 2_000_000 // size)
    for start in range(0, count, step):
        hooks.publish_many(
            NewEvent(f"t{n % webhooks}", payload(n, size), order_key=n % keys if keys else None)
            for n in range(start, min(count, start + step))
        )


def per_second(measure, ours, peer=None, peer_name=""):
    if peer is None:
        return Figure(measure, f"{ours:,.0f}/s")
    return Figure(measure, f"{ours:,.0f}/s", f"{peer_name} {peer:,.0f}/s", ours / peer)


def worker_memory(measure, rig, backend, name):
    """The peak resident size of a process that works for eight seconds."""
    code = f"""
        import sys, time, hookpost
        if "://" in sys.argv[1]:
            from hookpost.storage.postgres import PostgresStorage as Storage
        else:
            Storage = hookpost.SQLiteStorage
        hookpost.Dispatcher(Storage(sys.argv[1]), **{LOOPBACK}).start()
        time.sleep(8)
        print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
    """
    kibibytes = int(run_python(code, rig.address(backend, name)))
    return Figure(measure, f"{kibibytes * 1024 / 1e6:.0f} MB")


@contextlib.contextmanager
def with_receiver(postgres_url, rounds, hosts=0):
    """A rig with a folder and a receiver of its own."""
    with tempfile.TemporaryDirectory() as folder:
        command = (sys.executable, "-m", "tests.benchmarks.receiver", Path(folder, "ca.pem"))
        with running(*command, str(hosts), stdin=subprocess.PIPE) as receiver:
            plain, tls = receiver.stdout.readline().split()
            urls = f"http://127.0.0.1:{plain}", f"https://127.0.0.1:{tls}"
            yield Rig(Path(folder), *urls, postgres_url, rounds)


@contextlib.contextmanager
def started(rounds):
    with postgres.cluster() as cluster, with_receiver(cluster.url(), rounds) as rig:
        yield rig
