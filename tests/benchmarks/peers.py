"""The alternatives, each doing what a team would write: sign the body and POST it from a task."""

import asyncio
import contextlib
import hashlib
import hmac
import json
import time

import psycopg
import urllib3

from tests.benchmarks.rig import payload, seconds


def signed(data):
    body, now = json.dumps(data).encode(), int(time.time())
    digest = hmac.new(b"whsec_bench", b"%d.%b" % (now, body), hashlib.sha256).hexdigest()
    return body, {"Content-Type": "application/json", "Signature": f"t={now},v1={digest}"}


def huey_app(rig, name, *, fsync):
    from huey import SqliteHuey

    huey = SqliteHuey(filename=str(rig.folder / name), fsync=fsync, results=False)
    pool = urllib3.PoolManager(maxsize=4, ca_certs=rig.ca, retries=False, timeout=15)

    @huey.task(retries=9)
    def deliver(url, data):
        body, headers = signed(data)
        assert pool.request("POST", url, body=body, headers=headers).status == 200

    return huey, deliver


def _consumer(huey):
    return huey.create_consumer(workers=4, worker_type="thread", periodic=False)


@contextlib.contextmanager
def huey_consuming(rig, name):
    consumer = _consumer(huey_app(rig, name, fsync=False)[0])
    consumer.start()
    try:
        yield
    finally:
        consumer.stop(graceful=True)


def huey_deliveries(rig, url, count, size=1024):
    huey, deliver = huey_app(rig, rig.new_name(), fsync=False)
    for n in range(count):
        deliver(f"{url}/{n % 7}", payload(n, size))
    consumer = _consumer(huey)
    before, started = rig.arrivals()[0], time.monotonic()
    consumer.start()
    ended = rig.await_arrivals(before + count)
    consumer.stop(graceful=True)
    return count / (ended - started)


def huey_enqueues(rig, count, size=1024):
    _, deliver = huey_app(rig, rig.new_name(), fsync=True)
    payloads = [payload(n, size) for n in range(count)]
    return count / seconds(lambda: [deliver(rig.http, data) for data in payloads])


def procrastinate_deliveries(rig, count):
    import aiohttp
    import procrastinate

    schema = rig.new_name()
    with psycopg.connect(rig.postgres_url) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    options = {"options": f"-c search_path={schema}"}
    connector = procrastinate.PsycopgConnector(
        conninfo=rig.postgres_url, kwargs=options, max_size=16
    )
    app = procrastinate.App(connector=connector)

    async def run():
        async with app.open_async(), aiohttp.ClientSession() as session:

            @app.task(name="deliver", retry=9)
            async def deliver(url, data):
                body, headers = signed(data)
                async with session.post(url, data=body, headers=headers) as response:
                    assert response.status == 200
                    await response.read()

            await app.schema_manager.apply_schema_async()
            jobs = [{"url": f"{rig.http}/{n % 7}", "data": payload(n)} for n in range(count)]
            await deliver.batch_defer_async(*jobs)
            before, started = rig.arrivals()[0], time.monotonic()
            await app.run_worker_async(concurrency=16, wait=False, install_signal_handlers=False)
            return count / (rig.await_arrivals(before + count) - started)

    return asyncio.run(run())


def procrastinate_defers(rig, count):
    import procrastinate

    connector = procrastinate.SyncPsycopgConnector(
        conninfo=rig.address("PostgreSQL", rig.new_name())
    )
    with procrastinate.App(connector=connector).open() as app:
        app.schema_manager.apply_schema()
        deliver = app.task(name="deliver", retry=9)(signed)
        payloads = [payload(n) for n in range(count)]
        return count / seconds(lambda: [deliver.defer(url=rig.http, data=one) for one in payloads])
