"""The default transport: httpx's interface over aiohttp's connections, writer and parser.

It leaves out aiohttp's session, whose redirects, cookies and decompression are unwanted here, and
which would take as long as all the rest of a delivery.
"""

import asyncio

# The first connection would import this on the worker's thread. A fork in the midst of an import
# leaves the child waiting for it for ever.
import encodings.idna  # noqa: F401
import socket
import ssl
from functools import lru_cache, partial
from typing import Any, Self

import aiohttp
import httpx
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError, StreamWriter
from multidict import CIMultiDict
from yarl import URL

from hookpost._http.failures import BlockedError, ProxyRefusedError
from hookpost._http.handler import Connector, Handler
from hookpost._http.resolver import Resolver
from hookpost._webhooks import urls
from hookpost._webhooks.addresses import AddressPolicy

# Most servers close an idle connection after 5 s, and a request that crosses the close fails.
_KEEP_ALIVE_SECONDS = 4
_LARGE_BODY = 64 * 1024
_NO_TIMEOUT = aiohttp.ClientTimeout()


class Transport(httpx.AsyncBaseTransport):
    """Make and use it on one event loop. The caller sets the deadline."""

    def __init__(
        self,
        policy: AddressPolicy,
        ssl_context: ssl.SSLContext | None,
        proxy: httpx.URL | None,
        max_idle: int,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._policy = policy
        self._proxy = proxy
        self._resolver = Resolver()
        self._connector = Connector(
            limit=0,
            ssl=ssl_context or True,
            resolver=self._resolver,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
            # Behind a proxy, the one address dialled is the proxy's own.
            socket_factory=None if proxy else partial(_checked_socket, policy),
        )
        self._max_idle = max_idle
        self._idle: dict[Handler, None] = {}
        self._route = lru_cache(maxsize=4096)(self._make_route)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        route = self._route(url.raw_scheme, url.netloc)
        target = url.raw_path.decode()
        headers = CIMultiDict(
            [(name.decode(), text.decode()) for name, text in request.headers.raw]
        )
        forwarded = self._proxy is not None and not route.is_ssl()
        if self._proxy is not None:
            await self._check_behind_proxy(route.host)
        if forwarded:
            target = str(url)
            headers.extend(self._proxy_headers())
        try:
            connection = await self._connector.connect(route, [], _NO_TIMEOUT)
        except aiohttp.ClientHttpProxyError as error:
            raise ProxyRefusedError(error.status) from None
        if forwarded and connection.protocol is not None:
            # Some proxies relay later requests as they are, the proxy's password included.
            connection.protocol.force_close()
        try:
            return await self._exchange(connection, f"POST {target} HTTP/1.1", headers, request)
        except BaseException:
            _abort(connection)
            raise

    async def aclose(self) -> None:
        for protocol in self._idle:
            protocol.abort()
        await self._connector.close()

    async def _exchange(
        self, connection: Connection, line: str, headers: CIMultiDict[str], request: httpx.Request
    ) -> httpx.Response:
        protocol = connection.protocol
        assert isinstance(protocol, Handler)
        self._idle.pop(protocol, None)
        protocol.set_response_params(
            read_until_eof=True,
            auto_decompress=False,
            read_bufsize=32 * 1024,
            max_field_size=64 * 1024,
            max_headers=256,
        )
        writer = StreamWriter(protocol, self._loop)
        await writer.write_headers(line, headers)
        # Requests that start together then write together, which costs the kernel less.
        await asyncio.sleep(0)
        protocol.idle = False
        if len(request.content) > _LARGE_BODY:
            # Otherwise the writer would copy the body to join it to the headers.
            writer.send_headers()
        # No waiting for the write: a receiver may answer before it has read everything.
        await writer.write(request.content, drain=False)
        try:
            message, payload = await protocol.read()
            while 100 <= message.code < 200 and message.code != 101:
                message, payload = await protocol.read()
        except HttpProcessingError:
            raise httpx.RemoteProtocolError("the answer is not valid HTTP") from None
        stream = _Body(self, connection, payload)
        return httpx.Response(message.code, headers=message.raw_headers, stream=stream)

    def release(self, connection: Connection) -> None:
        protocol, socket = connection.protocol, connection.transport
        if not isinstance(protocol, Handler) or socket is None:
            return connection.close()
        if protocol.should_close or socket.get_write_buffer_size():
            return _abort(connection)
        protocol.idle = True
        connection.release()
        # aiohttp keeps any number of idle connections, which would use up file descriptors.
        self._idle[protocol] = None
        if len(self._idle) > self._max_idle:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            oldest.abort()
        return None

    def _make_route(self, scheme: bytes, netloc: bytes) -> aiohttp.ClientRequest:
        """The connector takes its destination as a request."""
        proxy = URL(urls.origin(self._proxy), encoded=True) if self._proxy else None
        return aiohttp.ClientRequest(
            "POST",
            URL(f"{scheme.decode()}://{netloc.decode()}", encoded=True),
            loop=self._loop,
            proxy=proxy,
            proxy_headers=self._proxy_headers() if proxy else None,
        )

    def _proxy_headers(self) -> dict[str, str]:
        login = self._proxy and urls.login_of(self._proxy)
        return {"Proxy-Authorization": urls.basic_auth(login)} if login else {}

    async def _check_behind_proxy(self, host: str) -> None:
        """The proxy may dial any of a name's addresses, so every one must be admitted."""
        if not all(self._policy.admits(one["host"]) for one in await self._resolver.resolve(host)):
            raise BlockedError


def _checked_socket(policy: AddressPolicy, address_info: tuple[Any, ...]) -> socket.socket:
    """Sees every address that is dialled, whatever the name said a moment ago."""
    family, kind, proto, _, address = address_info
    if not policy.admits(address[0]):
        raise BlockedError
    return socket.socket(family, kind, proto)


def _abort(connection: Connection) -> None:
    """An orderly close would wait for a peer that may never read."""
    if connection.protocol is not None:
        connection.protocol.abort()
    connection.close()


class _Body(httpx.AsyncByteStream):
    def __init__(
        self, transport: Transport, connection: Connection, payload: aiohttp.StreamReader
    ) -> None:
        self._transport = transport
        self._connection = connection
        self._payload = payload

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self._payload.at_eof() or not (chunk := await self._payload.readany()):
            raise StopAsyncIteration
        return chunk

    async def aclose(self) -> None:
        if self._payload.at_eof():
            self._transport.release(self._connection)
        else:
            _abort(self._connection)
