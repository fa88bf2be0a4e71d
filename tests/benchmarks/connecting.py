"""Real traffic: a handshake for each delivery, many hosts that each get little, and OAuth2."""

import resource
import time
from contextlib import closing
from functools import partial

from hookpost import OAuth2
from tests.benchmarks import peers
from tests.benchmarks.delivering import drain_rate, timed_drain
from tests.benchmarks.receiver import host_address
from tests.benchmarks.rig import (
    Figure,
    add_webhooks,
    payload,
    per_second,
    processes,
    queue_events,
    with_receiver,
)

HOSTS = 2000
PERIOD_SECONDS = 10
STARTING_SECONDS = 3


def handshakes(rig):
    url = f"{rig.https}/close"
    rates = rig.medians(
        partial(drain_rate, rig, "SQLite", url, 4000),
        partial(peers.huey_deliveries, rig, url, 1500),
    )
    yield per_second("Deliveries, SQLite, a handshake for each", *rates, "huey")


def _rate_with_login(rig, auth):
    with closing(rig.hooks()) as hooks:
        add_webhooks(hooks, rig.http, 7, auth=auth)
        queue_events(hooks, 20_000, 7)
        return timed_drain(hooks, 20_000)


def oauth2(rig):
    auth = OAuth2(f"{rig.http}/token", "client", "a-long-client-secret")
    rates = rig.medians(partial(_rate_with_login, rig, auth), partial(_rate_with_login, rig, None))
    yield per_second("Deliveries under OAuth2", *rates, "with no login")


def _cpu_in_second_period(rig, begin_at):
    """Microseconds of this process's CPU for a delivery, once every host has had its first."""
    time.sleep(begin_at + PERIOD_SECONDS - time.monotonic())
    count, cpu = rig.arrivals()[0], time.process_time()
    time.sleep(PERIOD_SECONDS)
    cpu, count = time.process_time() - cpu, rig.arrivals()[0] - count
    assert count > 0.9 * HOSTS, "the worker fell behind"
    return cpu / count * 1e6


def _our_worker(rig, name, descriptors, begin_at):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (descriptors, most))
    with closing(rig.hooks("SQLite", name)) as hooks, hooks:
        return _cpu_in_second_period(rig, begin_at)


def _huey_worker(rig, name, begin_at):
    with peers.huey_consuming(rig, name):
        return _cpu_in_second_period(rig, begin_at)


def _feed(worker, publish):
    """Give each host an event in turn, twice over, while the worker runs in another process."""
    with processes(1) as pool:
        begin_at = time.monotonic() + STARTING_SECONDS
        cpu = pool.submit(worker, begin_at)
        for n in range(2 * HOSTS):
            time.sleep(max(0, begin_at + n * PERIOD_SECONDS / HOSTS - time.monotonic()))
            publish(n % HOSTS)
        return cpu.result()


def _our_cpu(rig, urls, descriptors):
    name = rig.new_name()
    with closing(rig.hooks("SQLite", name)) as hooks:
        for n, url in enumerate(urls):
            hooks.create_webhook(url, tenant=n)
        worker = partial(_our_worker, rig, name, descriptors)
        return _feed(worker, lambda n: hooks.publish("t", payload(n), tenant=n))


def _huey_cpu(rig, urls):
    name = rig.new_name()
    _, deliver = peers.huey_app(rig, name, fsync=False)
    return _feed(partial(_huey_worker, rig, name), lambda n: deliver(urls[n], payload(n)))


def many_hosts(rig):
    with with_receiver(rig.postgres_url, rig.rounds, HOSTS) as rig:
        urls = [rig.https.replace("127.0.0.1", host_address(n)) for n in range(HOSTS)]
        limits = (1024, 8192)
        *ours, huey = rig.medians(
            *(partial(_our_cpu, rig, urls, limit) for limit in limits),
            partial(_huey_cpu, rig, urls),
        )
    for limit, cpu in zip(limits, ours, strict=True):
        name = f"CPU for a delivery, 2,000 TLS hosts every 10 s, {limit:,} descriptors"
        yield Figure(name, f"{cpu:,.0f} µs", f"huey {huey:,.0f} µs", cpu / huey)
