"""Give each callback the care for its database connections that Django gives a request."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import ThreadSensitiveContext, async_to_sync, sync_to_async
from django.db import close_old_connections, connections

from hookpost._values.process import PerProcess


def with_orm(callback: Callable[[Any], Any], *, on_hosts_thread: bool) -> Callable[[Any], object]:
    """On the host's thread, as in a test, the connection is in use and must be left open."""
    orm_thread = PerProcess(ThreadSensitiveContext)

    def call_in_place(record: object) -> None:
        if inspect.isawaitable(outcome := callback(record)):
            # This brings the ORM's async calls back to this thread, and so to its transaction.
            async_to_sync(_awaited)(outcome)

    def call_apart(record: object) -> object:
        _close_dead_connections()
        try:
            outcome = callback(record)
        finally:
            close_old_connections()
        return _awaited_apart(outcome, orm_thread.get()) if inspect.isawaitable(outcome) else None

    return call_in_place if on_hosts_thread else call_apart


async def _awaited(outcome: Awaitable[object]) -> None:
    await outcome


async def _awaited_apart(outcome: Awaitable[object], orm_thread: Any) -> None:
    """The ORM's async calls get a thread of their own, with its own connections.

    The usual one may be in `asend` or `astop`, waiting for this very callback.
    """
    # The context ends with this task. Leaving it would also end the thread and its connections.
    await orm_thread.__aenter__()
    await sync_to_async(_close_dead_connections)()
    try:
        await outcome
    finally:
        await sync_to_async(close_old_connections)()


def _close_dead_connections() -> None:
    """Most callbacks are not called again when they raise, so ask before the call."""
    for connection in connections.all(initialized_only=True):
        if connection.connection is not None and not connection.is_usable():
            connection.close()
