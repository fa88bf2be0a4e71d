"""Give each callback the care for its database connections that Django gives a request."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async
from django.db import close_old_connections, connections


def with_orm(callback: Callable[[Any], Any], *, on_hosts_thread: bool) -> Callable[[Any], object]:
    """On the host's thread, as in a test, the connection is in use and must be left open."""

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
        return _awaited_apart(outcome) if inspect.isawaitable(outcome) else None

    return call_in_place if on_hosts_thread else call_apart


async def _awaited(outcome: Awaitable[object]) -> None:
    await outcome


async def _awaited_apart(outcome: Awaitable[object]) -> None:
    """The ORM's async calls run on another thread, which has connections of its own."""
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
