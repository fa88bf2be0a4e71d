"""Make and drop the tables for `manage.py migrate`, with the storage's own migrations."""

from typing import Any

from django.db import connections, migrations
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from hookpost.django import _connection, _settings, _under_test
from hookpost.storage._borrowed import tables_on


class RunUnrouted(migrations.RunPython):
    """`RunPython` that asks no router, since the settings alone say where the tables go."""

    def database_forwards(self, app_label: str, schema_editor: Any, state: Any, _: Any) -> None:
        self.code(state.apps, schema_editor)

    def database_backwards(self, app_label: str, schema_editor: Any, state: Any, _: Any) -> None:
        self.reverse_code(state.apps, schema_editor)


def migrate(apps: Any, schema_editor: Any) -> None:
    """Apply all that is pending, since `hooks` in a host's data migration needs all of it.

    Each later Django migration is there to make `migrate` come here again after an upgrade.
    """
    _migrate(schema_editor.connection.alias)


def drop(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.alias == _settings.database():
        host = _connection.host_of(schema_editor.connection)
        tables_on(host).drop(host)


def migrate_if_no_migration_will(using: str, **_: Any) -> None:
    """Tests may run with migrations off, and Django then makes only the tables of models."""
    module_name, _is_explicit = MigrationLoader.migrations_module("hookpost")
    if module_name is None or _was_passed_over(connections[using]):
        _migrate(using)


def _was_passed_over(connection: Any) -> bool:
    """Django also records the migrations as applied while the settings name another alias."""
    tables = connection.introspection.table_names(include_views=True)
    if any(name.startswith("hookpost_") for name in tables):
        return False
    return any(app == "hookpost" for app, _ in MigrationRecorder(connection).applied_migrations())


def _migrate(alias: str) -> None:
    if alias != _settings.database():
        return
    connection = _connection.supported(alias)
    host = _connection.host_of(connection)
    tables_on(host).migrate(host)
    # Django clones a test database by copying its file, which would miss what is in the log.
    if connection.vendor == "sqlite" and not (host.in_transaction() or _under_test.is_on()):
        host.run("PRAGMA journal_mode = WAL", ())
