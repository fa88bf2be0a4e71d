"""Let threads and tasks that publish at the same moment share one commit, and so one disk sync."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Generic, TypeVar

from hookpost.errors import StorageError

T = TypeVar("T")


class _Group(Generic[T]):
    def __init__(self) -> None:
        self.items: list[T] = []
        self.leading = threading.Lock()
        self.outcome: Sequence[T] | BaseException | None = None
        self.awaited: dict[asyncio.AbstractEventLoop, asyncio.Future[None]] = {}

    def result(self, place: int) -> T:
        if isinstance(self.outcome, BaseException):
            raise StorageError(str(self.outcome) or "the commit was interrupted") from self.outcome
        assert self.outcome is not None
        return self.outcome[place]


class Grouper(Generic[T]):
    """While one group commits, the next gathers. Nobody waits for company."""

    def __init__(self, commit: Callable[[Sequence[T]], Sequence[T]]) -> None:
        self._commit = commit
        self._lock = threading.Lock()
        self._committing = threading.Lock()
        self._gathering: _Group[T] = _Group()

    def run(self, item: T) -> T:
        group, place = self._join(item)
        self._see_through(group)
        return group.result(place)

    async def arun(self, item: T, threads: Executor) -> T:
        group, place = self._join(item)
        loop = asyncio.get_running_loop()
        if loop not in group.awaited:
            group.awaited[loop] = asyncio.ensure_future(self._in_thread(group, threads))
        await asyncio.shield(group.awaited[loop])
        return group.result(place)

    async def _in_thread(self, group: _Group[T], threads: Executor) -> None:
        await asyncio.get_running_loop().run_in_executor(threads, self._see_through, group)

    def _join(self, item: T) -> tuple[_Group[T], int]:
        with self._lock:
            self._gathering.items.append(item)
            return self._gathering, len(self._gathering.items) - 1

    def _see_through(self, group: _Group[T]) -> None:
        """Wait until another member has committed the group, or commit it."""
        with group.leading:
            if group.outcome is not None:
                return
            with self._committing:
                try:
                    with self._lock:
                        self._gathering = _Group()
                    group.outcome = self._commit(group.items)
                except BaseException as error:
                    group.outcome = error
                    if not isinstance(error, StorageError):
                        raise
