"""The system checks."""

from typing import Any

from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.management import get_commands

from hookpost.django import _connection, _dispatcher, _settings


def check(**_: Any) -> list[Any]:
    try:
        alias = _settings.database()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="hookpost.E001")]
    try:
        connection = _connection.supported(alias)
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="hookpost.E002")]
    return [*_check_options(), *_check_sqlite(connection), *_check_flush()]


def _check_options() -> list[Any]:
    try:
        _dispatcher.make().close()
        if _settings.has_web_options():
            from hookpost.django import _web

            _web.make_app()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="hookpost.E001")]
    return []


def _check_sqlite(connection: Any) -> list[Any]:
    database = connection.settings_dict
    mode = database["OPTIONS"].get("transaction_mode") or "DEFERRED"
    if connection.vendor != "sqlite" or not database["ATOMIC_REQUESTS"]:
        return []
    if mode.upper() != "DEFERRED":
        return []
    return [
        checks.Warning(
            'A request that reads and then writes fails with "database is locked" if the '
            "webhook worker has written in between.",
            hint=f'Set "transaction_mode": "IMMEDIATE" in the OPTIONS of "{connection.alias}".',
            id="hookpost.W001",
        )
    ]


def _check_flush() -> list[Any]:
    if (owner := get_commands()["flush"]) == "hookpost.django":
        return []
    return [
        checks.Warning(
            f"{owner} replaces the flush command, so TransactionTestCase leaves webhooks behind.",
            hint=f'Put "hookpost.django" before "{owner}" in INSTALLED_APPS.',
            id="hookpost.W002",
        )
    ]
