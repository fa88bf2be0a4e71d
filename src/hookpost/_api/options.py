"""Checks for those of the dispatcher's options that are objects."""

import ssl
import time
from collections.abc import Callable
from datetime import datetime
from typing import TypeVar

import httpx

from hookpost._values import times
from hookpost._webhooks import urls
from hookpost._webhooks.addresses import AddressPolicy
from hookpost.errors import InvalidInputError

T = TypeVar("T")


def instance(value: T, field: str, kind: type, example: str) -> T:
    if not isinstance(value, kind) or isinstance(value, type):
        raise InvalidInputError(field, f"must be {example}, not {type(value).__name__}")
    return value


def function(value: T, field: str) -> T:
    if value is not None and not callable(value):
        raise InvalidInputError(field, f"must be a function, not {type(value).__name__}")
    return value


def optional_span(value: object, field: str) -> int | None:
    return None if value is None else times.to_span(value, field, zero=False)


def clock_in_micros(clock: Callable[[], datetime] | None) -> Callable[[], int]:
    if clock is None:
        return lambda: time.time_ns() // 1000
    times.to_micros(function(clock, "clock")(), "clock")
    return lambda: times.to_micros(clock(), "clock")


def transport_maker(
    transport: httpx.AsyncBaseTransport | None,
    ssl_context: ssl.SSLContext | None,
    proxy: str | None,
    addresses: AddressPolicy,
    concurrency: int,
) -> Callable[[], httpx.AsyncBaseTransport]:
    if transport is not None:
        instance(transport, "transport", httpx.AsyncBaseTransport, "an httpx.AsyncBaseTransport")
        if ssl_context is not None or proxy is not None:
            raise InvalidInputError(
                "transport", "does its own dialling; set ssl_context or proxy on it instead"
            )
        return lambda: transport
    if ssl_context is not None:
        instance(ssl_context, "ssl_context", ssl.SSLContext, "an ssl.SSLContext")
        if ssl_context.protocol == ssl.PROTOCOL_TLS_SERVER:
            raise InvalidInputError(
                "ssl_context", "is a server's; use ssl.create_default_context()"
            )
    proxy_url = None if proxy is None else urls.parse(proxy, "proxy")
    if proxy_url is not None and proxy_url.raw_path != b"/":
        raise InvalidInputError("proxy", "must be like http://proxy.internal:3128, with no path")

    def make() -> httpx.AsyncBaseTransport:
        # aiohttp is slow to import, and a process that only publishes never needs it.
        from hookpost._http.transport import Transport

        return Transport(addresses, ssl_context, proxy_url, max_idle=concurrency)

    return make
