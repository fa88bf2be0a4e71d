import contextlib
import time
from collections import defaultdict

import pytest

from hookpost import MemoryStorage
from hookpost.storage.postgres import PostgresStorage
from hookpost.testing import StorageContract
from hookpost.testing._contract.promises import PromiseChecks
from tests.storage.faults import FAULTS, OVERLAP_FAULTS, FaultyStorage, methods

CONTRACT = StorageContract()


class TestBuiltInBackends(StorageContract):
    pass


@pytest.fixture(scope="module")
def checks_of():
    """For each method, the checks that call it, quickest first. All pass where it has no fault.

    Those through a `Dispatcher` are left out, so each fault must be found at its own method.
    """
    runs = []
    for name in dir(CONTRACT):
        if name.startswith("test_") and not hasattr(PromiseChecks, name):
            storage, started = FaultyStorage(MemoryStorage()), time.perf_counter()
            getattr(CONTRACT, name)(storage)
            runs.append((time.perf_counter() - started, name, storage.called))
    found = defaultdict(list)
    for _, name, called in sorted(runs):
        for method in {*called, "name"}:
            found[method].append(getattr(CONTRACT, name))
    return found


def test_every_method_of_the_protocols_has_a_planted_fault():
    assert set(FAULTS) == methods()


@pytest.mark.parametrize(
    ("method", "mistake"), [(method, mistake) for method in FAULTS for mistake in FAULTS[method]]
)
def test_the_contract_catches_a_planted_fault(method, mistake, checks_of):
    for check in checks_of[method]:
        try:
            check(FaultyStorage(MemoryStorage(), method, FAULTS[method][mistake]))
        except AssertionError:
            return
        except (ValueError, TypeError):
            # A check that trips over a wrong result has not named it, so another must.
            continue
    pytest.fail("every check passed")


@pytest.mark.parametrize(
    ("method", "fault", "check"), OVERLAP_FAULTS, ids=[method for method, *_ in OVERLAP_FAULTS]
)
def test_the_contract_catches_a_missing_lock(method, fault, check, postgres):
    with pytest.raises(AssertionError):
        # On a busy machine, the two transactions may fail to overlap.
        for attempt in range(10):
            storage = PostgresStorage(postgres.url(), schema=f"unlocked_{method}_{attempt}")
            with contextlib.closing(storage):
                getattr(CONTRACT, f"test_{check}")(FaultyStorage(storage, method, fault))
