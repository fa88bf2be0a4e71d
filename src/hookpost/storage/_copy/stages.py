"""The stages of a copy. Each is one transaction at one side, so a kill may come between any two.

The source is frozen by triggers, and the target's tables go by other names while they fill. So
the database itself turns away every other process, and no ordinary read or write checks anything.
"""

import re
from typing import Literal

import msgspec
from msgspec.structs import replace

from hookpost.errors import ConflictError
from hookpost.storage._copy.reading import Chunk, Key
from hookpost.storage._copy.sides import Side
from hookpost.storage._migrations import TABLES, incoming

_INCOMING = [incoming(table) for table in TABLES]


class Mark(msgspec.Struct, frozen=True):
    """A storage's part in a copy. Its table exists only for as long as it has such a part."""

    copy_id: str
    role: Literal["source", "target"]
    other: str
    """What people call the other side."""
    copied: int = 0
    table: str = TABLES[0]
    last_key: Key = ()
    """With `table`, the last row that the target has."""


def mark_of(side: Side) -> Mark | None:
    if not side.has_table("hookpost_copy"):
        return None
    [(mark,)] = side.run("SELECT mark FROM hookpost_copy", ())
    return msgspec.json.decode(mark, type=Mark)


def expect(side: Side, mark: Mark | None) -> None:
    if _encoded(mark_of(side)) != _encoded(mark):
        raise ConflictError("another call of copy or reopen has changed a storage during this one")


def has_arrived(side: Side, copy_id: str) -> bool:
    """Whether this copy ended here, or at a storage that was later copied here."""
    return side.tx.note(_note(copy_id)) is not None


def check_empty(side: Side) -> None:
    for table in TABLES:
        if table != "hookpost_notes" and side.run(f"SELECT 1 FROM {table} LIMIT 1", ()):
            raise ConflictError(f"the target must be empty, but it has rows in {table}")


def reserve(side: Side, mark: Mark, found: Mark | None) -> None:
    """Make this the target. If it was `found` to have a part in a copy, its rows are deleted."""
    if found is None:
        _take(side, None)
        check_empty(side)
    else:
        release(side, found)
    for table in TABLES:
        side.empty(table)
        side.run(f"ALTER TABLE {table} RENAME TO {incoming(table)}", ())
    _add_mark(side, mark)


def freeze(side: Side, mark: Mark) -> None:
    """Make this the source, once every transaction that has written to it has ended."""
    _take(side, None)
    other = re.sub(r"[^\w .-]", "_", mark.other)
    side.refuse_writes(f"this storage is read-only, since copy has moved its data to {other}")
    _add_mark(side, mark)


def add(side: Side, mark: Mark, table: str, chunk: Chunk) -> Mark:
    """Store rows at the target, together with the place from which to go on."""
    _take(side, mark)
    side.insert(incoming(table), chunk.names, chunk.rows)
    mark = replace(mark, copied=mark.copied + len(chunk.rows), table=table, last_key=chunk.last_key)
    side.run("UPDATE hookpost_copy SET mark = ?", [_encoded(mark)])
    return mark


def finish(side: Side, mark: Mark) -> None:
    """Open the target for use."""
    _take(side, mark)
    _open_target(side)
    last = side.tx.last_seq()
    side.number_events_after(last)
    # The source may have deleted its newest events, whose numbers will be given out again here.
    side.tx.lower_after_seq(last)
    side.tx.set_note(_note(mark.copy_id), mark.other)


def release(side: Side, mark: Mark) -> None:
    """End a storage's part in a copy: a source keeps its rows, and a target loses them."""
    _take(side, mark)
    if mark.role == "source":
        side.allow_writes()
        _drop_mark(side)
    else:
        for table in _INCOMING:
            side.empty(table)
        _open_target(side)


def _take(side: Side, mark: Mark | None) -> None:
    """Keep all other writers out, and check that the storage is still as it was last seen."""
    expect(side, mark)
    side.lock(_INCOMING if mark and mark.role == "target" else TABLES)
    expect(side, mark)


def _open_target(side: Side) -> None:
    for table in TABLES:
        side.run(f"ALTER TABLE {incoming(table)} RENAME TO {table}", ())
    _drop_mark(side)


def _add_mark(side: Side, mark: Mark) -> None:
    side.run("CREATE TABLE hookpost_copy (mark TEXT NOT NULL PRIMARY KEY)", ())
    side.run("INSERT INTO hookpost_copy VALUES (?)", [_encoded(mark)])


def _drop_mark(side: Side) -> None:
    side.run("DROP TABLE hookpost_copy", ())


def _encoded(mark: Mark | None) -> str:
    return msgspec.json.encode(mark).decode()


def _note(copy_id: str) -> str:
    return f"copy {copy_id}"
