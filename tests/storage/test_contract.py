import pytest

from hookpost import MemoryStorage
from hookpost.testing import StorageContract


class TestBuiltInBackends(StorageContract):
    pass


class Broken(MemoryStorage):
    """A backend in which one method of the transaction is replaced."""

    def __init__(self, method, replace):
        super().__init__()
        self._method, self._replace = method, replace

    def write(self, work, host=None, **options):
        def broken(tx):
            setattr(tx, self._method, self._replace(getattr(tx, self._method), tx))
            return work(tx)

        return super().write(broken, host, **options)


FAULTS = {
    "set_next_retry": lambda real, tx: lambda *_, **__: None,
    "log_of": lambda real, tx: lambda pairs: [],
    "list_log": lambda real, tx: lambda match, status, span: real(match, None, span),
    "line_heads": lambda real, tx: lambda lines: [],
    "delete_events": lambda real, tx: lambda ids, tags: len(ids),
}


@pytest.mark.parametrize("method", FAULTS)
def test_the_contract_fails_a_broken_backend(method):
    contract = StorageContract()
    with pytest.raises(AssertionError):
        for name in dir(contract):
            if name.startswith("test_"):
                getattr(contract, name)(Broken(method, FAULTS[method]))
