"""The backend for any number of machines. It needs the `postgres` extra."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeVar

from hookpost._values import checks
from hookpost._values.process import PerProcess
from hookpost.errors import InvalidInputError, StorageError
from hookpost.storage import _schema
from hookpost.storage._postgres_pool import Pool, parse_conninfo
from hookpost.storage._protocol import HostConnection, Lock, Run, Transaction
from hookpost.storage._rows import JobRow, JobState
from hookpost.storage._sql import JOB, SqlTransaction, in_host_transaction

__all__ = ["PostgresStorage"]

T = TypeVar("T")

_SCHEMA_NAME = re.compile(r"[\w-]{1,63}", re.ASCII)
_MIGRATION_LOCK = int.from_bytes(b"hookpost")

# Settings are local to the transaction, so a pooler may hand the session on. A queue's statistics
# are always stale, and every query has its index, so the planner is left no other way. The idle
# limit frees the locks of a worker that froze. A wait for a lock is cut short and tried again, so
# that waiters cannot take up the whole pool.
_SETTINGS = """
SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off; SET LOCAL jit = off; SET LOCAL statement_timeout = '20s';
SET LOCAL idle_in_transaction_session_timeout = '15s'; SET LOCAL lock_timeout = '100ms'
"""
_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}"
_WRITE = f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}"


class _PostgresTransaction(SqlTransaction):
    types = _schema.Types(
        key='TEXT COLLATE "C"',
        blob="BYTEA",
        serial="BIGINT GENERATED ALWAYS AS IDENTITY",
        # The same order under another name. The planner then cannot walk the primary key in
        # search of one webhook's rows, which is slow when they are all old.
        sorted_id='id COLLATE "POSIX"',
        clustered="",
        churning=(
            "WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0, "
            "vacuum_index_cleanup = on, vacuum_truncate = off)"
        ),
        by_due_at="",
    )
    locks: ClassVar = {
        Lock.WAIT: "ORDER BY id FOR UPDATE",
        Lock.SKIP: "FOR UPDATE SKIP LOCKED",
    }

    def __init__(self, run: Run, schema: str) -> None:
        super().__init__(lambda sql, params: run(_qualified(sql, schema), params))

    def insert(self, table: str, columns: str, rows: Sequence[Any], on_conflict: str = "") -> None:
        if len(rows) < 4:
            return super().insert(table, columns, rows, on_conflict)
        # The driver spends far longer on thousands of parameters than on one.
        names = columns.split(", ")
        self.run(
            f"INSERT INTO {table} ({columns}) SELECT {columns} "
            f"FROM json_populate_recordset(NULL::{table}, ?::text::json) {on_conflict}",
            [json.dumps([dict(zip(names, row, strict=True)) for row in rows], ensure_ascii=False)],
        )
        return None

    def next_jobs(self, state: JobState, counts: Mapping[str, int]) -> list[JobRow]:
        rows = self.select(
            JOB,
            f"FROM json_each_text(?::text::json) v, LATERAL (SELECT * FROM hookpost_jobs "
            f"WHERE state = {state} AND webhook_id = v.key "
            f"ORDER BY lane, {self.types.sorted_id} LIMIT v.value::int) j",
            [json.dumps(counts)],
        )
        return list(map(JobRow._make, rows))


def _qualified(sql: str, schema: str) -> str:
    return sql.replace("hookpost_", f'"{schema}".hookpost_')


class _Home(NamedTuple):
    """Where the tables are."""

    schema: str
    identity: str


_IDENTITY = "SELECT current_database() || min(token) FROM hookpost_migrations WHERE name < '0002'"


class PostgresStorage:
    """A PostgreSQL database, version 13 or later, directly or through PgBouncer.

    Args:
        conninfo: A libpq connection string or URL.
        schema: Where the `hookpost_*` tables live. The default follows the search path.
        auto_migrate: Connect now, and create or upgrade the tables. With `False`, nothing
            connects until first use, and the tables must have been made by `migrate`.
    """

    def __init__(
        self, conninfo: str, *, schema: str | None = None, auto_migrate: bool = True
    ) -> None:
        options = parse_conninfo(conninfo)
        if schema is not None:
            schema = _check_schema(checks.string(schema, "schema", 100).strip())
        self._schema = schema
        self._home: _Home | None = None
        self._pools = PerProcess(lambda: Pool(options))
        self.name = ".".join(filter(None, (options.get("dbname", "postgresql"), schema)))
        if checks.flag(auto_migrate, "auto_migrate"):
            try:
                self.migrate()
            finally:
                # A process that only goes on to fork should not hold connections.
                self.close()

    def __repr__(self) -> str:
        return f"<PostgresStorage {self.name}>"

    def migrate(self) -> None:
        """Create or upgrade the tables. Many processes may call it at once."""
        self._home = self._pools.get().transact(_WRITE, self._migrate)

    def read(self, work: Callable[[Transaction], T]) -> T:
        return self._transact(_READ, work)

    def write(self, work: Callable[[Transaction], T], host: HostConnection | None = None) -> T:
        if host is None:
            return self._transact(_WRITE, work)
        schema, identity = self._find_home()
        # The first query cannot fail, which would abort the host's transaction.
        if not (
            host.dialect == "postgresql"
            and _has_tables(host.run, schema)
            and host.run(_qualified(_IDENTITY, schema), ())[0][0] == identity
        ):
            raise InvalidInputError(
                "connection", f"leads to another database than {self.name}, where workers look"
            )
        return in_host_transaction(
            host, "BEGIN", lambda: work(_PostgresTransaction(host.run, schema))
        )

    def scrub(self, *, thorough: bool) -> None:
        """PostgreSQL's own vacuum and WAL recycling remove earlier versions of rows."""

    def close(self) -> None:
        if pool := self._pools.take():
            pool.close()

    def _transact(self, begin: str, work: Callable[[Transaction], T]) -> T:
        schema = self._find_home().schema
        return self._pools.get().transact(
            begin, lambda run: work(_PostgresTransaction(run, schema))
        )

    def _find_home(self) -> _Home:
        if self._home is None:
            self._home = self._pools.get().transact(_READ, self._check)
        return self._home

    def _find_schema(self, run: Run) -> str:
        if self._schema is not None:
            return self._schema
        [(found,)] = run(
            "SELECT coalesce((SELECT nspname FROM pg_class c JOIN pg_namespace n "
            "ON n.oid = relnamespace WHERE c.oid = to_regclass('hookpost_migrations')), "
            "current_schema(), 'public')",
            (),
        )
        return _check_schema(found)

    def _check(self, run: Run) -> _Home:
        [(encoding,)] = run("SHOW server_encoding", ())
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StorageError(f"the database's encoding is {encoding}; use a UTF8 database")
        schema = self._find_schema(run)
        if _pending(run, schema):
            raise StorageError(
                f"the schema {schema} is not migrated; call PostgresStorage.migrate() as a role "
                "that may create tables"
            )
        return _Home(schema, run(_qualified(_IDENTITY, schema), ())[0][0])

    def _migrate(self, run: Run) -> _Home:
        schema = self._find_schema(run)
        if _pending(run, schema):
            run("SELECT pg_advisory_xact_lock(?)", [_MIGRATION_LOCK])
            # `IF NOT EXISTS` would need the right to create schemas even where this one exists.
            if not run("SELECT 1 FROM pg_namespace WHERE nspname = ?", [schema]):
                run(f'CREATE SCHEMA "{schema}"', ())
            run(f'SET LOCAL search_path = "{schema}"', ())
            run(
                "CREATE TABLE IF NOT EXISTS hookpost_migrations (name TEXT PRIMARY KEY, "
                "token TEXT NOT NULL DEFAULT gen_random_uuid())",
                (),
            )
            for name, statements in _pending(run, schema).items():
                run(";".join(statements), ())
                run("INSERT INTO hookpost_migrations (name) VALUES (?)", [name])
        return self._check(run)


def _check_schema(name: str) -> str:
    if not _SCHEMA_NAME.fullmatch(name):
        raise InvalidInputError("schema", "must be 1 to 63 letters, digits, hyphens or underscores")
    return name


def _has_tables(run: Run, schema: str) -> bool:
    sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'hookpost_migrations'"
    return bool(run(sql, [schema]))


def _pending(run: Run, schema: str) -> dict[str, list[str]]:
    listing = _qualified("SELECT name FROM hookpost_migrations", schema)
    applied = [name for (name,) in run(listing, ())] if _has_tables(run, schema) else []
    return _schema.pending(applied, _PostgresTransaction.types)
