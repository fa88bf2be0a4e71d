"""aiohttp's reader of answers, made to give each request its own answer and no other."""

import asyncio
import re
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler

# Room for a few interim heads, such as 100 Continue, before the final one.
_HEADS = 4
# Part of it may have come with the read before.
_BLANK_LINE = re.compile(rb"\n\r?\n|^(\r?\n){1,2}")


class Handler(ResponseHandler):
    idle = False
    """No request is waiting on this connection."""

    def data_received(self, data: bytes) -> None:
        if self.idle and data:
            # The next request would take these bytes for its answer.
            return self.abort()
        # The parser drops all that it has read of a piece that goes wrong. A complete head
        # decides the outcome, so it goes in apart from what follows it.
        start = 0
        for _ in range(_HEADS):
            if self._open_body() or not (gap := _BLANK_LINE.search(data, start)):
                break
            super().data_received(data[start : gap.end()])
            start = gap.end()
        return super().data_received(data[start:]) if start < len(data) or not data else None

    def set_exception(self, exc: BaseException, *cause: Any) -> None:
        super().set_exception(exc, *cause)
        # Otherwise the reader of a broken body would wait for its deadline.
        if body := self._open_body():
            body.set_exception(exc)

    def _open_body(self) -> aiohttp.StreamReader | None:
        return None if self._payload is None or self._payload.is_eof() else self._payload


class Connector(aiohttp.TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        factory: Any = partial(Handler, loop=asyncio.get_running_loop())
        self._factory = factory
