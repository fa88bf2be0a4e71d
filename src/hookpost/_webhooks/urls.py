"""A webhook's URL: what is accepted, and what of it is stored or shown."""

import base64
import re
import socket
import string
from typing import NamedTuple
from urllib.parse import unquote

import httpx
import idna

from hookpost._values import checks, limits
from hookpost._webhooks.addresses import AddressPolicy
from hookpost.errors import InvalidInputError

_HOST_NAME = re.compile(r"(?=.{1,254}$)[\w-]{1,63}(\.[\w-]{1,63})*\.?", re.ASCII)
_EMPTY_LOGIN = re.compile(r"\w+://:?@")
_PADDING = string.whitespace + "\u00a0\u200b\u200e\u200f\u2060\u3000\ufeff"
_PLAUSIBLE_HOST = r"([^/?#]*@)?(\[|(localhost|[^/?#@:.]+\.[^/?#@:]+)(:\d+)?[/?#])"
_UNICODE_HOST = re.compile(
    r"^(?P<before>\w+://(?:[^/?#]*@)?+)(?=[^/?#:]*[^\x00-\x7f])(?P<host>[^/?#:]{1,254})(?=[/?#:]|$)"
)
_SLIPS = {
    # A browser ends the host at a backslash, and other parsers read on.
    re.compile(r"\w+:/*[^/?#]*\\"): "has an ambiguous backslash; write it as / or as %5C",
    re.compile(r"\w+://https?:?//", re.I): "has its scheme twice; remove one",
    # An unescaped / ? or # ends a password early. Its rest would be stored and shown as the path.
    re.compile(rf"\w+://(?=[^/?#:]*:)(?!{_PLAUSIBLE_HOST})[^/?#]*[/?#][^@]*@"): (
        "has an ambiguous @; percent-encode the password, and write any other @ as %40"
    ),
}


class Target(NamedTuple):
    url: str
    """Without credentials or a fragment."""
    login: str | None
    """`user:password`. It is empty for `https://@host`, which removes a stored one."""


def parse(value: object, field: str) -> httpx.URL:
    """Read an http or https URL. No error repeats it, since it may hold a password."""
    text = checks.text(str(value) if isinstance(value, httpx.URL) else value, field, limits.URL)
    text = text.strip(_PADDING)
    if " " in text or not text.isprintable():
        raise InvalidInputError(
            field, "holds a space or an invisible character; remove or escape it"
        )
    for slip, problem in _SLIPS.items():
        if slip.match(text):
            raise InvalidInputError(field, problem)
    try:
        url = httpx.URL(_UNICODE_HOST.sub(_ascii_host, text))
        host = url.raw_host.decode("ascii")
    except (httpx.InvalidURL, ValueError):
        raise InvalidInputError(field, "is not a valid URL; check its host and port") from None
    if url.scheme not in ("http", "https") or not host:
        raise InvalidInputError(field, "must start with https:// or http://, and name a host")
    if url.port is not None and not 0 < url.port < 65536:
        raise InvalidInputError(field, "has a port outside 1 to 65535")
    if "%" in host or not (":" in host or _is_name(host)):
        raise InvalidInputError(field, "has an invalid host name; look for a stray dot or space")
    checks.string(str(url), field, limits.URL)
    # Parsing again drops a default port that a capitalised scheme hid.
    return url.copy_with(fragment=None)


def check_target(value: object, policy: AddressPolicy, field: str = "url") -> Target:
    url = parse(value, field)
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
    login = login_of(url)
    if login and checks.REDACTED in login:
        raise InvalidInputError(field, f"holds {checks.REDACTED}; give the real credentials")
    if login is None and _EMPTY_LOGIN.match(str(value).strip(_PADDING)):
        login = ""
    return Target(str(url.copy_with(userinfo=b"")), login)


def _ascii_host(found: re.Match[str]) -> str:
    """Encode a host as browsers do. httpx follows the registries' rules, which refuse more."""
    labels = idna.uts46_remap(found["host"], std3_rules=False).split(".")
    host = ".".join(
        label if label.isascii() else "xn--" + label.encode("punycode").decode() for label in labels
    )
    if not _HOST_NAME.fullmatch(host):
        raise ValueError("the host is not a name")
    return found["before"] + host


def _is_name(host: str) -> bool:
    if not _HOST_NAME.fullmatch(host):
        return False
    encoded = [label[4:] for label in host.split(".") if label.startswith("xn--")]
    try:
        return not any(label.encode().decode("punycode").isascii() for label in encoded)
    except UnicodeError:
        return False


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


def login_of(url: httpx.URL) -> str | None:
    user, _, password = url.userinfo.decode().partition(":")
    if not user and not password:
        return None
    return unquote(f"{user}:{password}", errors="surrogateescape")


def basic_auth(login: str) -> str:
    return "Basic " + base64.b64encode(login.encode(errors="surrogateescape")).decode()


def port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def origin(url: str | httpx.URL) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"
