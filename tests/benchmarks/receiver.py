"""A fast loopback receiver, as a process of its own. It ends when its standard input closes.

/slow answers after 100 ms, /fifty after 50, a path with `fail` with 500, and /hang never.
/hang-in-body never ends its answer. /close ends the connection after its
answer, and /token gives an OAuth2 token. /count answers with the number of requests so far, leaving
out /hang, /quiet and /token, and the monotonic time of the last one.

Given a number of hosts, it also listens with TLS on so many further loopback addresses.
"""

import asyncio
import resource
import ssl
import sys
import time

import httptools
import trustme
import uvloop

HEAD = b"HTTP/1.1 %d X\r\nServer: bench\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n"
OK, FAIL = HEAD % (200, 2) + b"ok", HEAD % (500, 2) + b"no"
CLOSE = OK.replace(b"Server", b"Connection: close\r\nServer")
TOKEN = b'{"access_token": "%b", "token_type": "Bearer", "expires_in": 3600}' % (b"t" * 800)
HOSTS_PER_CERTIFICATE = 10


def host_address(number):
    return f"127.1.{number // 250}.{number % 250 + 1}"


class Receiver(asyncio.Protocol):
    count = 0
    last_at = 0.0

    def connection_made(self, transport):
        self.transport = transport
        self.parser = httptools.HttpRequestParser(self)

    def data_received(self, data):
        self.parser.feed_data(data)

    def answer_late(self):
        if not self.transport.is_closing():
            self.transport.write(OK)

    def on_url(self, url):
        self.url = url

    def on_message_complete(self):
        if self.url == b"/count":
            body = b"%d %f" % (Receiver.count, Receiver.last_at)
            self.transport.write(HEAD % (200, len(body)) + body)
            return
        if self.url == b"/token":
            self.transport.write(HEAD % (200, len(TOKEN)) + TOKEN)
            return
        if self.url.startswith(b"/hang-in-body"):
            self.transport.write(OK[:-1])
        if self.url.startswith(b"/hang"):
            return
        if not self.url.startswith(b"/quiet"):
            Receiver.count += 1
            Receiver.last_at = time.monotonic()
        if self.url.startswith(b"/slow"):
            asyncio.get_running_loop().call_later(0.1, self.answer_late)
        elif self.url.startswith(b"/fifty"):
            asyncio.get_running_loop().call_later(0.05, self.answer_late)
        elif self.url.startswith(b"/close"):
            self.transport.write(CLOSE)
            self.transport.close()
        else:
            self.transport.write(FAIL if b"fail" in self.url else OK)


def tls_for(authority, *addresses):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(*addresses).configure_cert(context)
    return context


async def main(ca_path, hosts=0):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 16_384), most))
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_path)
    loop = asyncio.get_running_loop()
    servers = [
        await loop.create_server(Receiver, "127.0.0.1", 0, ssl=context, backlog=2048)
        for context in (None, tls_for(authority, "127.0.0.1"))
    ]
    plain_port, tls_port = (server.sockets[0].getsockname()[1] for server in servers)
    for first in range(0, int(hosts), HOSTS_PER_CERTIFICATE):
        addresses = [host_address(first + n) for n in range(HOSTS_PER_CERTIFICATE)]
        context = tls_for(authority, *addresses)
        servers.append(await loop.create_server(Receiver, addresses, tls_port, ssl=context))
    print(plain_port, tls_port, flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
