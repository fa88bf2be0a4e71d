"""Let threads that publish at the same moment share one commit, and so one disk sync."""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from hookpost.errors import StorageError

T = TypeVar("T")


class _Group(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []
        self.outcome: Sequence[T] | BaseException | None = None


class Grouper(Generic[T]):
    """While one group commits, the next gathers. Nobody waits for company."""

    def __init__(self, commit: Callable[[Sequence[T]], Sequence[T]]) -> None:
        self._commit = commit
        self._changed = threading.Condition(threading.Lock())
        self._gathering: _Group[T] = _Group()
        self._busy = False

    def run(self, item: T) -> T:
        with self._changed:
            group = self._gathering
            place = len(group.items)
            group.items.append(item)
            while self._busy and group.outcome is None:
                self._changed.wait()
            if leads := group.outcome is None:
                self._busy, self._gathering = True, _Group()
        if leads:
            self._lead(group)
        if isinstance(group.outcome, BaseException):
            raise StorageError(str(group.outcome) or "the commit was interrupted")
        assert group.outcome is not None
        return group.outcome[place]

    def _lead(self, group: _Group[T]) -> None:
        try:
            group.outcome = self._commit(group.items)
        except BaseException as error:
            group.outcome = error
            raise
        finally:
            with self._changed:
                self._busy = False
                self._changed.notify_all()
