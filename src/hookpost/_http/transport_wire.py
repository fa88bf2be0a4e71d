"""Exchanges through an httpx transport that the host supplied."""

import asyncio
import contextlib
from typing import cast

import httpx

from hookpost._http import failures
from hookpost._http.exchange import Exchange

_CLOSING_SECONDS = 1


class TransportWire:
    """It calls the transport directly: httpx's clients keep cookies and decompress without end."""

    def __init__(self, transport: httpx.AsyncBaseTransport) -> None:
        self._transport = transport
        self._loop = asyncio.new_event_loop()
        self._tasks: dict[Exchange, asyncio.Task[None]] = {}
        self._ended: list[Exchange] = []

    def start(self, exchange: Exchange) -> None:
        self._tasks[exchange] = self._loop.create_task(self._run(exchange))

    def wait(self, seconds: float | None) -> list[Exchange]:
        timer = None if seconds is None else self._loop.call_later(seconds, self._loop.stop)
        self._loop.run_forever()
        if timer:
            timer.cancel()
        ended, self._ended = self._ended, []
        return ended

    def cut_off(self, exchange: Exchange) -> None:
        if task := self._tasks.pop(exchange, None):
            task.cancel()

    def wake(self) -> None:
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._loop.stop)

    def close(self) -> None:
        closing = self._loop.create_task(self._close())
        closing.add_done_callback(lambda _: self._loop.stop())
        # A late `wake` stops the loop too.
        while not closing.done():
            self._loop.run_forever()
        self._loop.close()
        closing.result()

    async def _run(self, exchange: Exchange) -> None:
        try:
            await self._exchange(exchange)
        except BaseException as error:
            # Whatever the host's code raises, even a cancellation, only this exchange ends.
            exchange.failure = failures.of_exception(error, exchange.target.origin)
        if self._tasks.pop(exchange, None):
            self._ended.append(exchange)
            self._loop.stop()

    async def _exchange(self, exchange: Exchange) -> None:
        target = exchange.target
        headers = target.headers | exchange.headers
        request = httpx.Request(
            "POST", target.url, headers=headers, stream=httpx.ByteStream(exchange.body)
        )
        request.read()
        response = await self._transport.handle_async_request(request)
        exchange.answer_headers = response.headers.raw
        exchange.status = response.status_code
        stream = cast(httpx.AsyncByteStream, response.stream)
        try:
            async for chunk in stream:
                if not exchange.receive(chunk):
                    return
            exchange.complete = True
        finally:
            await stream.aclose()

    async def _close(self) -> None:
        try:
            await asyncio.wait_for(self._transport.aclose(), _CLOSING_SECONDS)
        finally:
            if others := asyncio.all_tasks() - {asyncio.current_task()}:
                for task in others:
                    task.cancel()
                await asyncio.wait(others, timeout=_CLOSING_SECONDS)
            await self._loop.shutdown_asyncgens()
