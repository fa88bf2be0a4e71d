"""The pytest fixtures. pytest loads this in every run, so the rest loads only when used."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

import hookpost
from hookpost import testing

if TYPE_CHECKING:
    from hookpost import Dispatcher
    from hookpost.storage import Storage
    from hookpost.testing import FakeClock, FakeReceiver

pytest.register_assert_rewrite("hookpost.testing._contract")

running_test: object = None
"""A new object for each run of a test, by which the Django app tells one from the next."""


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    global running_test
    running_test = object()


def pytest_unconfigure() -> None:
    global running_test
    running_test = None


@pytest.fixture
def hookpost_clock() -> "FakeClock":
    """A clock that starts at the real time and moves on `advance`."""
    return testing.FakeClock()


@pytest.fixture
def hookpost_receiver() -> "FakeReceiver":
    """An httpx transport that answers 200 and lists what it got."""
    return testing.FakeReceiver()


@pytest.fixture
def hookpost_storage() -> "Storage":
    """A storage in memory. For code that passes `connection=`, override it with `storage_on`."""
    return hookpost.MemoryStorage()


@pytest.fixture
def hookpost_dispatcher(
    hookpost_storage: "Storage", hookpost_clock: "FakeClock", hookpost_receiver: "FakeReceiver"
) -> Iterator["Dispatcher"]:
    """A dispatcher on `hookpost_storage` and `hookpost_clock` that sends to `hookpost_receiver`."""
    dispatcher = hookpost.Dispatcher(
        hookpost_storage, clock=hookpost_clock, transport=hookpost_receiver
    )
    yield dispatcher
    dispatcher.close()
