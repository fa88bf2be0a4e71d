"""Short ways to call a storage and to compare what it returns."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import Any, cast

from hookpost.storage import Storage, Transaction


class _OneCallEach:
    def __init__(self, transact: Callable[[Callable[[Transaction], Any]], Any]) -> None:
        self._transact = transact

    def __getattr__(self, method: str) -> Callable[..., Any]:
        def call(*arguments: object, **options: object) -> Any:
            return self._transact(lambda tx: getattr(tx, method)(*arguments, **options))

        return call


def read_and_write(storage: Storage) -> tuple[Transaction, Transaction]:
    """Two stand-ins for a transaction, which run each call in a new one of their kind."""
    reader, writer = _OneCallEach(storage.read), _OneCallEach(storage.write)
    return cast(Transaction, reader), cast(Transaction, writer)


def unordered(rows: Iterable[Hashable]) -> Counter[Hashable]:
    return Counter(rows)


def bag(*rows: Hashable) -> Counter[Hashable]:
    return unordered(rows)


def raises(kind: type[Exception], call: Callable[[], object]) -> bool:
    try:
        call()
    except kind:
        return True
    return False
