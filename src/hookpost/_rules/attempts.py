"""An attempt on its way out, and what became of it."""

from typing import NamedTuple

import attrs
import httpx

from hookpost._http import capture
from hookpost._values.checks import REDACTED
from hookpost._webhooks import headers, urls
from hookpost._webhooks.credentials import Credentials
from hookpost.storage._rows import EventRow, JobRow

_SHORTEST_REDACTED = 12


@attrs.frozen(repr=False, eq=False)
class Endpoint:
    """All that is the same in every request to a webhook, worked out once."""

    stored_url: str
    url: httpx.URL
    origin: str
    credentials: Credentials
    headers: list[tuple[bytes, bytes]]
    shown_headers: str
    """`headers`, redacted, as a JSON object that lacks its closing brace."""
    secrets: tuple[bytes, ...]
    """What to redact if the receiver echoes it."""
    longest_secret: int = attrs.field(init=False)

    @longest_secret.default
    def _longest_secret(self) -> int:
        return max(map(len, self.secrets), default=0)

    @classmethod
    def of(cls, url: str, credentials: Credentials, signed_names: frozenset[str]) -> "Endpoint":
        parsed = httpx.URL(url)
        private = dict(credentials.headers)
        secrets = {credentials.secret, credentials.old_secret or ""}
        secrets |= {secret.partition("whsec_")[2] for secret in secrets}
        if credentials.login:
            private["Authorization"] = urls.basic_auth(credentials.login)
            secrets |= {credentials.login, *credentials.login.split(":", 1)}
        for value in private.values():
            secrets |= {value, headers.split_scheme(value)[1]}
        public = {"Host": parsed.netloc.decode(), **headers.FIXED}
        # A format may set its own User-Agent.
        public, private = (
            {name: value for name, value in some.items() if headers.fold(name) not in signed_names}
            for some in (public, private)
        )
        return cls(
            url,
            parsed,
            urls.origin(parsed),
            credentials,
            [(name.encode(), value.encode()) for name, value in (public | private).items()],
            capture.to_json(public | headers.shown(private))[:-1],
            tuple(
                secret.encode(errors="surrogateescape")
                for secret in secrets - {REDACTED}
                if len(secret) >= _SHORTEST_REDACTED
            ),
        )


class Attempt(NamedTuple):
    """A claimed job. Its `endpoint` is `None` only if it was found lost."""

    job: JobRow
    event: EventRow
    endpoint: Endpoint | None
    signed_headers: dict[str, str]


class Reply(NamedTuple):
    """The last fields of a `LogRow`, in their order."""

    status: int | None
    error: str | None
    duration_ms: int | None = None
    headers: str | None = None
    body: str | None = None
    headers_cut: int = 0
    body_cut: int = 0


LOST = Reply(None, "lost: the worker ended before it could record an answer")


class Result(NamedTuple):
    attempt: Attempt
    reply: Reply
    ended_at: int
    retry_after: float = 0

    @property
    def succeeded(self) -> bool:
        status = self.reply.status
        return status is not None and 200 <= status < 300

    @property
    def lost(self) -> bool:
        return self.reply is LOST
