"""The frozen records that hookpost hands to its host."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property  # noqa: TID251  attrs puts its own in place, with no lock.
from typing import Any, Generic, TypeVar
from uuid import UUID

import attrs

from hookpost._values import times

T = TypeVar("T")

_NOT_JSON = {"json": False}


class WebhookState(StrEnum):
    """`paused` queues deliveries and holds them. `disabled` queues nothing.

    `suspended` acts as `disabled`, but only the host sets or lifts it.
    """

    ACTIVE = "active"
    PAUSED = "paused"
    DISABLED = "disabled"
    SUSPENDED = "suspended"

    @property
    def is_open(self) -> bool:
        """Whether a webhook in this state takes work."""
        return self in (WebhookState.ACTIVE, WebhookState.PAUSED)


class DeliveryStatus(StrEnum):
    """`pending` is queued or in flight. `success` is a 2xx within the timeout."""

    PENDING = "pending"
    SUCCESS = "success"
    FAILED = "failed"


class OutcomeState(StrEnum):
    """What became of one event at one webhook."""

    DELIVERED = "delivered"
    PENDING = "pending"
    """Queued, scheduled or in flight, and not yet failed."""
    RETRYING = "retrying"
    FAILED = "failed"
    """Out of retries."""
    CANCELLED = "cancelled"
    """Called back by `cancel`."""
    MISSED = "missed"
    """It matches, but its work was never queued or was ended, as by disabling."""
    NOT_SUBSCRIBED = "not_subscribed"
    """The webhook's patterns or filter leave it out, or the webhook is younger."""


class AlertKind(StrEnum):
    """Why `on_alert` is called."""

    FAILING = "failing"
    """The webhook has had only failures for 30 minutes, three at least."""
    RECOVERED = "recovered"
    """Its first success after `failing`."""
    EXHAUSTED = "exhausted"
    """An event has no success at the webhook, and no attempt left."""
    DISABLED = "disabled"
    """A worker disabled the webhook, which ended all its work."""


def _as_json(record: attrs.AttrsInstance) -> dict[str, Any]:
    def plain(value: object) -> object:
        if isinstance(value, datetime):
            return times.to_text(value)
        if isinstance(value, (UUID, StrEnum)):
            return str(value)
        return list(value) if isinstance(value, tuple) else value

    fields = [field for field in attrs.fields(type(record)) if field.metadata != _NOT_JSON]
    return {field.name: plain(getattr(record, field.name)) for field in fields}


@attrs.frozen
class OAuth2:
    """A webhook's login by the client credentials grant."""

    token_url: str
    client_id: str
    client_secret: str = attrs.field(repr=False)
    scope: str | None = None


@attrs.frozen(repr=False)
class ClientCert:
    """A certificate for mutual TLS, and its private key. Both are PEM, as text or bytes."""

    cert: str | bytes
    key: str | bytes


@attrs.frozen
class EventType:
    """One entry in the host's catalogue of event types."""

    name: str
    description: str = attrs.field(default="", kw_only=True)
    schema: Any = attrs.field(default=None, kw_only=True, hash=False)
    """A JSON Schema, or a pydantic class that gives one. `publish` does not validate."""
    example: Any = attrs.field(default=None, kw_only=True, hash=False)
    """The data that `ping(type=…)` sends."""
    deprecated: bool = attrs.field(default=False, kw_only=True)
    """Hides the type from new subscribers."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return _as_json(self)


@attrs.frozen
class Webhook:
    """A receiver's address and what it subscribes to. It never holds a secret."""

    id: UUID
    url: str
    """Without any `user:password@`. It is only the origin where no key decrypts the rest."""
    events: tuple[str, ...]
    tenant: str | None
    state: WebhookState
    headers: dict[str, str] = attrs.field(hash=False)
    """The custom headers, with their values redacted."""
    has_credentials: bool
    """Whether the URL came with `user:password@`."""
    description: str
    metadata: dict[str, Any] = attrs.field(hash=False)
    rate_limit: float | None
    consecutive_failures: int
    failing_since: datetime | None
    disabled_reason: str | None
    created_at: datetime
    updated_at: datetime
    filter: dict[str, Any] | None = attrs.field(default=None, hash=False)
    format: str | None = None
    """A name from `Dispatcher(formats=…)`, or `None` for the default."""
    auth: dict[str, str | None] | None = attrs.field(default=None, hash=False)
    """The `token_url`, `client_id` and `scope` of its OAuth2 login."""
    has_client_cert: bool = False
    grace_until: datetime | None = None
    """Until then the secret that was replaced signs too."""
    missed_since: datetime | None = None
    """Events from then on may still be owed. A `recover` that covers them clears it."""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return _as_json(self)


