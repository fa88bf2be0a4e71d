"""The test kit. It opens no socket and never sleeps, and its classes work without pytest."""

from typing import TYPE_CHECKING

from hookpost._values.lazy import lazy_names

if TYPE_CHECKING:
    from hookpost.testing._clock import FakeClock
    from hookpost.testing._contract import StorageContract
    from hookpost.testing._receiver import FakeReceiver
    from hookpost.testing._requests import SignedRequest, signed_request
    from hookpost.testing._storage import storage_on
else:
    __getattr__ = lazy_names(
        globals(),
        {
            "hookpost.testing._clock": "FakeClock",
            "hookpost.testing._contract": "StorageContract",
            "hookpost.testing._receiver": "FakeReceiver",
            "hookpost.testing._requests": "SignedRequest signed_request",
            "hookpost.testing._storage": "storage_on",
        },
    )

__all__ = [
    "FakeClock",
    "FakeReceiver",
    "SignedRequest",
    "StorageContract",
    "signed_request",
    "storage_on",
]
