"""Reading and writing rows in batches."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, starmap
from typing import Any, ClassVar, TypeVar

from msgspec import Struct
from msgspec.structs import astuple

from hookpost.storage._dialects import Dialect
from hookpost.storage._protocol import Lock, Run
from hookpost.storage._rows import Span

R = TypeVar("R", bound=Struct)

_ROWS_PER_STATEMENT = 250


@cache
def columns(kind: type[Struct], **instead: str) -> str:
    """A row's columns in the order of its fields. `instead` selects something else for some."""
    return ", ".join(
        f"{instead[name]} AS {name}" if name in instead else name for name in kind.__struct_fields__
    )


def replacing(kind: type[Struct], *, but: Collection[str] = ()) -> str:
    """The clause that makes an insert replace the row with the same id."""
    changed = [name for name in kind.__struct_fields__ if name != "id" and name not in but]
    return "ON CONFLICT (id) DO UPDATE SET " + ", ".join(f"{c} = excluded.{c}" for c in changed)


@lru_cache(maxsize=1024)
def _with_rows(sql: str, count: int, width: int) -> str:
    return sql.format(",".join([f"({','.join('?' * width)})"] * count))


class Where:
    """Conditions and their parameters, gathered one at a time."""

    def __init__(self) -> None:
        self._conditions: list[str] = []
        self.params: list[object] = []

    def __str__(self) -> str:
        return " AND ".join(self._conditions) or "1 = 1"

    def add(self, condition: str, *params: object) -> None:
        self._conditions.append(condition)
        self.params += params

    def given(self, condition: str, value: object) -> None:
        """Add the condition unless its value is `None`."""
        if value is not None:
            self.add(condition, value)

    def within(self, column: str, span: Span) -> str:
        """Keep to the span, and return the clause that orders and limits the rows."""
        self.add(f"{column} > ? AND {column} < ?", span.after, span.before)
        return in_order(column, span)


def in_order(column: str, span: Span) -> str:
    return f"ORDER BY {column} {'ASC' if span.oldest_first else 'DESC'} LIMIT {span.limit:d}"


class Sql:
    dialect: ClassVar[Dialect]

    def __init__(self, run: Run) -> None:
        self.run = run

    def select(self, names: str, rest: str, params: Sequence[Any]) -> list[Any]:
        """`SELECT names rest`, where the names are plain, and no column is binary or fractional."""
        return self.run(f"SELECT {names} {rest}", params)

    def insert(self, table: str, rows: Sequence[Struct], on_conflict: str = "") -> None:
        """Add rows in which no column is binary."""
        if rows:
            sql = f"INSERT INTO {table} ({columns(type(rows[0]))}) VALUES {{}} {on_conflict}"
            self.for_each(sql, map(astuple, rows))

    def for_each(
        self, sql: str, keys: Iterable[Sequence[Any]], *first: object, names: str | None = None
    ) -> list[Any]:
        """Run `sql` with the keys in place of `{}`, in as few statements as is safe.

        `first` are the parameters before the keys. With `names`, it is the rest of a `select`.
        """
        listed = list(keys)
        found = []
        for start in range(0, len(listed), _ROWS_PER_STATEMENT):
            some = listed[start : start + _ROWS_PER_STATEMENT]
            text, params = _with_rows(sql, len(some), len(some[0])), [*first, *chain(*some)]
            found += self.select(names, text, params) if names else self.run(text, params)
        return found

    def for_keys(
        self, sql: str, keys: Iterable[Sequence[str]], *first: object, names: str | None = None
    ) -> list[Any]:
        """`for_each` for a statement that seeks keys of text, with `among` or `keyed_rows`."""
        return self.for_each(sql, keys, *first, names=names)

    def among(self, query: str = "VALUES {}") -> str:
        return self.dialect.among.format(query)

    def keyed_rows(self, table: str, condition: str) -> str:
        """In the condition, `column1` and so on are the parts of a key."""
        return self.dialect.keyed_rows.format(table=table, condition=condition)

    def by_id(
        self, kind: type[R], table: str, ids: Collection[str], lock: Lock, **instead: str
    ) -> list[R]:
        if not ids:
            return []
        locking = ""
        if lock is not Lock.NONE:
            locking = self.dialect.wait_for_lock if lock is Lock.WAIT else self.dialect.skip_locked
        rows = self.keyed_rows(table, "id = column1")
        sql = f"SELECT {columns(kind, **instead)} FROM {rows} {locking}"
        # Everyone locks in the order of the ids, so nobody deadlocks.
        return list(starmap(kind, self.for_keys(sql, zip(sorted(set(ids))))))

    def indexed(self, table: str, index: str) -> str:
        return f"{table} {self.dialect.use_index.format(index)}"
