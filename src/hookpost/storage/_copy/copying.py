"""`copy` and `reopen`: which stages to run, given how the two storages were left."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, TypeVar

from hookpost._values import checks
from hookpost.errors import ConflictError, InvalidInputError
from hookpost.storage._copy import reading, stages
from hookpost.storage._copy.sides import Side, side_of
from hookpost.storage._copy.stages import Mark
from hookpost.storage._migrations import TABLES
from hookpost.storage._protocol import BorrowedStorage, Storage, Transaction

P = ParamSpec("P")
T = TypeVar("T")

_BUILT_IN = "must be a SQLiteStorage, a PostgresStorage or a MemoryStorage"


@dataclass(frozen=True)
class CopyProgress:
    """How many rows the target has, counting those of earlier runs, and how many it will have."""

    copied: int
    total: int


def copy(
    source: Storage,
    target: Storage,
    *,
    progress: Callable[[CopyProgress], object] | None = None,
    replace: bool = False,
) -> None:
    """Copy everything from one built-in storage into another that is empty.

    From the start the source refuses writes, and stays so until `reopen`. The target refuses all
    other use until the end. After an interruption, call it again: it goes on from where it was,
    and does nothing if it had ended.

    Args:
        source: The storage to leave.
        target: The storage to fill.
        progress: Called once both are closed to others, and after each batch of rows.
        replace: Copy back. The target may be a storage that this data was once copied from, and
            the rows that were left there are deleted.

    Raises:
        InvalidInputError: A storage is not built in, or the two are the same.
        ConflictError: The target is not empty, or a storage is part of another copy.
    """
    old, new = _End(source, "source"), _End(target, "target")
    if progress is not None and not callable(progress):
        raise InvalidInputError("progress", "must be a function that takes a CopyProgress")
    replace = checks.flag(replace, "replace")
    if source is target or (old.address is not None and old.address == new.address):
        raise InvalidInputError("target", "is the same storage as the source")

    frozen, filling = old.read(stages.mark_of), new.read(stages.mark_of)
    if frozen is None:
        frozen, filling = _start(old, new, filling, replace)
    elif frozen.role == "target":
        raise ConflictError(f"the source is still being filled by a copy from {frozen.other}")
    elif filling is None and new.read(stages.has_arrived, frozen.copy_id):
        return
    elif filling is None or filling.role != "target" or filling.copy_id != frozen.copy_id:
        raise ConflictError(
            f"the source was given to a copy to {frozen.other}, which the target does not hold; "
            "to start anew, call reopen(source) first"
        )
    _fill(old, new, frozen, filling, progress)


def reopen(storage: Storage) -> None:
    """Take a storage out of a `copy`, and let it be used again.

    A source takes writes again, with the data that it had when the copy started. A target whose
    copy has not ended becomes empty. Any other storage stays as it is.
    """
    end = _End(storage, "storage")
    if mark := end.read(stages.mark_of):
        end.write(stages.release, mark)


class _End:
    """Runs a function on one side of the copy, in a transaction of its own."""

    def __init__(self, storage: Storage, field: str) -> None:
        if not isinstance(storage, Storage) or isinstance(storage, BorrowedStorage):
            raise InvalidInputError(field, _BUILT_IN)
        self._storage, self._field = storage, field
        self.address = self.read(lambda side: side.address())
        self.name = self.read(lambda side: f"the {side.kind} storage {storage.name}")

    def read(self, work: Callable[Concatenate[Side, P], T], *args: P.args, **named: P.kwargs) -> T:
        return self._storage.read(lambda tx: work(self._side(tx), *args, **named))

    def write(self, work: Callable[Concatenate[Side, P], T], *args: P.args, **named: P.kwargs) -> T:
        return self._storage.write(lambda tx: work(self._side(tx), *args, **named))

    def _side(self, tx: Transaction) -> Side:
        if side := side_of(tx):
            return side
        raise InvalidInputError(self._field, _BUILT_IN)


def _start(old: _End, new: _End, found: Mark | None, replace: bool) -> tuple[Mark, Mark]:
    """The target comes first, so that one which is refused leaves the source at work."""
    if found is None:
        new.read(stages.check_empty)
    elif found.role == "source":
        if not old.read(stages.has_arrived, found.copy_id):
            raise ConflictError(
                f"the target is the source of a copy to {found.other}, and may hold data that "
                "this source lacks; copy into an empty storage"
            )
        if not replace:
            raise ConflictError(
                "the target is not empty: it holds this data as it was before it moved; "
                "to copy back over it, pass replace=True"
            )
    elif found.copied:
        raise ConflictError(
            f"the target holds part of another copy, from {found.other}; "
            "to empty it, call reopen(target)"
        )
    copy_id = uuid.uuid4().hex
    frozen, filling = Mark(copy_id, "source", new.name), Mark(copy_id, "target", old.name)
    new.write(stages.reserve, filling, found)
    old.write(stages.freeze, frozen)
    return frozen, filling


def _fill(
    old: _End,
    new: _End,
    frozen: Mark,
    filling: Mark,
    progress: Callable[[CopyProgress], object] | None,
) -> None:
    total = sum(_count(old, table) for table in TABLES) if progress else 0
    while True:
        if progress:
            progress(CopyProgress(filling.copied, total))
        following = old.read(_next_chunk, frozen, filling)
        if following is None:
            break
        filling = new.write(stages.add, filling, *following)
    new.write(stages.finish, filling)


def _next_chunk(side: Side, frozen: Mark, filling: Mark) -> tuple[str, reading.Chunk] | None:
    # Had the source been reopened, the rows that are already copied could be out of date.
    stages.expect(side, frozen)
    after = filling.last_key
    for table in TABLES[TABLES.index(filling.table) :]:
        if chunk := reading.chunk(side, table, after):
            return table, chunk
        after = ()
    return None


def _count(end: _End, table: str) -> int:
    total = 0
    after: reading.Key | None = ()
    while after is not None:
        count, after = end.read(reading.count_some, table, after)
        total += count
    return total
