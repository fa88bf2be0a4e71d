"""The suite that every storage backend passes."""

from hookpost.testing._contract.backlog import BacklogChecks
from hookpost.testing._contract.calls import CallChecks
from hookpost.testing._contract.events import EventChecks
from hookpost.testing._contract.jobs import JobChecks
from hookpost.testing._contract.listings import ListingChecks
from hookpost.testing._contract.locks import LockChecks
from hookpost.testing._contract.log import LogChecks
from hookpost.testing._contract.promises import PromiseChecks
from hookpost.testing._contract.transactions import TransactionChecks
from hookpost.testing._contract.webhooks import WebhookChecks


# pytest starts from the last base, so a wrong method is named before whole deliveries rely on it.
class StorageContract(
    PromiseChecks,
    LockChecks,
    CallChecks,
    ListingChecks,
    LogChecks,
    BacklogChecks,
    JobChecks,
    EventChecks,
    WebhookChecks,
    TransactionChecks,
):
    """Subclass it as `Test…`, and give pytest a `storage` fixture that is new and empty.

    Without pytest, call each `test_…` method with a new, empty storage.
    """
