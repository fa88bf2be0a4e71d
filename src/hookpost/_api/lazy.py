"""A dispatcher for a framework, whose settings are read late and may change, as under test."""

from collections.abc import Callable
from typing import Any, Self, cast

from hookpost._api.base import Methods
from hookpost._api.dispatcher import Dispatcher
from hookpost._api.engine import Engine
from hookpost._api.scope import AllTenants


class _Following:
    """Stands for whichever object `current` gives, but for the attributes that are `fixed`."""

    def __init__(self, current: Callable[[], object], **fixed: object) -> None:
        self._current = current
        vars(self).update(fixed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._current(), name)

    def __deepcopy__(self, memo: object) -> Self:
        """Django copies what `setUpTestData` has made, which may be a tenant's view."""
        return self


class LazyDispatcher(Dispatcher):
    """Acts as the dispatcher that `current` gives at the time of each call.

    So do its tenant views and its bound methods, however early they were made.
    """

    def __init__(self, current: Callable[[], Dispatcher]) -> None:
        database = _Following(lambda: current()._database)
        engine = _Following(lambda: current()._engine, database=database)
        Methods.__init__(self, cast(Engine, engine), AllTenants())
