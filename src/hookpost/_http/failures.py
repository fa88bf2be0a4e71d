"""Name the cause of a request that got no answer.

Exception texts can quote a URL's path or a receiver's bytes, so none is ever copied.
"""

import os
import socket
import ssl
from collections.abc import Iterator

import httpx


class BlockedError(OSError):
    """The address policy refused a connection."""

    def __init__(self) -> None:
        # With one text for all addresses, several refusals merge into one such error.
        super().__init__("blocked")


class ProxyRefusedError(OSError):
    def __init__(self, status: int) -> None:
        super().__init__(f"the proxy answered {status}")


def describe(error: BaseException, origin: str) -> str:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, BlockedError):
            return f"blocked: {origin} is not at a public address; allow_networks can admit it"
        if isinstance(cause, socket.gaierror):
            return f"dns: the name of {origin} could not be looked up"
        if isinstance(cause, ssl.SSLError):
            why = getattr(cause, "verify_message", None) or getattr(cause, "reason", None)
            if why or cause.__cause__ is None:
                return f"tls: {why or 'the handshake failed'} at {origin}"
        if isinstance(cause, (TimeoutError, httpx.TimeoutException)):
            return f"timeout: {origin} did not answer in time"
        if isinstance(cause, (httpx.ProtocolError, httpx.DecodingError)):
            return f"protocol: {origin} did not answer with valid HTTP"
        if isinstance(cause, ProxyRefusedError):
            return f"connection: {cause} for {origin}"
    numbers = [cause.errno for cause in causes if isinstance(cause, OSError) and cause.errno]
    return f"connection: {os.strerror(numbers[0]) if numbers else type(error).__name__} at {origin}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__
