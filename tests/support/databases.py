"""Look into a database from outside hookpost. An address is a SQLite path or a PostgreSQL URL."""

import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg


def is_postgres(address):
    return "://" in address


def connect(address):
    return psycopg.connect(address) if is_postgres(address) else sqlite3.connect(address)


def alchemy_url(address, postgres_driver="psycopg", sqlite_driver="pysqlite"):
    if is_postgres(address):
        return address.replace("postgresql:", f"postgresql+{postgres_driver}:")
    return f"sqlite+{sqlite_driver}:///{address}"


def query(address, sql):
    with closing(connect(address)) as connection, connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def table_names(address):
    sql = "SELECT name FROM sqlite_master WHERE type = 'table'"
    if is_postgres(address):
        sql = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
    return sorted(name for (name,) in query(address, sql) if name.startswith("hookpost_"))


def contents(address):
    """Every row of each of hookpost's tables, as text."""
    names = table_names(address)
    with closing(connect(address)) as connection:
        return {
            name: sorted(map(repr, connection.execute(f"SELECT * FROM {name}"))) for name in names
        }


def tables_with(address, *texts):
    """The names of the tables that hold any of these texts."""
    return [
        name
        for name, rows in contents(address).items()
        if any(text in row for row in rows for text in texts)
    ]


def in_files(path, texts):
    """Those of the texts that are anywhere in a SQLite database's files, even in free space."""
    stored = b"".join(file.read_bytes() for file in Path(path).parent.glob(f"{Path(path).name}*"))
    return [text for text in texts if text.encode() in stored]
