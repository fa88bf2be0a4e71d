"""What libcurl is told of a target, and what it remembers of one between connections."""

import functools

import attrs
import pycurl

from hookpost._http.options import HttpOptions
from hookpost._http.target import Target
from hookpost.records import ClientCert

# A peer with its sessions holds about 10 KB of memory.
_REMEMBERED = 8192
# libcurl would add these by itself. A name with no value stops it.
_UNWANTED = ("Accept", "Expect")


@attrs.define(eq=False)
class Peer:
    """One origin, as one client certificate sees it."""

    share: pycurl.CurlShare
    """Its addresses and TLS sessions. A single cache of libcurl's holds only 25 peers' sessions."""
    admitted_until: float = 0
    """Behind a proxy, how long the last check of its addresses holds."""


@attrs.frozen(repr=False, eq=False)
class Route:
    origin: str
    request_target: bytes
    """What stands after POST in the request line."""
    is_tls: bool
    header_lines: list[bytes]
    peer: Peer
    client_cert: ClientCert | None


class Routes:
    def __init__(self, options: HttpOptions) -> None:
        self._options = options
        self._peer = functools.lru_cache(_REMEMBERED)(_new_peer)
        self.to = functools.lru_cache(_REMEMBERED)(self._new_route)

    def _new_route(self, target: Target) -> Route:
        own_cert = _own_cert(target)
        given = {name.lower() for name in target.headers}
        unwanted = [f"{name}:".encode() for name in _UNWANTED if name.lower() not in given]
        is_tls = target.url.scheme == "https"
        # A proxy that reads the request needs the whole URL.
        prefix = target.origin.encode() if self._options.proxy and not is_tls else b""
        return Route(
            origin=target.origin,
            request_target=prefix + target.url.raw_path,
            is_tls=is_tls,
            header_lines=header_lines(target.headers) + unwanted,
            peer=self._peer(target.origin, own_cert),
            client_cert=own_cert or self._options.client_cert,
        )


def header_lines(headers: dict[str, str]) -> list[bytes]:
    # To libcurl, a semicolon in place of the colon stands for an empty value.
    texts = [f"{name}: {value}" if value else f"{name};" for name, value in headers.items()]
    text = "\n".join(texts)
    lines = text.encode().split(b"\n")
    if len(lines) != len(headers) or "\r" in text:
        raise ValueError("a header holds a line break")
    return lines


def _own_cert(target: Target) -> ClientCert | None:
    """libcurl shares a connection between equal certificates, so each gets its webhook's id.

    PEM allows any text before the first certificate.
    """
    if target.client_cert is None:
        return None
    return attrs.evolve(
        target.client_cert, cert=f"{target.webhook_id}\n{target.client_cert.cert!s}"
    )


def _new_peer(origin: str, own_cert: ClientCert | None) -> Peer:
    """The arguments are the key under which the peer is remembered."""
    share = pycurl.CurlShare()
    share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_SSL_SESSION)
    share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)
    return Peer(share)
