"""Moving a million rows from SQLite to PostgreSQL and back."""

from contextlib import closing
from functools import partial

from msgspec.structs import replace

from hookpost._values import ids
from hookpost.storage import Batch
from tests.benchmarks.rig import Figure, add_webhooks, payload
from tests.support.processes import run_python

_EVENTS = 500_000
_COPY = """
    import sys, time
    from hookpost.storage import copy
    from tests.support.hooks import open_storage

    seen, started = [], time.perf_counter()
    copy(open_storage(sys.argv[1]), open_storage(sys.argv[2]), progress=seen.append)
    print(seen[-1].copied, time.perf_counter() - started)
    print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""


def _fill(rig, name):
    """Repeat one real delivery's event and log row."""
    with closing(rig.hooks("SQLite", name)) as hooks:
        add_webhooks(hooks, rig.http, 1)
        [sent] = hooks.send("t0", payload(0))
    with closing(rig.storage("SQLite", name)) as storage:
        [event] = storage.read(lambda tx: tx.events([sent.system_event_id.hex], content=True))
        [row] = storage.read(lambda tx: tx.log([sent.id.hex]))

        def add(made, tx):
            tx.add_events(Batch([replace(event, id=id) for id in made]))
            tx.add_log([replace(row, id=id, event_id=id) for id in made])

        for _ in range(_EVENTS // 5000):
            storage.write(partial(add, ids.many(row.updated_at, 5000)))


def copying(rig):
    first = rig.new_name()
    _fill(rig, first)
    source = "SQLite", first
    for backend in ("PostgreSQL", "SQLite"):
        target = backend, rig.new_name()
        rig.settle()
        printed = run_python(_COPY, rig.address(*source), rig.address(*target), timeout=1800)
        rows, took, kibibytes = map(float, printed.split())
        yield Figure(
            f"`copy` of {rows:,.0f} rows, {source[0]} to {backend}",
            f"{took:.0f} s, with a peak of {kibibytes * 1024 / 1e6:.0f} MB",
        )
        rig.drop(*source)
        source = target
    rig.drop(*source)
