"""The tables, as migrations that SQLite and PostgreSQL share. Never edit a released one.

Each has a `SHARED` script in the words of a `Dialect`, and the statements that are a dialect's
`OWN`. They are plain SQL, so they also run on a host's connection.
"""

from hookpost.errors import StorageError
from hookpost.storage._dialects import POSTGRESQL, Dialect
from hookpost.storage._migrations import m0001_tables, m0002_tenants, m0003_misses
from hookpost.storage._protocol import Run

_MIGRATIONS = {
    "0001_tables": m0001_tables,
    "0002_tenants": m0002_tenants,
    "0003_misses": m0003_misses,
}
_WITNESS = "hookpost_was_here"

TABLES = tuple(
    f"hookpost_{name}"
    for name in (
        *("webhooks", "subscriptions", "events", "tags", "bodies", "jobs", "log", "activity"),
        *("calls", "receipts", "notes"),
    )
)
"""The tables that hold data, once all migrations are applied."""


def incoming(table: str) -> str:
    """The name that a table goes by while `copy` fills it, which keeps all other users out."""
    return f"{table}_incoming"


def pending(run: Run, dialect: Dialect, schema: str = "") -> list[str]:
    """The migrations that are not applied. A database that is too new or was gutted is refused."""
    found = {name for (name,) in run(dialect.tables_and_views, [schema])}
    found.update([table for table in TABLES if incoming(table) in found])
    if _WITNESS in found and (lost := sorted({*TABLES, "hookpost_migrations"} - found)):
        raise StorageError(
            f"hookpost's table {lost[0]} has been dropped, perhaps by Alembic's autogenerate; "
            "restore the tables from a backup or, to start empty, drop what is left of them "
            f"and run DROP VIEW {_WITNESS}"
        )
    applied = set()
    if "hookpost_migrations" in found:
        table = f'"{schema}".hookpost_migrations' if schema else "hookpost_migrations"
        applied = {name for (name,) in run(f"SELECT name FROM {table}", ())}
    if unknown := sorted(applied - set(_MIGRATIONS)):
        raise StorageError(
            f"the database was written by a newer version of hookpost (it has the migration "
            f"{unknown[0]}); upgrade hookpost"
        )
    return [name for name in _MIGRATIONS if name not in applied]


def apply(run: Run, dialect: Dialect, schema: str = "") -> None:
    """Apply what is pending, in a transaction that keeps other migrators out.

    On PostgreSQL, `schema` must be the transaction's search path.
    """
    names = pending(run, dialect, schema)
    if not names:
        return
    # The target of a copy that was interrupted must go on from there under this version.
    found = {name for (name,) in run(dialect.tables_and_views, [schema])}
    filling = [table for table in TABLES if incoming(table) in found]
    for table in filling:
        run(f"ALTER TABLE {incoming(table)} RENAME TO {table}", ())
    for name in names:
        migration = _MIGRATIONS[name]
        run(f"CREATE TABLE IF NOT EXISTS hookpost_migrations ({dialect.migrations_table})", ())
        shared = migration.SHARED.format(**dialect._asdict()).split(";\n")
        for statement in [*shared, *migration.OWN.get(dialect.name, ())]:
            run(statement, ())
        run(f"INSERT INTO hookpost_migrations {dialect.record_migration}", [name])
    for table in TABLES if filling else ():
        run(f"ALTER TABLE {table} RENAME TO {incoming(table)}", ())


def drop(run: Run, dialect: Dialect, schema: str = "") -> None:
    """Remove all that the migrations and `copy` made, with its data."""
    prefix = f'"{schema}".' if schema else ""
    if dialect is POSTGRESQL:
        run(f"DROP FUNCTION IF EXISTS {prefix}hookpost_add_event", ())
        run(f"DROP FUNCTION IF EXISTS {prefix}hookpost_refuse CASCADE", ())
    for view in (_WITNESS, "hookpost_tables_must_stay"):
        run(f"DROP VIEW IF EXISTS {prefix}{view}", ())
    for table in (*TABLES, *map(incoming, TABLES), "hookpost_copy", "hookpost_migrations"):
        run(f"DROP TABLE IF EXISTS {prefix}{table}", ())
