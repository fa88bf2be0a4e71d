"""Notice a test run, the start of each test, and a test's wish for real requests."""

import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from django.conf import settings
from django.core import mail
from django.core.exceptions import ImproperlyConfigured

from hookpost._values.checks import UNSET
from hookpost.django import _connection, _settings

_projects_transport: object = UNSET
_real_database_names: dict[str, object] = {}


def is_on() -> bool:
    """Whether this process runs tests.

    The outbox alone is no proof, since the in-memory e-mail backend makes one on a live site.
    """
    if "pytest" in sys.modules:
        return "PYTEST_VERSION" in os.environ or hasattr(mail, "outbox") or bool(_pytests_test())
    return "django.test.runner" in sys.modules and hasattr(mail, "outbox")


def current_test() -> object:
    """A value that is equal to an earlier one only within one test. Outside a run it is `None`."""
    if not is_on():
        return None
    if test := _pytests_test():
        return test
    # Django's runner tells of a new test only by giving it a new outbox. The pair holds on to
    # that list, so that no later one gets its id.
    outbox = getattr(mail, "outbox", None)
    return id(outbox), outbox


def _pytests_test() -> object:
    """The plugin knows best, since a test may empty the environment, or be run again."""
    plugin = sys.modules.get("hookpost.testing.plugin")
    name_and_phase = os.environ.get("PYTEST_CURRENT_TEST", "") if "pytest" in sys.modules else ""
    return getattr(plugin, "running_test", None) or name_and_phase.rpartition(" (")[0]


@cache
def note_projects_settings() -> None:
    """Call it at start-up. Later calls do nothing, since a test may load the apps again."""
    global _projects_transport
    # pytest-django guards the database itself, and lets a project choose an existing one.
    if not (is_on() or "pytest" in sys.modules):
        for alias, database in settings.DATABASES.items():
            _real_database_names[alias] = database.get("NAME")
    # The system check reports a wrong setting.
    with suppress(ImproperlyConfigured):
        _projects_transport = _settings.given().get("transport", UNSET)


def has_own_transport() -> bool:
    """Whether the test has overridden the settings with a `transport`, which may be `None`."""
    transport = _settings.given().get("transport", UNSET)
    return transport is not UNSET and transport is not _projects_transport


def refuse_the_real_database(connection: Any) -> None:
    """Django's runner leaves an alias on the real database unless some test declares it."""
    name, test_name = connection.settings_dict["NAME"], connection.settings_dict["TEST"]["NAME"]
    is_unchanged = name == _real_database_names.get(connection.alias, UNSET)
    if is_unchanged and name != test_name and not _connection.is_in_memory(connection):
        raise ImproperlyConfigured(
            f'hooks would reach the real database, since "{connection.alias}" has no test database '
            "now; use it inside a django.test.TestCase whose databases include that alias"
        )
