"""Where requests go under test, as e-mail goes to `mail.outbox`."""

from typing import Any

from hookpost.django import _under_test
from hookpost.testing import FakeReceiver

__all__ = ["receiver"]


class _ReceiverForEachTest(FakeReceiver):
    """It starts afresh when a new test first looks at it."""

    def __getattribute__(self, name: str) -> Any:
        state, test = object.__getattribute__(self, "__dict__"), _under_test.current_test()
        if state.get("test") != test:
            state.update(vars(FakeReceiver()), test=test)
        return object.__getattribute__(self, name)


receiver: FakeReceiver = _ReceiverForEachTest()
"""Gets the requests of `hooks`. Each test finds it empty, and answering 200."""
