"""A fast loopback receiver, as a process of its own. It ends when its standard input closes.

/slow answers after 100 ms, /fail with 500 and /hang never. /count answers with the number of
requests so far, leaving out /hang and /quiet, and the monotonic time of the last one.
"""

import asyncio
import ssl
import sys
import time

import httptools
import trustme
import uvloop

HEAD = b"HTTP/1.1 %d X\r\nServer: bench\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n"
OK, FAIL = HEAD % (200, 2) + b"ok", HEAD % (500, 2) + b"no"


class Receiver(asyncio.Protocol):
    count = 0
    last_at = 0.0

    def connection_made(self, transport):
        self.transport = transport
        self.parser = httptools.HttpRequestParser(self)

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_url(self, url):
        self.url = url

    def on_message_complete(self):
        if self.url == b"/count":
            body = b"%d %f" % (Receiver.count, Receiver.last_at)
            self.transport.write(HEAD % (200, len(body)) + body)
            return
        if self.url.startswith(b"/hang"):
            return
        if not self.url.startswith(b"/quiet"):
            Receiver.count += 1
            Receiver.last_at = time.monotonic()
        if self.url.startswith(b"/slow"):
            asyncio.get_running_loop().call_later(0.1, self.transport.write, OK)
        else:
            self.transport.write(FAIL if self.url.startswith(b"/fail") else OK)


async def main(ca_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_path)
    loop = asyncio.get_running_loop()
    servers = [
        await loop.create_server(Receiver, "127.0.0.1", 0, ssl=context, backlog=2048)
        for context in (None, tls)
    ]
    print(*(server.sockets[0].getsockname()[1] for server in servers), flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(main(sys.argv[1]))
