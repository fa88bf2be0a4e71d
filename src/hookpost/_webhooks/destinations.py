"""Which URLs a webhook may send to, and what of one is stored."""

import re
import socket
from typing import NamedTuple
from urllib.parse import unquote

import httpx

from hookpost._values import checks, urls
from hookpost._webhooks.addresses import AddressPolicy
from hookpost.errors import InvalidInputError

_EMPTY_LOGIN = re.compile(r"\w+://:?@")


class Destination(NamedTuple):
    url: str
    """Without credentials or a fragment."""
    login: str | None
    """`user:password`. It is empty for `https://@host`, which removes a stored one."""


def check(value: object, policy: AddressPolicy, field: str = "url") -> Destination:
    url = urls.parse(value, field)
    if url.scheme == "http" and not policy.allow_http:
        raise InvalidInputError(field, "must use https; Dispatcher(allow_http=True) admits http")
    host = url.raw_host.decode()
    named = _addresses_named(host)
    if named and not any(map(policy.admits, named)):
        raise InvalidInputError(
            field,
            f"names {named[0]}, which is not a public address; "
            f'Dispatcher(allow_networks=["{named[0]}"]) admits it',
        )
    if len(named) == 1 and named[0] != host:
        raise InvalidInputError(field, f"has an ambiguous address; write it as {named[0]}")
    login = _login_of(url)
    if login and checks.REDACTED in login:
        raise InvalidInputError(field, f"holds {checks.REDACTED}; give the real credentials")
    if login is None and _EMPTY_LOGIN.match(str(value).strip(urls.PADDING)):
        login = ""
    return Destination(str(url.copy_with(userinfo=b"")), login)


def _addresses_named(host: str) -> list[str]:
    """The addresses that a host stands for without any look-up."""
    host = host.rstrip(".")
    if ":" in host:
        return [host]
    if host.rpartition(".")[2] == "localhost":
        return ["127.0.0.1", "::1"]
    try:
        # Resolvers also read 2130706433, 127.1 and 0x7f.1 as addresses.
        return [socket.inet_ntoa(socket.inet_aton(host))]
    except OSError:
        return []


def _login_of(url: httpx.URL) -> str | None:
    user, _, password = url.userinfo.decode().partition(":")
    if not user and not password:
        return None
    return unquote(f"{user}:{password}", errors="surrogateescape")
