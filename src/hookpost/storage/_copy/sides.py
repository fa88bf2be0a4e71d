"""One side of a copy, in one transaction: the SQL in which SQLite and PostgreSQL differ."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from hookpost.storage._migrations import TABLES
from hookpost.storage._postgres.transaction import PostgresTransaction
from hookpost.storage._protocol import Run, Transaction
from hookpost.storage._sql import SqlTransaction
from hookpost.storage._sqlite.transaction import SQLiteTransaction

_WRITES = ("insert", "update", "delete")


class Column(NamedTuple):
    name: str
    type: str
    key_place: int
    """Its place in the primary key, from 1, or else 0."""


class Side(ABC):
    kind: str
    """The database's name for people."""
    tx: SqlTransaction
    run: Run

    @abstractmethod
    def address(self) -> object:
        """What two storages have in common if they are the same one, or `None` for memory."""

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def columns(self, table: str) -> list[Column]: ...

    @abstractmethod
    def insert(self, table: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    def lock(self, tables: Sequence[str]) -> None:
        """Wait for the transactions that have written to these tables, and keep others out."""

    @abstractmethod
    def refuse_writes(self, message: str) -> None:
        """The message becomes part of a statement, so it must be made of plain characters."""

    @abstractmethod
    def allow_writes(self) -> None: ...

    @abstractmethod
    def empty(self, table: str) -> None: ...

    @abstractmethod
    def number_events_after(self, seq: int) -> None: ...


def side_of(tx: Transaction) -> Side | None:
    if isinstance(tx, SQLiteTransaction):
        return _SQLite(tx)
    if isinstance(tx, PostgresTransaction):
        return _Postgres(tx)
    return None


class _SQLite(Side):
    kind = "SQLite"

    def __init__(self, tx: SQLiteTransaction) -> None:
        self.tx = tx
        self.run = tx.run

    def address(self) -> object:
        [(file,)] = self.run("SELECT file FROM pragma_database_list WHERE name = 'main'", ())
        return file or None

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def columns(self, table: str) -> list[Column]:
        found = self.run("SELECT name, lower(type), pk FROM pragma_table_info(?)", [table])
        return [Column(*row) for row in found]

    def insert(self, table: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        # A cached statement keeps its last values, so one for each size of batch would hoard them.
        sql = f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"
        for row in rows:
            self.run(sql, row)

    def lock(self, tables: Sequence[str]) -> None:
        """A write transaction has the only write lock from its start."""

    def refuse_writes(self, message: str) -> None:
        for table in TABLES:
            for write in _WRITES:
                self.run(
                    f"CREATE TRIGGER {table}_no_{write} BEFORE {write} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{message}'); END",
                    (),
                )

    def allow_writes(self) -> None:
        for table in TABLES:
            for write in _WRITES:
                self.run(f"DROP TRIGGER IF EXISTS {table}_no_{write}", ())

    def empty(self, table: str) -> None:
        self.run(f"DELETE FROM {table}", ())

    def number_events_after(self, seq: int) -> None:
        """SQLite goes on from the highest number that is stored."""


class _Postgres(Side):
    kind = "PostgreSQL"

    def __init__(self, tx: PostgresTransaction) -> None:
        self.tx = tx
        self.run = tx.run_as_written
        self._schema = tx.schema
        self.run(f'SET LOCAL search_path = "{tx.schema}"', ())

    def address(self) -> object:
        [(started, database)] = self.run(
            "SELECT pg_postmaster_start_time(), current_database()", ()
        )
        return started, database, self._schema

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 WHERE to_regclass(?::text) IS NOT NULL", [name]))

    def columns(self, table: str) -> list[Column]:
        found = self.run(
            "SELECT attname::text, format_type(atttypid, NULL), "
            "coalesce(array_position(indkey::int2[], attnum) + 1, 0) "
            "FROM pg_attribute JOIN pg_index ON indrelid = attrelid AND indisprimary "
            "WHERE attrelid = ?::text::regclass AND attnum > 0 AND NOT attisdropped",
            [table],
        )
        return [Column(*row) for row in found]

    def insert(self, table: str, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        records = [dict(zip(names, row, strict=True)) for row in rows]
        for column in self.columns(table):
            if column.type == "bytea":
                for record in records:
                    record[column.name] = "\\x" + record[column.name].hex()
        listed = ", ".join(names)
        self.run(
            f"INSERT INTO {table} ({listed}) OVERRIDING SYSTEM VALUE SELECT {listed} "
            f"FROM json_populate_recordset(NULL::{table}, ?::text::json)",
            [msgspec.json.encode(records).decode()],
        )

    def lock(self, tables: Sequence[str]) -> None:
        # Autovacuum yields only to a wait of over a second. This lock holds up no writer meanwhile.
        self.run("SET LOCAL lock_timeout = '5s'", ())
        self.run(f"LOCK TABLE {', '.join(tables)} IN SHARE UPDATE EXCLUSIVE MODE", ())
        # This gives way, to try again, before PostgreSQL ends a host's transaction as deadlocked.
        self.run("SET LOCAL lock_timeout = '500ms'", ())
        self.run(f"LOCK TABLE {', '.join(tables)} IN SHARE ROW EXCLUSIVE MODE", ())

    def refuse_writes(self, message: str) -> None:
        self.run(
            "CREATE FUNCTION hookpost_refuse() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION '{message}'; END $$",
            (),
        )
        for table in TABLES:
            self.run(
                f"CREATE TRIGGER hookpost_refuse BEFORE {' OR '.join(_WRITES)} ON {table} "
                "EXECUTE FUNCTION hookpost_refuse()",
                (),
            )

    def allow_writes(self) -> None:
        self.run("DROP FUNCTION hookpost_refuse CASCADE", ())

    def empty(self, table: str) -> None:
        self.run(f"TRUNCATE {table}", ())

    def number_events_after(self, seq: int) -> None:
        self.run(f"ALTER TABLE hookpost_events ALTER COLUMN seq RESTART WITH {seq + 1:d}", ())
