"""Make and drop the tables for `manage.py migrate`, with the storage's own migrations."""

from typing import Any

from django.db.migrations.loader import MigrationLoader

from hookpost.django import _connection, _settings, _under_test
from hookpost.storage._borrowed import tables_on


def migrate(apps: Any, schema_editor: Any) -> None:
    """Apply all that is pending, since `hooks` in a host's data migration needs all of it.

    Each later Django migration is there to make `migrate` come here again after an upgrade.
    """
    _migrate(schema_editor.connection.alias)


def drop(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.alias == _settings.database():
        host = _connection.host_of(schema_editor.connection)
        tables_on(host).drop(host)


def migrate_if_migrations_are_off(using: str, **_: Any) -> None:
    """Tests may run with migrations off, and Django then makes only the tables of models."""
    module_name, _is_explicit = MigrationLoader.migrations_module("hookpost")
    if module_name is None:
        _migrate(using)


def _migrate(alias: str) -> None:
    if alias != _settings.database():
        return
    connection = _connection.supported(alias)
    host = _connection.host_of(connection)
    tables_on(host).migrate(host)
    # Django clones a test database by copying its file, which would miss what is in the log.
    if connection.vendor == "sqlite" and not (host.in_transaction() or _under_test.is_on()):
        host.run("PRAGMA journal_mode = WAL", ())
