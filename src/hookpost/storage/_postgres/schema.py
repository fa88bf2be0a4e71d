"""Find, check and migrate the schema that holds the tables."""

import re

from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _migrations
from hookpost.storage._dialects import POSTGRESQL
from hookpost.storage._postgres import settings
from hookpost.storage._protocol import Run

_NAME = re.compile(r"[\w-]{1,63}", re.ASCII)
_MIGRATION_LOCK = int.from_bytes(b"hookpost")


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidInputError("schema", "must be 1 to 63 letters, digits, hyphens or underscores")
    return name


def find(run: Run) -> str:
    """The schema on the search path that has the tables, or else the one where they would go."""
    [(found,)] = run(
        "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n "
        "ON n.oid = relnamespace WHERE c.oid = to_regclass('hookpost_migrations')), "
        "current_schema(), 'public')::text",
        (),
    )
    return check_name(found)


def check(run: Run, schema: str) -> None:
    [(encoding,)] = run("SHOW server_encoding", ())
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise StorageError(f"the database's encoding is {encoding}; use a UTF8 database")
    if _migrations.pending(run, POSTGRESQL, schema):
        raise StorageError(
            f"the schema {schema} is not migrated; call PostgresStorage.migrate() as a role "
            "that may create tables"
        )


def migrate(run: Run, schema: str) -> None:
    """Call it in a transaction. Many processes may do so at once."""
    if not _migrations.pending(run, POSTGRESQL, schema):
        return
    unhurried = {"statement_timeout": "0", "lock_timeout": "0", "search_path": f'"{schema}"'}
    with settings.changed(run, unhurried):
        run(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})::text", ())
        # While it waits for a table, all other users of that table wait behind it.
        run("SET LOCAL lock_timeout = '2s'", ())
        # `IF NOT EXISTS` would need the right to create schemas even where this one exists.
        if not run("SELECT 1 FROM pg_namespace WHERE nspname = ?", [schema]):
            run(f'CREATE SCHEMA "{schema}"', ())
        _migrations.apply(run, POSTGRESQL, schema)
