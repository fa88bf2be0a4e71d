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

    def write(self, work, host=None):
        def broken(tx):
            setattr(tx, self._method, self._replace(getattr(tx, self._method), tx))
            return work(tx)

        return super().write(broken, host)


FAULTS = {
    "finish_jobs": lambda real, tx: lambda ids: tx.delete_jobs(ids) or set(ids),
    "set_next_retry": lambda real, tx: lambda *_: None,
    "subscribers": lambda real, tx: lambda tenant, patterns: real(tenant, patterns) * 2,
    "outcomes": lambda real, tx: lambda pairs: [],
    "list_log": lambda real, tx: lambda match, status, span: real(match, None, span),
    "add_webhook": lambda real, tx: lambda row: real(row) or True,
    "line_heads": lambda real, tx: lambda lines: [],
    "delete_events": lambda real, tx: len,
}


@pytest.mark.parametrize("method", FAULTS)
def test_the_contract_fails_a_broken_backend(method):
    contract = StorageContract()
    with pytest.raises(AssertionError):
        for name in dir(contract):
            if name.startswith("test_"):
                getattr(contract, name)(Broken(method, FAULTS[method]))
