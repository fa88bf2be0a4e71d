"""What the groups of public methods have in common, and how each gets its async twin."""

import inspect
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from hookpost._api.engine import Engine
from hookpost._api.scope import AllTenants
from hookpost._values import checks, ids, limits, times
from hookpost.storage import Span

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound="Methods")

_RECORDS_AT_A_TIME = 100


class Methods:
    def __init__(self, engine: Engine, scope: AllTenants) -> None:
        self._engine = engine
        self._database = engine.database
        self._scope = scope

    def now(self) -> datetime:
        """The time by the dispatcher's `clock`, which rules every stored time."""
        return times.to_datetime(self._database.now())


def twin_of(
    method: Callable[Concatenate[M, P], R],
) -> Callable[[Callable[..., Any]], Callable[Concatenate[M, P], Coroutine[Any, Any, R]]]:
    """Give an async method the name, the signature and the types of this one's twin."""
    return lambda function: _as_twin(function, method)


def twin(
    method: Callable[Concatenate[M, P], R],
) -> Callable[Concatenate[M, P], Coroutine[Any, Any, R]]:
    """The method for async hosts. It runs off the event loop."""

    async def call(self: M, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self._engine.off_loop(lambda: method(self, *args, **kwargs))

    return twin_of(method)(call)


def listing_twin(
    method: Callable[Concatenate[M, P], Iterator[R]],
) -> Callable[Concatenate[M, P], AsyncIterator[R]]:
    """The listing for async hosts. It reads a page at a time off the event loop."""

    async def call(self: M, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[R]:
        listing = await self._engine.off_loop(lambda: method(self, *args, **kwargs))
        while records := await self._engine.off_loop(
            lambda: [*islice(listing, _RECORDS_AT_A_TIME)]
        ):
            for record in records:
                yield record

    return cast(Callable[Concatenate[M, P], AsyncIterator[R]], _as_twin(call, method))


def _as_twin(function: Any, method: Any) -> Any:
    function.__name__ = f"a{method.__name__}"
    function.__qualname__ = f"{method.__qualname__.rpartition('.')[0]}.{function.__name__}"
    function.__doc__ = function.__doc__ or f"`{method.__name__}` for async hosts."
    function.__signature__ = inspect.signature(method)
    function.__annotations__ = method.__annotations__
    return function


def listing_limit(limit: object) -> int:
    return sys.maxsize if limit is None else checks.whole(limit, "limit", 0, sys.maxsize)


def page_limit(limit: object) -> int:
    return checks.whole(limit, "limit", 1, limits.PAGE)


def search_text(search: object) -> str | None:
    """What a person typed, or `None` if that was nothing."""
    if search is None:
        return None
    return " ".join(checks.text(search, "search", limits.SEARCH).split()) or None


def period(created_at_gte: object, created_at_lt: object) -> Span:
    """The ids that were made in this span of time."""
    after, before = ids.FIRST, ids.LAST
    if created_at_gte is not None:
        after = ids.at(times.to_micros(created_at_gte, "created_at_gte"))
    if created_at_lt is not None:
        before = ids.at(times.to_micros(created_at_lt, "created_at_lt"))
    return Span(after, before, sys.maxsize)
