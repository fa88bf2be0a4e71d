"""Let threads and tasks that publish at the same moment share one commit, and so one disk sync."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Generic, TypeVar

from hookpost._values.threads import in_new_thread
from hookpost.errors import StorageError

T = TypeVar("T")
R = TypeVar("R")


class _Group(Generic[T, R]):
    def __init__(self) -> None:
        self.items: dict[object, T] = {}
        self.leading = threading.Lock()
        self.outcome: dict[object, R] | BaseException | None = None
        self.awaited: dict[asyncio.AbstractEventLoop, asyncio.Future[None]] = {}

    def result(self, ticket: object) -> R:
        if isinstance(self.outcome, BaseException):
            raise StorageError(str(self.outcome) or "the commit was interrupted") from self.outcome
        assert self.outcome is not None
        return self.outcome[ticket]


class Grouper(Generic[T, R]):
    """While one group commits, the next gathers. Nobody waits for company."""

    def __init__(self, commit: Callable[[Sequence[T]], Sequence[R]]) -> None:
        self._commit = commit
        self._lock = threading.RLock()
        self._committing = threading.Lock()
        self._gathering: _Group[T, R] = _Group()
        self._threads: set[int] = set()

    def run(self, item: T) -> R:
        thread = threading.get_ident()
        if thread in self._threads:
            # A signal handler has interrupted this thread's own call, and cannot wait for it.
            return self._commit([item])[0]
        self._threads.add(thread)
        group, ticket = self._join(item)
        try:
            self._see_through(group)
        finally:
            self._leave(group, ticket)
            self._threads.remove(thread)
        return group.result(ticket)

    async def arun(self, item: T) -> R:
        group, ticket = self._join(item)
        loop = asyncio.get_running_loop()
        try:
            # The other tasks that are ready to run join first.
            await asyncio.sleep(0)
            if loop not in group.awaited:
                group.awaited[loop] = in_new_thread(
                    "hookpost-call", partial(self._see_through, group)
                )
            await asyncio.shield(group.awaited[loop])
        finally:
            self._leave(group, ticket)
        return group.result(ticket)

    def _join(self, item: T) -> tuple[_Group[T, R], object]:
        with self._lock:
            group, ticket = self._gathering, object()
            group.items[ticket] = item
        return group, ticket

    def _leave(self, group: _Group[T, R], ticket: object) -> None:
        """The item of a caller that was interrupted must not ride along with a later one."""
        with self._lock:
            if group is self._gathering:
                del group.items[ticket]

    def _see_through(self, group: _Group[T, R]) -> None:
        """Wait until another member has committed the group, or commit it."""
        with group.leading:
            if group.outcome is not None:
                return
            with self._committing:
                try:
                    with self._lock:
                        self._gathering = _Group()
                    stored = self._commit([*group.items.values()])
                    group.outcome = dict(zip(group.items, stored, strict=True))
                except BaseException as error:
                    group.outcome = error
                    if not isinstance(error, StorageError):
                        raise
