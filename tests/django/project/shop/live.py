"""What comes before a script that runs as the live site."""

import os
from contextlib import contextmanager

import django
from django.core.management import call_command
from django.db import connection, connections, transaction  # noqa: F401

from hookpost.django import hooks  # noqa: F401

django.setup()
RECEIVER = os.environ["RECEIVER"]


def manage(*arguments, **options):
    call_command(*arguments, verbosity=0, **options)


def tables(alias="default"):
    found = connections[alias].introspection.table_names(include_views=True)
    return [name for name in found if name.startswith("hookpost")]


@contextmanager
def refused(words):
    try:
        yield
    except Exception as error:
        assert words in str(error), repr(error)
    else:
        raise AssertionError(f"nothing said: {words}")
