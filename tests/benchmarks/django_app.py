"""`publish` through the Django app, beside the direct call."""

import contextlib
from functools import partial

from psycopg.conninfo import conninfo_to_dict

from tests.benchmarks.publishing import rate, single
from tests.benchmarks.rig import ON_DISK, add_webhooks, payload, per_second, seconds
from tests.support.hooks import LOOPBACK

COUNT = 2000


def _rate_through_django(rig, backend):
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
    with contextlib.closing(hooks):
        add_webhooks(hooks, rig.http, 7)
        payloads = [payload(n) for n in range(COUNT)]
        return COUNT / seconds(lambda: single(hooks, payloads))


def through_django(rig):
    for backend in ON_DISK:
        ours, direct = rig.medians(
            partial(_rate_through_django, rig, backend), partial(rate, rig, backend, single, COUNT)
        )
        yield per_second(f"publish through Django, {backend}", ours, direct, "the direct call")
