"""State that a forked child must not share with its parent."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    """One value for each process, made on first use.

    A child keeps its parent's value alive but unused: finalising it would close sockets that
    the parent still needs. Threads may race to make the value, so making it must start nothing.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}

    def get(self) -> T:
        pid = os.getpid()
        if pid not in self._values:
            self._values.setdefault(pid, self._make())
        return self._values[pid]

    def take(self) -> T | None:
        """Remove and return this process's value, if it has one."""
        return self._values.pop(os.getpid(), None)