@attrs.frozen
class NewEvent:
    """One event for `publish_many`. The fields are `publish`'s arguments."""

    type: str
    data: Any
    tenant: str | int | UUID | None = attrs.field(default=None, kw_only=True)
    summary: str | None = attrs.field(default=None, kw_only=True)
    dedupe_key: str | int | UUID | None = attrs.field(default=None, kw_only=True)
    order_key: str | int | UUID | None = attrs.field(default=None, kw_only=True)
    tags: str | Iterable[str] = attrs.field(default=(), kw_only=True)
    deliver_at: datetime | None = attrs.field(default=None, kw_only=True)


@attrs.frozen
class Event:
    """A stored event."""

    id: UUID
    type: str
    tenant: str | None
    summary: str
    dedupe_key: str | None
    order_key: str | None
    created_at: datetime
    data_json: bytes = attrs.field(repr=False, metadata=_NOT_JSON)
    """The data as it was serialised, once, by `publish`."""
    tags: tuple[str, ...] = ()
    deliver_at: datetime | None = None
    cancelled_at: datetime | None = None
    is_test: bool = attrs.field(default=False, metadata=_NOT_JSON)
    """Whether `ping` made it."""

    @cached_property
    def data(self) -> Any:
        """The data as a receiver reads it."""
        return json.loads(self.data_json)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values, without the data."""
        return _as_json(self)


@attrs.frozen
class WebhookDelivery:
    """One attempt to send one event to one webhook."""

    id: UUID
    webhook_id: UUID
    system_event_id: UUID
    """The event's id."""
    attempt: int
    """Counts from 1."""
    status: DeliveryStatus
    request_headers: dict[str, str] = attrs.field(hash=False, repr=False)
    """As sent, and empty until then. Custom values are redacted."""
    request_body: Any = attrs.field(hash=False, repr=False)
    """The JSON sent, parsed. Until the attempt starts, it is in the format of the `publish`.

    `on_delivery` gets `None` if the event was pruned before its turn.
    """
    response_status: int | None
    response_headers: dict[str, str] | None = attrs.field(hash=False, repr=False)
    """Names are in lower case, and cookies are redacted."""
    response_body: str | None = attrs.field(repr=False)
    error: str | None
    """`None` when a status came back. Otherwise it starts with its kind, such as `timeout`."""
    duration_ms: int | None
    delivered_at: datetime | None
    """When the call ended, well or badly."""
    next_retry_at: datetime | None
    """On a failed attempt, when its retry was set for."""
    metadata: dict[str, Any] = attrs.field(hash=False)
    """`replay_of`, `response_body_truncated` and `response_headers_truncated`, where they apply."""
    created_at: datetime
    updated_at: datetime
    event_type: str = attrs.field(default="", metadata=_NOT_JSON)
    event_summary: str = attrs.field(default="", repr=False, metadata=_NOT_JSON)

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values, without the event's type and summary."""
        return _as_json(self)


@attrs.frozen
class Outcome:
    """The fate of one event at one webhook."""

    webhook_id: UUID
    state: OutcomeState
    attempts: int
    """How many have started, replays included."""
    next_retry_at: datetime | None

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON values."""
        return _as_json(self)


@attrs.frozen
class Alert:
    """What `on_alert` gets. A call that is repeated has the same `id`."""

    id: UUID
    kind: AlertKind
    webhook: Webhook
    """As it is when the call is made."""
    event_id: UUID | None
    """The event, for `exhausted`."""
    created_at: datetime


@attrs.frozen
class Activity:
    """The attempts that ended at one webhook in one hour."""

    hour: datetime
    successes: int
    failures: int


@attrs.frozen
class Page(Generic[T]):
    """Part of a listing. A search's page may be empty, though more follow."""

    data: list[T]
    next: str | None
    """Pass it as `before` for the following page. It is `None` only at the end."""


@attrs.frozen(kw_only=True)
class ReceivedEvent:
    """A request that `receive` verified. What its format does not carry is `None`."""

    id: str | None
    type: str | None
    data: Any = attrs.field(hash=False)
    idempotency_key: str | None
    """The same on every retry, and new on a replay. Drop repeats by it."""
    signed_at: datetime | None = None
    created: datetime | None = None
    summary: str | None = None
    delivery_id: str | None = None


@attrs.frozen
class Stats:
    """The queue over all workers, and the health of this process's worker.

    The figures are `None` while the storage cannot be read, and estimates past 5,000.
    """

    running: bool
    """Whether this process's worker is started."""
    healthy: bool
    problems: tuple[str, ...]
    """Why it is not healthy."""
    backlog: int | None = None
    """Deliveries that are queued or scheduled, and not in flight."""
    scheduled: int | None = None
    """The part of the backlog that waits for a set time, such as a retry."""
    in_flight: int | None = None
    oldest_due_age: timedelta | None = None
    """How long the oldest due delivery has waited, or zero. Paused webhooks do not count."""
