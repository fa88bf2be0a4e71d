"""OAuth2's client credentials grant: asking for a token, reading it, and keeping it."""

import json
import math
import re
import time
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from hookpost._http import spellings
from hookpost._http.exchange import Exchange
from hookpost._http.failures import Failure
from hookpost._http.target import Target
from hookpost._values import urls
from hookpost._webhooks import headers
from hookpost.records import OAuth2

_ANSWER_BYTES = 64 * 1024
_TOKEN = re.compile(r"[\x21-\x7e]{1,16384}")
_UNSTATED_SECONDS = 3600
_RENEW_EARLY_SECONDS = 60
_REMEMBERED = 50_000
# Only the codes of RFC 6749 are shown, since any other text could hold a secret.
_ERROR_CODES = (
    "access_denied",
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "server_error",
    "temporarily_unavailable",
    "unauthorized_client",
    "unsupported_grant_type",
)


class Token(NamedTuple):
    auth: OAuth2
    """The login that it was given for."""
    value: str
    renew_at: float
    secrets: tuple[bytes, ...]
    """What to redact if the receiver echoes it."""


class Tokens:
    """The current token of each webhook."""

    def __init__(self) -> None:
        self._tokens: dict[str, Token] = {}

    def get(self, webhook_id: str, auth: OAuth2) -> Token | None:
        token = self._tokens.get(webhook_id)
        if token and (token.auth != auth or token.renew_at <= time.monotonic()):
            del self._tokens[webhook_id]
            return None
        return token

    def keep(self, webhook_id: str, token: Token) -> None:
        if len(self._tokens) >= _REMEMBERED:
            del self._tokens[next(iter(self._tokens))]
        self._tokens[webhook_id] = token

    def drop(self, webhook_id: str, token: Token) -> None:
        """A late refusal of an old token leaves its successor alone."""
        if self._tokens.get(webhook_id) is token:
            del self._tokens[webhook_id]


def request_for(auth: OAuth2, webhook: Target) -> Exchange:
    form = {"grant_type": "client_credentials"}
    if auth.scope:
        form["scope"] = auth.scope
    body = urlencode(form).encode()
    login = f"{quote(auth.client_id, safe='')}:{quote(auth.client_secret, safe='')}"
    fixed = headers.FIXED | {
        "Content-Type": "application/x-www-form-urlencoded",
        "Accept": "application/json",
        "Authorization": urls.basic_auth(login),
    }
    target = Target.of(webhook.webhook_id, auth.token_url, fixed, webhook.client_cert)
    return Exchange(target, {"Content-Length": str(len(body))}, body, _ANSWER_BYTES)


def read(auth: OAuth2, exchange: Exchange) -> Token | Failure:
    """No failure tells more of the answer than its status and its error code."""
    if exchange.status is None:
        assert exchange.failure is not None
        if exchange.failure.sender_fault:
            return exchange.failure
        return Failure("auth", f"no token could be fetched: {exchange.failure.cause}")
    answer = _json_object(exchange.answer_body)
    answered = f"the token endpoint at {exchange.target.origin} answered {exchange.status}"
    if answer.get("error") in _ERROR_CODES:
        return Failure("auth", f"{answered} with {answer['error']}")
    if not 200 <= exchange.status < 300:
        return Failure("auth", answered)
    value = answer.get("access_token")
    if not isinstance(value, str) or not _TOKEN.fullmatch(value):
        return Failure("auth", f"{answered} with no usable access_token")
    lifetime = _lifetime(answer)
    renew_at = time.monotonic() + lifetime - min(lifetime / 10, _RENEW_EARLY_SECONDS)
    return Token(auth, value, renew_at, tuple(spellings.of(value)))


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _lifetime(answer: dict[str, Any]) -> float:
    """Some servers give `expires_in` as a string, and some leave it out."""
    try:
        seconds = float(answer["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return _UNSTATED_SECONDS
    return seconds if math.isfinite(seconds) else _UNSTATED_SECONDS
