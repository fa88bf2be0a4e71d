"""Read a connection string, also in the forms that SQLAlchemy and its drivers take."""

import re
from urllib.parse import unquote

import psycopg

from hookpost._values import checks
from hookpost.errors import InvalidInputError

CONNECT_SECONDS = 5
_DEFAULTS = {
    "connect_timeout": str(CONNECT_SECONDS),
    "client_encoding": "utf8",
    "fallback_application_name": "hookpost",
    "keepalives_idle": "30",
    "tcp_user_timeout": "10000",
}
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
# These tune another driver or its pool, and mean nothing to libpq.
_IGNORED = frozenset(
    {
        *("async_fallback", "command_timeout", "pgbouncer", "prepare_threshold"),
        *("prepared_statement_cache_size", "statement_cache_size", "timeout"),
    }
)


def parse(conninfo: object) -> dict[str, str]:
    text = checks.text(conninfo, "conninfo", 10_000).strip()
    url = re.fullmatch(r"postgres\w*(?:\+\w+)?(://(?:[^@/]*@)?[^?]*)\??(.*)", text, re.I | re.S)
    if url is None:
        return _DEFAULTS | _read(text)
    options = _read(f"postgresql{url[1]}")
    query = [_translated(part) for part in url[2].split("&") if part]
    if len({part.lower() for part in query if part.startswith("sslmode=")}) > 1:
        raise InvalidInputError("conninfo", "has an ssl and an sslmode that differ; keep one")
    if kept := "&".join(filter(None, query)):
        options = _read(f"postgresql{url[1]}?{kept}")
    return _DEFAULTS | options


def _translated(part: str) -> str:
    """One `name=value` of a URL's query as libpq takes it, or nothing."""
    name, equals, value = part.partition("=")
    name = unquote(name)
    if name in _IGNORED:
        return ""
    if name == "ssl":
        return f"sslmode={_SSL_MODES.get(value.lower(), value.lower())}"
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()}
    # What does not look like an option may be the rest of a password, and so is never shown.
    if name not in known and equals and "@" not in value and re.fullmatch(r"[A-Za-z_]{1,40}", name):
        raise InvalidInputError(
            "conninfo", f"has the option {name}, which libpq does not know; remove or rename it"
        )
    return part


def _read(text: str) -> dict[str, str]:
    try:
        options = {k: str(v) for k, v in psycopg.conninfo.conninfo_to_dict(text).items()}
    except psycopg.Error:
        options = None
    # An unescaped character in a password spills it into the host or the port, which errors show.
    if (
        options is None
        or re.search(r".@", options.get("host", ""))
        or not re.fullmatch(r"[\d,]*", options.get("port", ""))
        or ("://" in text and "@" in options.get("dbname", ""))
    ):
        raise InvalidInputError(
            "conninfo",
            "must be like postgresql://user:password@host/name, with the password percent-encoded",
        )
    return options
