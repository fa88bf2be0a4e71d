"""Django's connection, as the storage takes it."""

from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import Error, connections

from hookpost import StorageError
from hookpost.storage import HostConnection, _hosts
from hookpost.storage._borrowed import TABLES_BY_DIALECT


def supported(alias: str) -> Any:
    """The calling thread's connection, which need not be open."""
    connection = connections[alias]
    if connection.vendor not in TABLES_BY_DIALECT:
        raise ImproperlyConfigured(
            f'hookpost stores in SQLite or PostgreSQL, and DATABASES["{alias}"] is '
            f"{connection.display_name}; add one of those to DATABASES, and give its alias as "
            'HOOKPOST["database"]. Events then commit apart from your own data, so publish them '
            "from transaction.on_commit()"
        )
    return connection


def host_of(connection: Any) -> HostConnection:
    """Django's own refusals, as in async code or in a test with no database, pass through."""
    try:
        is_managed = not connection.get_autocommit()
    except Error as error:
        cause = str(error).partition("\n")[0]
        raise StorageError(f"Django cannot connect: {cause}") from error
    host = _hosts.adapt(connection)
    # Until the first statement of an `atomic()` block, the driver has not begun its transaction.
    return host._replace(in_transaction=lambda: True) if is_managed else host


def is_in_memory(connection: Any) -> bool:
    return connection.vendor == "sqlite" and bool(connection.is_in_memory_db())
