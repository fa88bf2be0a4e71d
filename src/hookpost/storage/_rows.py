"""What a backend stores.

Ids are 32 hex digits, times are microseconds since 1970, and the tenant `None` is `""`.
"""

from enum import IntEnum
from typing import Final, NamedTuple

Pair = tuple[str, str]
"""An event's id and a webhook's id."""

Line = tuple[str, str]
"""A webhook's id and an order key."""

DELETED: Final = "deleted"


class JobState(IntEnum):
    """Where a job stands."""

    READY = 0
    """Any worker may claim it."""
    RUNNING = 1
    """It is in flight, under a lease that ends at `due_at`."""
    WAITING = 2
    """It becomes ready at `due_at`."""
    PARKED = 3
    """It waits for another job in its line."""


class Lane(IntEnum):
    """A webhook's ready jobs go by lane, then by id."""

    URGENT = 0
    RETRY = 1
    """A retry that has not started. It is the one kind of job that the log does not show."""
    NORMAL = 2


class WebhookRow(NamedTuple):
    """A webhook. A deleted one stays as an emptied row, so that its log keeps its owner."""

    id: str
    stamp: str
    """An id made at creation. It orders webhooks, since the host may choose `id` itself."""
    tenant: str
    state: str
    url: str
    patterns: str
    """A JSON list."""
    description: str
    metadata: str
    """A JSON object."""
    shown_headers: str
    """A JSON object of the custom headers, redacted."""
    has_login: int
    sealed: str
    """The secrets, header values and URL credentials: JSON, or a Fernet token."""
    rate_limit: float | None
    held_until: int
    """No attempt starts before this time."""
    failures: int
    failing_since: int | None
    disabled_reason: str | None
    updated_at: int


class EventRow(NamedTuple):
    """An event, with the bytes that every attempt sends."""

    id: str
    tenant: str
    type: str
    summary: str
    format: str
    wire_id: str
    is_ping: int
    dedupe_key: str | None
    order_key: str | None
    trace: str | None
    """The trace context of the `publish` call."""
    size: int
    data_start: int
    data_end: int
    """With `data_start`, where the data lies in `content`."""
    content: bytes
    """The body, `size` bytes long; then the data, only if the body does not hold it verbatim."""
    seq: int = 0
    """The backend numbers events in the order in which they are added."""


class JobRow(NamedTuple):
    """The next or current attempt of a live chain: one event on its way to one webhook.

    Its id is that attempt's, and an attempt is claimed once, so the id is also the lease's token.
    A retry that has not started goes by the id of the failed attempt before it.
    """

    id: str
    webhook_id: str
    event_id: str
    size: int
    order_key: str | None
    seq: int
    replay_of: str | None
    replay_key: str | None
    attempt: int
    losses: int
    """How many attempts in a row were lost with their workers."""
    state: int
    lane: int
    due_at: int
    began_at: int | None
    """When the chain's first attempt started."""
    updated_at: int
    request_headers: str
    """A JSON object."""

    @property
    def pair(self) -> Pair:
        return self.event_id, self.webhook_id


class LogRow(NamedTuple):
    """A finished attempt."""

    id: str
    webhook_id: str
    event_id: str
    tenant: str
    attempt: int
    status: str
    replay_of: str | None
    request_headers: str
    next_retry_at: int | None
    updated_at: int
    delivered_at: int | None
    response_status: int | None = None
    error: str | None = None
    duration_ms: int | None = None
    response_headers: str | None = None
    response_body: str | None = None
    headers_cut: int = 0
    body_cut: int = 0


class Span(NamedTuple):
    """Up to `limit` rows whose ids lie between `after` and `before`, both left out."""

    after: str
    before: str
    limit: int


class Match(NamedTuple):
    """Which deliveries a listing holds. `None` matches all."""

    tenant: str | None = None
    webhook_id: str | None = None
    event_id: str | None = None
    attempt_gte: int | None = None
    attempt_lt: int | None = None


class Tally(NamedTuple):
    """The jobs in one state at the webhooks in one state."""

    job_state: int
    webhook_state: str
    jobs: int
    earliest_due_at: int
