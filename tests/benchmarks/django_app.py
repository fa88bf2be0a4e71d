"""`publish` through the Django app, beside the direct call."""

import statistics
from contextlib import closing
from functools import partial

from psycopg.conninfo import conninfo_to_dict

from tests.benchmarks.publishing import single
from tests.benchmarks.rig import ON_DISK, add_webhooks, apart, payload, per_second, seconds
from tests.support.hooks import LOOPBACK

_AT_A_TURN = 100


def _rates(rig, backend):
    import django
    from django.conf import settings
    from django.core.management import call_command

    from hookpost.django import hooks

    address = rig.address(backend, rig.new_name())
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": address}
    if backend == "PostgreSQL":
        options = conninfo_to_dict(address)
        database = {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": options.pop("dbname"),
            "OPTIONS": options,
        }
    settings.configure(
        DATABASES={"default": database}, INSTALLED_APPS=["hookpost.django"], HOOKPOST=LOOPBACK
    )
    django.setup()
    call_command("migrate", verbosity=0)
    payloads = [payload(n) for n in range(_AT_A_TURN)]
    with closing(hooks), closing(rig.hooks(backend)) as direct:
        spans = {hooks: [], direct: []}
        for one in spans:
            add_webhooks(one, rig.http, 7)
        # Short turns give both the same disk, whose speed drifts by more than they differ.
        for _ in range(10 * rig.rounds):
            for one, its_spans in spans.items():
                its_spans.append(seconds(partial(single, one, payloads)))
    return [_AT_A_TURN / statistics.median(its_spans) for its_spans in spans.values()]


def through_django(rig):
    for backend in ON_DISK:
        ours, direct = apart(partial(_rates, rig, backend))
        yield per_second(f"publish through Django, {backend}", ours, direct, "the direct call")
