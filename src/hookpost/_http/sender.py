"""Make one attempt through an httpx transport, and capture what came back."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import attrs
import httpx

from hookpost._http import capture, failures
from hookpost._queue.retries import retry_after
from hookpost._rules.attempts import Attempt, Endpoint, Reply, Result
from hookpost._values.times import SECOND


@attrs.frozen
class Sender:
    """It calls the transport directly: httpx's clients keep cookies and decompress without end."""

    transport: httpx.AsyncBaseTransport
    allow_http: bool
    max_body_bytes: int
    max_header_bytes: int
    now: Callable[[], int]

    async def send(self, attempt: Attempt) -> Result:
        """Whatever happens, the outcome is a result. Cancel this at the deadline."""
        endpoint = attempt.endpoint
        assert endpoint is not None
        if not self.allow_http and endpoint.origin.startswith("http:"):
            error = f"blocked: {endpoint.origin} is not https; allow_http can admit it"
            return Result(attempt, Reply(None, error, 0), self.now())
        started = time.perf_counter()
        response = None
        body = b""
        failure: BaseException | None = None
        try:
            response = await self.transport.handle_async_request(_request(attempt, endpoint))
            stream: Any = response.stream
            try:
                # A little past the cap shows a character or a secret that straddles it.
                enough = self.max_body_bytes + endpoint.longest_secret + 4
                async for chunk in stream:
                    body += chunk[:enough]
                    if len(body) >= enough:
                        break
            finally:
                await stream.aclose()
        except asyncio.CancelledError:
            failure = TimeoutError()
        except Exception as error:
            failure = error
        duration_ms = round((time.perf_counter() - started) * 1000)
        now = self.now()
        if response is None:
            assert failure is not None
            reply = Reply(None, failures.describe(failure, endpoint.origin), duration_ms)
            return Result(attempt, reply, now)
        # Once the headers are complete, the status alone decides.
        status = response.status_code
        headers, headers_cut = capture.headers(
            response.headers.raw, endpoint.secrets, self.max_header_bytes
        )
        text, body_cut = capture.body(body, endpoint.secrets, self.max_body_bytes)
        body_cut = body_cut or failure is not None
        reply = Reply(status, None, duration_ms, headers, text, int(headers_cut), int(body_cut))
        if status >= 300 and (asked := response.headers.get("retry-after")):
            return Result(attempt, reply, now, retry_after(asked, now / SECOND))
        return Result(attempt, reply, now)


def _request(attempt: Attempt, endpoint: Endpoint) -> httpx.Request:
    headers = [(name.encode(), text.encode()) for name, text in attempt.signed_headers.items()]
    stream = httpx.ByteStream(attempt.event.content[: attempt.event.size])
    request = httpx.Request("POST", endpoint.url, headers=endpoint.headers + headers, stream=stream)
    request.read()
    return request
