"""The upgrade of a database that the released version filled."""

import os
import tempfile
from contextlib import closing

from hookpost import Dispatcher
from tests.benchmarks.rig import ON_DISK, Figure, seconds
from tests.support import released
from tests.support.hooks import open_storage
from tests.support.processes import run_python

DELIVERED, QUEUED, WEBHOOKS = 900_000, 100_000, 1000

FILL = """
    import sys, httpx
    from hookpost import Dispatcher, NewEvent
    from tests.benchmarks.rig import payload
    from tests.support.hooks import open_storage
    delivered, queued, webhooks = map(int, sys.argv[2:])
    transport = httpx.MockTransport(lambda _: httpx.Response(200))
    hooks = Dispatcher(open_storage(sys.argv[1]), transport=transport)
    for n in range(webhooks):
        hooks.create_webhook("https://example.com/in", tenant=n)
    for start in range(0, delivered + queued, 5000):
        numbers = range(start, start + 5000)
        hooks.publish_many(NewEvent(f"t{n % 7}", payload(n), tenant=n % webhooks) for n in numbers)
        if start < delivered:
            hooks.drain()
    hooks.close()
"""


def migration(rig):
    """It runs once, since filling takes minutes. It needs the repository's history."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONPATH": released.unpack(folder)}
        for backend in ON_DISK:
            address = rig.address(backend, name := rig.new_name())
            run_python(FILL, address, DELIVERED, QUEUED, WEBHOOKS, env=environment, timeout=3600)
            rig.settle()
            taken = seconds(lambda address=address: open_storage(address).close())
            with closing(Dispatcher(open_storage(address))) as hooks:
                rows = list(hooks.for_tenant(0).deliveries())
            assert len(rows) == (DELIVERED + QUEUED) // WEBHOOKS
            rig.drop(backend, name)
            yield Figure(f"Migrate {DELIVERED + QUEUED:,} events, {backend}", f"{taken:.1f} s")
