"""The receiver's side, and import times."""

import json
import statistics
import timeit

import standardwebhooks
import stripe

from hookpost import receive, verify
from hookpost.formats import StandardFormat
from hookpost.testing import signed_request
from tests.benchmarks.rig import Figure, payload
from tests.support.processes import run_python


def _beside(measure, ours, peer_name, peer, number):
    times = [[timeit.timeit(call, number=number) for call in (ours, peer)] for _ in range(15)]
    ours, peer = (min(column) / number * 1e6 for column in zip(*times, strict=True))
    return Figure(measure, f"{ours:,.1f} µs", f"{peer_name} {peer:,.1f} µs", peer / ours)


def _at_size(label, size, number):
    standard = StandardFormat()
    secret = standard.new_secret()
    body, headers = signed_request("a", payload(1, size), secret)
    header = headers["Hookpost-Signature"]

    def stripes():
        # Its check takes text, so its callers decode the body first.
        return stripe.WebhookSignature.verify_header(body.decode(), header, secret, 300)

    yield _beside(
        f"verify, {label}", lambda: verify(body, header, secret), "stripe", stripes, number
    )
    yield _beside(
        f"receive, {label}",
        lambda: receive(body, headers, secret),
        "stripe and json.loads",
        lambda: stripes() and json.loads(body),
        number,
    )
    request = signed_request("a", payload(1, size), secret, format=standard)
    official = standardwebhooks.Webhook(secret)
    yield _beside(
        f"receive, StandardFormat, {label}",
        lambda: receive(*request, secret, format=standard),
        "standardwebhooks",
        lambda: official.verify(*request),
        number,
    )


def verifying(rig):
    yield from _at_size("1 KB", 1024, 3000)
    yield from _at_size("1 MB", 1_000_000, 5)


def imports(rig):
    for measure, before, statement in (
        ("Import verify and receive", "", "from hookpost import verify, receive"),
        ("Import Dispatcher", "", "from hookpost import Dispatcher, SQLiteStorage"),
        ("Import the pytest plugin", "import pytest", "import hookpost.testing.plugin"),
    ):
        code = f"{before}\nfrom time import time\nt = time()\n{statement}\nprint(time() - t)"
        took = statistics.median(float(run_python(code)) for _ in range(9))
        yield Figure(measure, f"{took * 1000:.0f} ms")
