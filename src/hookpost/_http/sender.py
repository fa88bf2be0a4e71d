"""An attempt from request to reply, whichever wire carries it: policy, token, deadline, capture."""

import contextlib
import functools
import time

from hookpost._http import capture, charsets, failures, tokens
from hookpost._http.exchange import Exchange, Wire
from hookpost._http.failures import Failure
from hookpost._http.messages import LOST, Reply, Request
from hookpost._http.options import HttpOptions
from hookpost._http.tokens import Token, Tokens
from hookpost.records import OAuth2

_LONGEST_CHARACTER = 4


class _Attempt:
    exchange: Exchange | None = None
    """What it has on the wire. That is nothing while it waits for another attempt's token."""
    asking_for: OAuth2 | None = None
    """The login, while its exchange is a request for a token."""
    token: Token | None = None

    def __init__(self, request: Request, started: float) -> None:
        self.request = request
        self.started = started


class Sender:
    def __init__(self, options: HttpOptions, wire: Wire) -> None:
        charsets.load()
        self._options = options
        self._wire = wire
        self._tokens = Tokens()
        self._admits = functools.lru_cache(16_384)(options.addresses.admits)
        # All have the same timeout, so the order of insertion is that of the deadlines.
        self._attempts: dict[_Attempt, None] = {}
        self._on_wire: dict[Exchange, _Attempt] = {}
        self._awaiting_token: dict[tuple[str, OAuth2], list[_Attempt]] = {}
        self._replies: list[tuple[str, Reply]] = []

    def start(self, request: Request) -> None:
        attempt = _Attempt(request, time.monotonic())
        self._attempts[attempt] = None
        endpoint = request.endpoint
        auth, webhook_id = endpoint.credentials.auth, endpoint.target.webhook_id
        if auth is None:
            self._post(attempt, None)
        elif token := self._tokens.get(webhook_id, auth):
            self._post(attempt, token)
        elif waiting := self._awaiting_token.get((webhook_id, auth)):
            waiting.append(attempt)
        else:
            self._awaiting_token[webhook_id, auth] = [attempt]
            attempt.asking_for = auth
            self._begin(attempt, tokens.request_for(auth, endpoint.target))

    def work(self) -> None:
        """Wait for the wire until the next deadline, and deal with all that has ended."""
        for exchange in self._wire.wait(0 if self._replies else self._seconds_left()):
            # An exchange may have been abandoned just after it ended.
            if attempt := self._on_wire.pop(exchange, None):
                self._conclude(attempt, exchange)
        while self._seconds_left() == 0:
            # Of the attempts that wait for one token, the oldest has the request for it.
            attempt = next(iter(self._attempts))
            exchange = self._cut_off(attempt)
            exchange.failure = exchange.failure or failures.timeout(exchange.target.origin)
            self._conclude(attempt, exchange)

    def abandon(self) -> None:
        """End every attempt now. Those that have no status yet are lost."""
        self._awaiting_token.clear()
        for attempt in list(self._attempts):
            exchange = self._cut_off(attempt) if attempt.exchange else None
            if exchange and exchange.status is not None and not attempt.asking_for:
                self._conclude(attempt, exchange)
            else:
                self._reply(attempt, LOST)

    def fail_all(self, failure: Failure) -> None:
        """Start afresh after a fault in this package, which may have left any state behind."""
        for exchange in self._on_wire:
            with contextlib.suppress(Exception):
                self._wire.cut_off(exchange)
        self._on_wire.clear()
        self._awaiting_token.clear()
        for attempt in list(self._attempts):
            self._fail(attempt, failure)

    def take_replies(self) -> list[tuple[str, Reply]]:
        replies, self._replies = self._replies, []
        return replies

    def _seconds_left(self) -> float | None:
        for oldest in self._attempts:
            return max(0, oldest.started + self._options.timeout - time.monotonic())
        return None

    def _post(self, attempt: _Attempt, token: Token | None) -> None:
        request = attempt.request
        headers = request.headers
        # A little past the cap shows a character or a secret that straddles it.
        enough = self._options.max_body_bytes + request.endpoint.longest_secret + _LONGEST_CHARACTER
        if token:
            attempt.token = token
            headers = headers | {"Authorization": f"Bearer {token.value}"}
            enough += max(map(len, token.secrets))
        self._begin(attempt, Exchange(request.endpoint.target, headers, request.body, enough))

    def _begin(self, attempt: _Attempt, exchange: Exchange) -> None:
        try:
            exchange.failure = self._refusal(exchange)
            if exchange.failure is None:
                self._wire.start(exchange)
                attempt.exchange = exchange
                self._on_wire[exchange] = attempt
                return
        except Exception as error:
            exchange.failure = failures.unexpected(error)
        self._conclude(attempt, exchange)

    def _refusal(self, exchange: Exchange) -> Failure | None:
        """The URL was admitted when it was stored, so these options differ from that process's."""
        target = exchange.target
        if not self._options.addresses.allow_http and target.origin.startswith("http:"):
            return failures.not_https(target.origin)
        if target.is_address and not self._options.transport and not self._admits(target.host):
            return failures.not_public(target.origin, sender_fault=True)
        return None

    def _cut_off(self, attempt: _Attempt) -> Exchange:
        exchange, attempt.exchange = attempt.exchange, None
        assert exchange is not None
        del self._on_wire[exchange]
        self._wire.cut_off(exchange)
        return exchange

    def _conclude(self, attempt: _Attempt, exchange: Exchange) -> None:
        attempt.exchange = None
        if auth := attempt.asking_for:
            attempt.asking_for = None
            self._share_token(exchange.target.webhook_id, auth, tokens.read(auth, exchange))
        elif exchange.status is None:
            assert exchange.failure is not None
            self._fail(attempt, exchange.failure)
        else:
            if exchange.status == 401 and attempt.token:
                self._tokens.drop(exchange.target.webhook_id, attempt.token)
            self._reply(attempt, self._captured(attempt, exchange))

    def _share_token(self, webhook_id: str, auth: OAuth2, outcome: Token | Failure) -> None:
        if isinstance(outcome, Token):
            self._tokens.keep(webhook_id, outcome)
        for attempt in self._awaiting_token.pop((webhook_id, auth)):
            if isinstance(outcome, Token):
                self._post(attempt, outcome)
            else:
                self._fail(attempt, outcome)

    def _captured(self, attempt: _Attempt, exchange: Exchange) -> Reply:
        secrets = attempt.request.endpoint.secrets
        if attempt.token:
            secrets += attempt.token.secrets
        fields = capture.fields(exchange.answer_headers, secrets)
        headers, headers_cut = capture.headers(fields, self._options.max_header_bytes)
        body, body_cut = capture.body(exchange, fields, secrets, self._options.max_body_bytes)
        return Reply(
            exchange.status,
            None,
            _milliseconds_since(attempt.started),
            headers,
            body,
            int(headers_cut),
            int(body_cut),
            fields.get("retry-after"),
        )

    def _fail(self, attempt: _Attempt, failure: Failure) -> None:
        duration_ms = _milliseconds_since(attempt.started)
        reply = Reply(None, str(failure), duration_ms, sender_fault=failure.sender_fault)
        self._reply(attempt, reply)

    def _reply(self, attempt: _Attempt, reply: Reply) -> None:
        del self._attempts[attempt]
        self._replies.append((attempt.request.id, reply))


def _milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
