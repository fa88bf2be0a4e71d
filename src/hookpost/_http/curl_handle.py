"""One libcurl handle, which carries one exchange after another."""

import errno
import math
import os
import socket
import sys

import pycurl

from hookpost._http import failures
from hookpost._http.curl_routes import Route, header_lines
from hookpost._http.exchange import Exchange
from hookpost._http.failures import Failure
from hookpost._http.options import HttpOptions
from hookpost._values import urls

ADDRESS_SECONDS = 30
"""How long the answer to a look-up is used."""
# A connection is not kept for ever, so that a name which has moved is followed.
_CONNECTION_SECONDS = 900
_LONGEST_CONNECT_SECONDS = 2_000_000
_BLANK_LINES = (b"\r\n", b"\n")
_TLS_ERRORS = (pycurl.E_SSL_CONNECT_ERROR, pycurl.E_PEER_FAILED_VERIFICATION)
_DROPPED = (pycurl.E_SEND_ERROR, pycurl.E_SEND_FAIL_REWIND, pycurl.E_RECV_ERROR)
_CONNECTION_ERRORS = (pycurl.E_COULDNT_CONNECT, *_DROPPED)
_OWN_ERRORS = (
    pycurl.E_FAILED_INIT,
    pycurl.E_NOT_BUILT_IN,
    pycurl.E_OUT_OF_MEMORY,
    pycurl.E_BAD_FUNCTION_ARGUMENT,
    pycurl.E_SSL_CACERT_BADFILE,
    pycurl.E_SSL_CERTPROBLEM,
)


