"""Read a URL as people type it, and name its parts."""

import base64
import re
import string

import httpx
import idna

from hookpost._values import checks, limits
from hookpost.errors import InvalidInputError

_HOST_NAME = re.compile(r"(?=.{1,254}$)[\w-]{1,63}(\.[\w-]{1,63})*\.?", re.ASCII)
PADDING = string.whitespace + "\u00a0\u200b\u200e\u200f\u2060\u3000\ufeff"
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


def parse(value: object, field: str) -> httpx.URL:
    """Read an http or https URL. No error repeats it, since it may hold a password."""
    text = checks.text(str(value) if isinstance(value, httpx.URL) else value, field, limits.URL)
    text = text.strip(PADDING)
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


def basic_auth(login: str) -> str:
    return "Basic " + base64.b64encode(login.encode(errors="surrogateescape")).decode()


def port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def origin(url: str | httpx.URL) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode().lower()}"
