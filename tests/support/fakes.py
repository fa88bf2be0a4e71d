"""Fake receivers at several addresses, and a clock that can be wrong."""

from collections import defaultdict
from datetime import timedelta

import httpx
from tenacity import stop_after_attempt

from hookpost import RetryPolicy
from hookpost.testing import FakeReceiver

MINUTE, HOUR, DAY = 60, 3600, 86400
ONCE = RetryPolicy(stop=stop_after_attempt(1))


def url(name):
    return f"https://{name}.example.com/in"


class Receivers(httpx.AsyncBaseTransport):
    """`receivers[name]` is the `FakeReceiver` that answers at `url(name)`."""

    def __init__(self):
        self._by_name = defaultdict(FakeReceiver)

    def __getitem__(self, name):
        return self._by_name[str(name)]

    async def handle_async_request(self, request):
        return await self[request.url.host.partition(".")[0]].handle_async_request(request)


class WrongClock:
    """Shows another clock's time plus `error` seconds. Setting `error` to 0 corrects it."""

    def __init__(self, right, error=0):
        self._right, self.error = right, error

    def __call__(self):
        return self._right() + timedelta(seconds=self.error)