class Handle:
    exchange: Exchange

    def __init__(self, options: HttpOptions) -> None:
        self.curl = pycurl.Curl()
        self.was_given_addresses = False
        self._options = options
        self._route: Route | None = None
        self._has_authorities = False
        self._head_lines: list[bytes] = []
        self._refusal: Failure | None = None
        self._dialled = False
        self._original: socket.socket | None = None
        for option, value in self._settings().items():
            self.curl.setopt(option, value)

    def _settings(self) -> dict[int, object]:
        options = self._options
        settings: dict[int, object] = {
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1,
            pycurl.NOSIGNAL: True,
            # Empty values keep libcurl from reading the environment's proxy variables.
            pycurl.PROXY: "",
            pycurl.NOPROXY: "",
            # The sender keeps the deadline, so libcurl's own must come later.
            pycurl.CONNECTTIMEOUT: min(math.ceil(options.timeout) + 1, _LONGEST_CONNECT_SECONDS),
            pycurl.DNS_CACHE_TIMEOUT: ADDRESS_SECONDS,
            pycurl.MAXAGE_CONN: _CONNECTION_SECONDS,
            pycurl.MAXLIFETIME_CONN: _CONNECTION_SECONDS,
            # Without probes, a NAT gateway forgets an idle connection and tells neither end.
            pycurl.TCP_KEEPALIVE: True,
            pycurl.HEADERFUNCTION: self._head_lines.append,
            pycurl.WRITEFUNCTION: self._on_body,
            pycurl.SOCKOPTFUNCTION: self._on_socket,
        }
        if options.proxy is None:
            settings[pycurl.OPENSOCKETFUNCTION] = self._open_socket
            settings[pycurl.RESOLVER_START_FUNCTION] = self._on_look_up
        else:
            settings[pycurl.PROXY] = str(options.proxy)
            settings[pycurl.PROXYPORT] = urls.port(options.proxy)
        if sys.platform == "win32":
            settings[pycurl.SSL_OPTIONS] = pycurl.SSLOPT_NATIVE_CA
        return settings

    def trust(self, authorities_path: str) -> None:
        if not self._has_authorities:
            self.curl.setopt(pycurl.CAINFO, authorities_path)
            self.curl.setopt(pycurl.PROXY_CAINFO, authorities_path)
            self.curl.unsetopt(pycurl.CAPATH)
            self.curl.unsetopt(pycurl.PROXY_CAPATH)
            self._has_authorities = True

    def load(self, exchange: Exchange, route: Route, addresses: list[str] | None) -> None:
        """Make it ready for an exchange. `addresses` are those of a look-up just made."""
        curl = self.curl
        if route is not self._route:
            self._change_route(route)
        curl.setopt(pycurl.HTTPHEADER, header_lines(exchange.headers) + route.header_lines)
        curl.setopt(pycurl.POSTFIELDS, exchange.body)
        curl.setopt(pycurl.FRESH_CONNECT, exchange.needs_new_connection)
        if addresses:
            listed = ",".join(f"[{one}]" if ":" in one else one for one in addresses)
            # The plus sign lets the entry expire.
            curl.setopt(
                pycurl.RESOLVE, [f"+{exchange.target.host}:{exchange.target.port}:{listed}"]
            )
        self.was_given_addresses = bool(addresses)
        self.exchange = exchange
        self._head_lines.clear()
        self._refusal = None
        self._dialled = False

    def unload(self) -> None:
        """Let go of the request's body, which may be large."""
        del self.exchange
        self._close_original()
        self.curl.setopt(pycurl.POSTFIELDS, b"")

    def _change_route(self, route: Route) -> None:
        curl, last = self.curl, self._route
        self._route = None
        # Given as part of the URL, the path would have its escapes rewritten.
        curl.setopt(pycurl.REQUEST_TARGET, route.request_target)
        if last is None or route.peer is not last.peer:
            curl.setopt(pycurl.URL, route.origin)
            curl.unsetopt(pycurl.SHARE)
            curl.setopt(pycurl.SHARE, route.peer.share)
        if route.client_cert:
            curl.setopt(pycurl.SSLCERT_BLOB, route.client_cert.cert)
            curl.setopt(pycurl.SSLKEY_BLOB, route.client_cert.key)
        elif last is None or last.client_cert:
            curl.unsetopt(pycurl.SSLCERT_BLOB)
            curl.unsetopt(pycurl.SSLKEY_BLOB)
        if self._options.proxy:
            # Some proxies relay later plain requests as they are, the proxy's password included.
            curl.setopt(pycurl.FORBID_REUSE, not route.is_tls)
        self._route = route

    def _on_body(self, chunk: bytes) -> int | None:
        """Any count but the chunk's length ends the transfer."""
        return None if self.exchange.receive(chunk) else 0

    def _on_look_up(self, *_: object) -> int:
        """Stop libcurl from looking a name up. The wire then does so, and starts again."""
        return 0 if self.exchange.target.is_address else 1

    def _open_socket(self, purpose: int, peer: pycurl.CurlSockAddr) -> socket.socket | int:
        """This sees every address that is dialled, whatever the name said a moment ago."""
        origin = self.exchange.target.origin
        if not self._options.addresses.admits(str(peer.addr[0])):
            self._refusal = self._refusal or failures.not_public(origin)
            return pycurl.SOCKET_BAD
        self._close_original()
        try:
            self._original = socket.socket(peer.family, peer.socktype, peer.protocol)
        except OSError as error:
            self._refusal = failures.connection(origin, error.errno)
            return pycurl.SOCKET_BAD
        # pycurl now copies the socket. If `_on_socket` is not called next, the copy failed.
        self._refusal = failures.connection(origin, errno.EMFILE)
        return self._original

    def _on_socket(self, descriptor: int, purpose: int) -> int:
        self._dialled = True
        self._close_original()
        if sys.platform != "win32":
            # Unlike the original, the copy would be inherited by programs that the host starts.
            os.set_inheritable(descriptor, False)
        return pycurl.SOCKOPT_OK

    def _close_original(self) -> None:
        if self._original is not None:
            self._original.close()
            self._original = None

    def read_head(self) -> None:
        """Give the exchange its status and headers, if the final head came whole.

        libcurl knows a status before its head has ended. The lines also hold the heads of
        interim answers and of a proxy's tunnel, and the trailers.
        """
        status = self.curl.getinfo(pycurl.RESPONSE_CODE)
        if status < 200 and status != 101:
            return
        final_head = None
        fields: list[tuple[bytes, bytes]] = []
        for line in self._head_lines:
            if line.startswith(b"HTTP/"):
                final_head, fields = None, []
            elif line in _BLANK_LINES:
                final_head = fields
            elif final_head is None:
                name, _, value = line.partition(b":")
                fields.append((name.strip(), value.strip()))
        if final_head is not None:
            self.exchange.status = status
            self.exchange.answer_headers = final_head

    def met_only_dead_connections(self, code: int) -> bool:
        """libcurl tries again when a reused connection dies unanswered, but only five times."""
        return (
            code in _DROPPED and not self._head_lines and not self.curl.getinfo(pycurl.NUM_CONNECTS)
        )

    def proxy_failure(self, code: int) -> Failure | None:
        """What went wrong at the proxy, if anything did."""
        tunnel_status = self.curl.getinfo(pycurl.HTTP_CONNECTCODE)
        # Whatever comes through a tunnel is the receiver's own answer.
        has_tunnel = self._route is not None and self._route.is_tls
        if tunnel_status in (401, 407) or (self.exchange.status == 407 and not has_tunnel):
            return failures.of_sender("the sender's proxy refused its login; check proxy")
        if self.exchange.status is not None:
            return None
        if tunnel_status >= 300:
            origin = self.exchange.target.origin
            return Failure("connection", f"the proxy answered {tunnel_status} for {origin}")
        if tunnel_status or self.curl.getinfo(pycurl.REQUEST_SIZE):
            return None
        if code == pycurl.E_OPERATION_TIMEDOUT and self._has_reached_proxy():
            # A proxy does not answer CONNECT while the receiver keeps it waiting.
            return None
        return failures.of_sender("the sender's proxy could not be reached; check proxy")

    def _has_reached_proxy(self) -> bool:
        """The check of a proxy's certificate reads as failed until the handshake has ended."""
        getinfo = self.curl.getinfo
        return bool(getinfo(pycurl.NUM_CONNECTS)) and not getinfo(pycurl.PROXY_SSL_VERIFYRESULT)

    def failure(self, code: int, message: str) -> Failure:
        """Why a transfer ended with no complete head."""
        origin = self.exchange.target.origin
        if self._refusal and not self._dialled:
            return self._refusal
        if code in _OWN_ERRORS and not self._head_lines:
            return failures.of_sender(f"libcurl failed: {pycurl.easy_strerror(code)}")
        if code in _TLS_ERRORS or (code in _CONNECTION_ERRORS and " alert " in message):
            return failures.tls(origin, message)
        if code == pycurl.E_GOT_NOTHING:
            return failures.connection(origin, None)
        if code in _CONNECTION_ERRORS and "Too large" not in message:
            return failures.connection(origin, self.curl.getinfo(pycurl.OS_ERRNO))
        if code == pycurl.E_OPERATION_TIMEDOUT:
            return failures.timeout(origin)
        if code == pycurl.E_COULDNT_RESOLVE_HOST:
            return failures.unknown_name(origin)
        return failures.not_http(origin)
