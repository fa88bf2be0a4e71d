"""All that is the same in every request to a webhook, worked out once."""

from urllib.parse import unquote

import attrs
import httpx

from hookpost._http import spellings
from hookpost._http.target import Target
from hookpost._values import urls
from hookpost._values.checks import REDACTED
from hookpost._webhooks import headers
from hookpost._webhooks.credentials import Credentials

# A shorter value would also be found in ordinary text.
_SHORTEST_REDACTED = 12


@attrs.frozen(repr=False, eq=False)
class Endpoint:
    target: Target
    credentials: Credentials
    shown_headers: dict[str, str]
    """The fixed and custom headers as they are sent, with the secret values redacted."""
    secrets: tuple[bytes, ...]
    """What to redact if the receiver echoes it."""
    longest_secret: int

    @classmethod
    def of(
        cls,
        webhook_id: str,
        credentials: Credentials,
        signed_names: frozenset[str],
        *,
        secret_path: bool,
    ) -> "Endpoint":
        """`signed_names` are the format's own headers, which override all others."""
        private = _without(_private_headers(credentials), signed_names)
        public = _without(headers.FIXED, signed_names.union(map(headers.fold, private)))
        target = Target.of(webhook_id, credentials.url, public | private, credentials.client_cert)
        shown = target.headers | headers.shown(private)
        if credentials.auth:
            shown["Authorization"] = f"Bearer {REDACTED}"
        texts = _secrets_in(credentials)
        if secret_path:
            texts |= _secrets_in_path(target.url)
        secrets = tuple(
            spelling
            for text in texts
            if len(text) >= _SHORTEST_REDACTED
            for spelling in spellings.of(text)
        )
        return cls(target, credentials, shown, secrets, max(map(len, secrets), default=0))


def _without(some: dict[str, str], folded_names: frozenset[str]) -> dict[str, str]:
    return {name: value for name, value in some.items() if headers.fold(name) not in folded_names}


def _private_headers(credentials: Credentials) -> dict[str, str]:
    """OAuth2 overrides a login in the URL, which overrides a custom Authorization header."""
    if not credentials.auth and not credentials.login:
        return credentials.headers
    private = _without(credentials.headers, frozenset({"authorization"}))
    if credentials.login and not credentials.auth:
        private["Authorization"] = urls.basic_auth(credentials.login)
    return private


def _secrets_in(credentials: Credentials) -> set[str]:
    secrets = {credentials.secret, credentials.old_secret or ""}
    secrets |= {secret.partition("whsec_")[2] for secret in secrets}
    if credentials.login:
        secrets |= {credentials.login, *credentials.login.split(":", 1)}
    if credentials.auth:
        secrets.add(credentials.auth.client_secret)
    for value in _private_headers(credentials).values():
        secrets |= {value, headers.split_scheme(value)[1]}
    return secrets


def _secrets_in_path(url: httpx.URL) -> set[str]:
    """An error page may quote the whole path or one part, with or without its escapes."""
    whole = url.raw_path.decode()
    path, _, query = whole.partition("?")
    values = [pair.partition("=")[2] for pair in query.split("&")]
    parts = {whole, path, query, *path.split("/"), *values}
    return parts | {unquote(part, errors="surrogateescape") for part in parts}
