"""What the groups of public methods have in common."""

import sys

from hookpost._api.engine import Engine
from hookpost._api.scope import AllTenants
from hookpost._values import checks, ids
from hookpost.storage._rows import Span


class Methods:
    def __init__(self, engine: Engine, scope: AllTenants) -> None:
        self._engine = engine
        self._context = engine.context
        self._scope = scope


def page(limit: object, before: object) -> Span:
    return Span(
        ids.FIRST,
        ids.LAST if before is None else ids.parse(before, "before"),
        sys.maxsize if limit is None else checks.whole(limit, "limit", 0, sys.maxsize),
    )
