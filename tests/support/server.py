"""A loopback receiver whose answers a test writes byte for byte."""

import asyncio
import contextlib
import json
import threading
import time
from typing import NamedTuple


class Request(NamedTuple):
    line: str
    headers: dict
    body: bytes
    at: float
    reader: asyncio.StreamReader
    """What follows the request on its connection."""
    connection: int
    """Counts the server's connections from 1."""
    client: str | None
    """The name in the client's certificate."""
    resumed: bool
    """Whether the connection resumed a TLS session."""

    @property
    def path(self):
        return self.line.split()[1]

    @property
    def data(self):
        return json.loads(self.body)["data"]


def answer(status=200, body=b"", *headers):
    lines = [b"HTTP/1.1 %d X" % status, b"Content-Length: %d" % len(body), *headers]
    return b"\r\n".join(lines) + b"\r\n\r\n" + body


async def hang(*_):
    await asyncio.sleep(120)


def _tls_facts(tls):
    certificate = tls and tls.getpeercert()
    client = certificate["subjectAltName"][0][1] if certificate else None
    return client, bool(tls and tls.session_reused)


class Server:
    """`reply` is bytes, or an async function of the request and the writer that returns some."""

    def __init__(self, reply=None, *, tls=None, host="127.0.0.1", reads=True, greeting=b""):
        self.reply = reply or answer()
        self.requests = []
        self.connections = 0
        self._options = {"host": host, "port": 0, "ssl": tls, "backlog": 1024}
        self._reads = reads
        self._greeting = greeting

    def __enter__(self):
        started = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(started)])
        self._thread.start()
        started.wait(10)
        scheme = "https" if self._options["ssl"] else "http"
        self.url = f"{scheme}://{self._options['host']}:{self.port}"
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_exception_handler(lambda *_: None)
        listener = await asyncio.start_server(self._connection, **self._options)
        self.port = listener.sockets[0].getsockname()[1]
        started.set()
        await self._stop.wait()
        listener.close()

    async def _connection(self, reader, writer):
        self.connections += 1
        peer = (self.connections, *_tls_facts(writer.get_extra_info("ssl_object")))
        gone = (OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.suppress(*gone):
            writer.write(self._greeting)
            while not writer.is_closing():
                line, *fields = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                pairs = (field.partition(":") for field in fields)
                headers = {name.lower(): value.strip() for name, _, value in pairs}
                size = int(headers.get("content-length", 0)) if self._reads else 0
                body = await reader.readexactly(size)
                request = Request(line, headers, body, time.monotonic(), reader, *peer)
                self.requests.append(request)
                reply = self.reply
                writer.write((await reply(request, writer) if callable(reply) else reply) or b"")
                await (writer.drain() if self._reads else hang())
