"""Exchanges through libcurl, which is the default."""

import contextlib
import sys
import time

import certifi
import pycurl

from hookpost._http import failures, fork_locks, trust
from hookpost._http.curl_handle import ADDRESS_SECONDS, Handle
from hookpost._http.curl_routes import Routes
from hookpost._http.curl_sockets import Sockets
from hookpost._http.exchange import Exchange
from hookpost._http.failures import Failure
from hookpost._http.options import HttpOptions
from hookpost._http.resolver import Found, Resolver
from hookpost._values import memory_file

# An idle TLS connection holds about 90 KB of memory.
_MOST_CONNECTIONS = 2048
_NEEDS_LOOK_UP = (pycurl.E_COULDNT_RESOLVE_HOST, pycurl.E_ABORTED_BY_CALLBACK)


def _connection_budget(concurrency: int) -> int:
    """Connections, busy and idle, take up to half of the descriptors that the process may have."""
    descriptors = 1024
    if sys.platform != "win32":
        import resource

        soft, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        descriptors = sys.maxsize if soft == resource.RLIM_INFINITY else soft
    return max(concurrency, min(descriptors // 2, _MOST_CONNECTIONS))


class CurlWire:
    def __init__(self, options: HttpOptions) -> None:
        self._options = options
        self._in_libcurl = fork_locks.new()
        self._multi = pycurl.CurlMulti()
        budget = _connection_budget(options.concurrency)
        self._multi.setopt(pycurl.M_MAXCONNECTS, budget)
        self._multi.setopt(pycurl.M_MAX_TOTAL_CONNECTIONS, budget)
        self._sockets = Sockets(self._multi)
        self._resolver = Resolver(self._sockets.wake)
        self._routes = Routes(options)
        self._files = contextlib.ExitStack()
        # This call imports modules, which the loop's thread must not do: a fork could catch it.
        self._certifi_path = certifi.where()
        self._authorities_path: str | None = None
        self._tls_to_proxy = options.proxy is not None and options.proxy.scheme == "https"
        self._handles: dict[pycurl.Curl, Handle] = {}
        self._free: list[Handle] = []
        self._busy: dict[Exchange, Handle] = {}
        self._ended: list[Exchange] = []

    def start(self, exchange: Exchange) -> None:
        with self._in_libcurl:
            route = self._routes.to(exchange.target)
            if self._options.proxy and route.peer.admitted_until < time.monotonic():
                self._look_up(exchange)
            else:
                # A name is looked up only when libcurl turns out to need a new connection.
                self._transfer(exchange, None)

    def wait(self, seconds: float | None) -> list[Exchange]:
        ready = self._sockets.wait(0 if self._ended else seconds)
        with self._in_libcurl:
            self._sockets.act(ready)
            self._take_news()
        ended, self._ended = self._ended, []
        return ended

    def cut_off(self, exchange: Exchange) -> None:
        with self._in_libcurl:
            if handle := self._busy.get(exchange):
                self._read(handle, pycurl.E_OPERATION_TIMEDOUT, "")
                self._release(handle)
            else:
                self._resolver.forget(exchange)

    def wake(self) -> None:
        self._sockets.wake()

    def close(self) -> None:
        with self._in_libcurl:
            for curl in self._handles:
                curl.close()
            self._multi.close()
        self._sockets.close()
        self._files.close()

    def _take_news(self) -> None:
        _, succeeded, failed = self._multi.info_read(len(self._handles) + 1)
        for curl in succeeded:
            self._finish(self._handles[curl], pycurl.E_OK, "")
        for curl, code, message in failed:
            self._finish(self._handles[curl], code, message)
        for exchange, found in self._resolver.finished():
            try:
                self._go_on(exchange, found)
            except Exception as error:
                self._fail(exchange, failures.unexpected(error))

    def _transfer(self, exchange: Exchange, addresses: list[str] | None) -> None:
        route = self._routes.to(exchange.target)
        needs_trust = route.is_tls or self._tls_to_proxy
        authorities_path = self._authorities() if needs_trust else None
        if needs_trust and not authorities_path:
            cause = "the sender has no certificate authorities; install certifi, or set ca_file"
            return self._fail(exchange, failures.of_sender(cause))
        if not self._free:
            new = Handle(self._options)
            self._handles[new.curl] = new
            self._free.append(new)
        handle = self._free[-1]
        if authorities_path:
            handle.trust(authorities_path)
        handle.load(exchange, route, addresses)
        self._multi.add_handle(handle.curl)
        self._busy[exchange] = self._free.pop()
        return None

    def _authorities(self) -> str | None:
        if self._authorities_path is None and (
            content := trust.authorities(self._certifi_path, self._options.extra_authorities)
        ):
            # libcurl parses a single file once, and any other source for each connection.
            self._authorities_path = self._files.enter_context(memory_file.holding(content))
        return self._authorities_path

    def _finish(self, handle: Handle, code: int, message: str) -> None:
        exchange = handle.exchange
        if code in _NEEDS_LOOK_UP and not handle.was_given_addresses and not self._options.proxy:
            self._release(handle)
            self._look_up(exchange)
        elif handle.met_only_dead_connections(code) and not exchange.needs_new_connection:
            self._release(handle)
            exchange.needs_new_connection = True
            self._transfer(exchange, None)
        else:
            self._read(handle, code, message)
            self._release(handle)
            self._ended.append(exchange)

    def _read(self, handle: Handle, code: int, message: str) -> None:
        exchange = handle.exchange
        handle.read_head()
        exchange.complete = code == pycurl.E_OK
        if self._options.proxy and (failure := handle.proxy_failure(code)):
            exchange.status, exchange.failure = None, failure
        elif exchange.status is None:
            exchange.failure = handle.failure(code, message)

    def _release(self, handle: Handle) -> None:
        self._multi.remove_handle(handle.curl)
        del self._busy[handle.exchange]
        handle.unload()
        self._free.append(handle)

    def _look_up(self, exchange: Exchange) -> None:
        try:
            self._resolver.look_up(exchange)
        except RuntimeError:
            self._fail(exchange, failures.of_sender("the sender could not start a thread"))

    def _go_on(self, exchange: Exchange, found: Found) -> None:
        """Carry on with an exchange whose name has been looked up."""
        origin = exchange.target.origin
        if isinstance(found, Exception):
            self._fail(exchange, failures.of_exception(found, origin))
        elif not self._options.proxy:
            self._transfer(exchange, found)
        elif all(map(self._options.addresses.admits, found)):
            # The proxy may dial any of the addresses, so every one had to be admitted.
            peer = self._routes.to(exchange.target).peer
            peer.admitted_until = time.monotonic() + ADDRESS_SECONDS
            self._transfer(exchange, None)
        else:
            self._fail(exchange, failures.not_public(origin))

    def _fail(self, exchange: Exchange, failure: Failure) -> None:
        exchange.failure = failure
        self._ended.append(exchange)
