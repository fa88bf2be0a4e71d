"""Read a table that no longer changes, in short steps along its primary key."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from hookpost.storage._copy.sides import Side

_ROWS_PER_CHUNK = 2000
_BYTES_PER_CHUNK = 2 * 1024 * 1024
_ROWS_PER_COUNT = 200_000
_OF_ANY_LENGTH = ("text", "blob", "bytea")

Key = Sequence[Any]
"""A row's primary key. An empty one stands before all rows."""


class Chunk(NamedTuple):
    names: list[str]
    rows: list[Sequence[Any]]
    last_key: Key


def chunk(side: Side, table: str, after: Key) -> Chunk | None:
    """The next rows, as many as fit the bound on memory, but one at least."""
    columns = side.columns(table)
    key = _key(side, table)
    rest = _rows_after(table, key, after)
    size = " + ".join(f"coalesce(length({c.name}), 0)" for c in columns if c.type in _OF_ANY_LENGTH)
    count = total = 0
    for (bytes_in_row,) in side.run(f"SELECT {size} {rest} LIMIT {_ROWS_PER_CHUNK}", after):
        count += 1
        total += bytes_in_row
        if total >= _BYTES_PER_CHUNK:
            break
    if count == 0:
        return None
    names = [column.name for column in columns]
    rows = side.run(f"SELECT {', '.join(names)} {rest} LIMIT ?", [*after, count])
    last = dict(zip(names, rows[-1], strict=True))
    return Chunk(names, rows, [last[name] for name in key])


def count_some(side: Side, table: str, after: Key) -> tuple[int, Key | None]:
    """Count the next rows, and give the key from which to go on, unless the table has ended.

    To count a large table at once could take longer than a statement may.
    """
    key = _key(side, table)
    keys = f"SELECT {', '.join(key)} {_rows_after(table, key, after)}"
    for last_key in side.run(f"{keys} LIMIT 1 OFFSET {_ROWS_PER_COUNT - 1}", after):
        return _ROWS_PER_COUNT, last_key
    [(count,)] = side.run(f"SELECT count(*) FROM ({keys}) remaining", after)
    return count, None


def _key(side: Side, table: str) -> list[str]:
    columns = sorted(side.columns(table), key=attrgetter("key_place"))
    return [column.name for column in columns if column.key_place]


def _rows_after(table: str, key: Sequence[str], after: Key) -> str:
    listed = ", ".join(key)
    where = f"WHERE ({listed}) > ({', '.join('?' * len(key))})" if after else ""
    return f"FROM {table} {where} ORDER BY {listed}"
