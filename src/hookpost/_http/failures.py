"""The words for a request that got no answer.

The texts of exceptions can quote a URL's path or a receiver's bytes, so none is ever copied.
"""

import errno
import os
import socket
import ssl
from collections.abc import Iterator
from typing import NamedTuple

import httpx

_OUT_OF_RESOURCES = frozenset({errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ENOBUFS})
_UNTRUSTED = (
    "the certificate of {} is not from a trusted authority, or its chain is incomplete; "
    "ca_file can add an authority"
)
_WRONG_NAME = "the certificate of {} is for another name"
_NOT_TLS = "{} does not speak TLS on that port"
_CLIENT_CERT_REFUSED = "{} refused the client certificate"
# Each key is a part of what OpenSSL or libcurl says. The first that is found decides.
_TLS_CAUSES = {
    "certificate required": "{} requires a client certificate",
    "alert unknown ca": _CLIENT_CERT_REFUSED,
    "alert bad certificate": _CLIENT_CERT_REFUSED,
    "alert certificate": _CLIENT_CERT_REFUSED,
    "alert unsupported certificate": _CLIENT_CERT_REFUSED,
    "subject name": _WRONG_NAME,
    "mismatch": _WRONG_NAME,
    "has expired": "the certificate of {} has expired",
    "not yet valid": "the certificate of {} is not valid yet",
    "self-signed": _UNTRUSTED,
    "issuer certificate": _UNTRUSTED,
    "wrong version number": _NOT_TLS,
    "packet length too long": _NOT_TLS,
    "record layer failure": _NOT_TLS,
    "protocol version": "{} offers no current version of TLS",
    "unsupported protocol": "{} offers no current version of TLS",
    "verify": "the certificate of {} could not be verified",
}


class Failure(NamedTuple):
    kind: str
    cause: str
    """Plain words for the customer. Advice for the host follows a semicolon."""
    sender_fault: bool = False

    def __str__(self) -> str:
        return f"{self.kind}: {self.cause}"


def of_sender(cause: str) -> Failure:
    return Failure("sender", cause, sender_fault=True)


def unexpected(error: BaseException) -> Failure:
    if isinstance(error, OSError) and error.errno:
        return of_sender(f"the sender's machine failed: {os.strerror(error.errno)}")
    return of_sender(f"the sender met an unexpected {type(error).__name__}")


def not_https(origin: str) -> Failure:
    return Failure("blocked", f"{origin} is not https; allow_http can admit it", sender_fault=True)


def not_public(origin: str, *, sender_fault: bool = False) -> Failure:
    cause = f"{origin} is not at a public address; allow_networks can admit it"
    return Failure("blocked", cause, sender_fault)


def unknown_name(origin: str) -> Failure:
    return Failure("dns", f"the name of {origin} could not be looked up")


def timeout(origin: str) -> Failure:
    return Failure("timeout", f"{origin} did not answer in time")


def not_http(origin: str) -> Failure:
    return Failure("protocol", f"{origin} did not answer with valid HTTP")


def tls(origin: str, message: str) -> Failure:
    message = message.lower()
    for sign, cause in _TLS_CAUSES.items():
        if sign in message:
            return Failure("tls", cause.format(origin))
    return Failure("tls", f"the handshake with {origin} failed")


def connection(origin: str, number: int | None) -> Failure:
    """`number` is the system's error number, if there is one."""
    if not number:
        return Failure("connection", f"the connection to {origin} ended with no answer")
    if number in _OUT_OF_RESOURCES:
        return of_sender(f"the sender could not open a connection: {os.strerror(number)}")
    return Failure("connection", f"{os.strerror(number)} at {origin}")


def of_exception(error: BaseException, origin: str) -> Failure:
    """Name what a look-up or an httpx transport raised."""
    if not isinstance(error, (OSError, httpx.TransportError, httpx.DecodingError)):
        return unexpected(error)
    if isinstance(error, httpx.ProxyError):
        return of_sender("the sender's proxy refused the request")
    if isinstance(error, (httpx.LocalProtocolError, httpx.UnsupportedProtocol, httpx.PoolTimeout)):
        return unexpected(error)
    number = None
    for cause in _causes(error):
        if isinstance(cause, socket.gaierror):
            return unknown_name(origin)
        if isinstance(cause, (TimeoutError, httpx.TimeoutException)):
            return timeout(origin)
        if isinstance(cause, ssl.SSLError):
            return tls(origin, str(cause))
        if isinstance(cause, (httpx.ProtocolError, httpx.DecodingError)):
            return not_http(origin)
        if isinstance(cause, OSError):
            number = number or cause.errno
    return connection(origin, number)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
