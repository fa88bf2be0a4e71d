"""Notice a test run, the start of each test, and a test's wish for real requests."""

import os
import sys
from contextlib import suppress

from django.core import mail
from django.core.exceptions import ImproperlyConfigured

from hookpost._values.checks import UNSET
from hookpost.django import _settings

_projects_transport: object = UNSET


def is_on() -> bool:
    """Whether this process runs tests.

    The outbox alone is no proof, since the in-memory e-mail backend makes one on a live site.
    """
    if "pytest" in sys.modules:
        return "PYTEST_VERSION" in os.environ or hasattr(mail, "outbox")
    return "django.test.runner" in sys.modules and hasattr(mail, "outbox")


def current_test() -> object:
    """A value that is equal to an earlier one only within one test. Outside a run it is `None`."""
    if not is_on():
        return None
    if name_and_phase := os.environ.get("PYTEST_CURRENT_TEST"):
        return name_and_phase.rpartition(" (")[0]
    # Django's runner tells of a new test only by giving it a new outbox. The pair holds on to
    # that list, so that no later one gets its id.
    outbox = getattr(mail, "outbox", None)
    return id(outbox), outbox


def note_projects_transport() -> None:
    """Call it at start-up, before any test can override the settings."""
    global _projects_transport
    # The system check reports a wrong setting.
    with suppress(ImproperlyConfigured):
        _projects_transport = _settings.given().get("transport", UNSET)


def has_own_transport() -> bool:
    """Whether the test has overridden the settings with a `transport`, which may be `None`."""
    transport = _settings.given().get("transport", UNSET)
    return transport is not UNSET and transport is not _projects_transport
