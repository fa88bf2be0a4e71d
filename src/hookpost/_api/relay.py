"""Run sync work on a thread, while its statements run on the host's loop."""

import asyncio
import contextlib
import sys
import threading
import weakref
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, ClassVar, TypeVar

from hookpost._values.threads import in_new_thread

T = TypeVar("T")

_PATIENCE_SECONDS = 0.2
_turns: weakref.WeakValueDictionary[int, asyncio.Lock] = weakref.WeakValueDictionary()


def turn_on(connection: object) -> asyncio.Lock:
    """Calls take turns on a connection, since one's rollback would undo another's statements."""
    return _turns.setdefault(id(connection), asyncio.Lock())


class Relay:
    """Make it on the loop's thread."""

    current: ClassVar[ContextVar["Relay"]] = ContextVar("hookpost_relay")
    """The relay whose work this is."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._loop_thread = threading.get_ident()
        self._statement: asyncio.Task[Any] | None = None

    async def run(self, work: Callable[[], T]) -> T:
        def relayed() -> T:
            Relay.current.set(self)
            return work()

        # Not in a pool: transactions that wait for a lock could fill it and starve the holder.
        done = in_new_thread("hookpost-publish", relayed)
        try:
            return await asyncio.shield(done)
        finally:
            with _shield():
                await self._outlast(done)

    def can_wait(self) -> bool:
        return self._loop.is_running() and threading.get_ident() != self._loop_thread

    def wait(self, statement: Coroutine[Any, Any, T]) -> T:
        """For the thread: run a statement on the loop, and return its result."""
        return asyncio.run_coroutine_threadsafe(self._tracked(statement), self._loop).result()

    async def _tracked(self, statement: Coroutine[Any, Any, T]) -> T:
        self._statement = asyncio.current_task()
        return await statement

    async def _outlast(self, done: asyncio.Future[T]) -> None:
        """A cancelled host must not go on to roll back while a statement of ours may follow.

        One that waits for a lock is interrupted, and the work then undoes itself.
        """
        interrupt_at = self._loop.time() + _PATIENCE_SECONDS
        while not done.done():
            if self._loop.time() > interrupt_at and self._statement and self._statement.cancel():
                interrupt_at = float("inf")
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([done], timeout=_PATIENCE_SECONDS / 4)
        # A cancelled caller has no use for the error, and asyncio would log it as unseen.
        done.exception()


def _shield() -> contextlib.AbstractContextManager[object]:
    """anyio cancels a task again at every await, so a wait for the end would spin without this."""
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else contextlib.nullcontext()
