"""A transport that holds each request until the test answers it."""

import asyncio
import json
from concurrent.futures import Future

import httpx

from tests.support.processes import until


class Gate(httpx.AsyncBaseTransport):
    def __init__(self):
        self.held = []

    async def handle_async_request(self, request):
        answer = Future()
        answer.set_running_or_notify_cancel()
        answer.request, answer.data = request, json.loads(request.content)["data"]
        self.held.append(answer)
        return httpx.Response(await asyncio.wrap_future(answer))

    def nth(self, index):
        """Wait for a request. Answer it with `set_result(status)`."""
        until(lambda: len(self.held) > index)
        return self.held[index]
