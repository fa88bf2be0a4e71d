"""What a backend stores, and how it is asked for.

Ids are 32 hex digits, times are microseconds since 1970, flags are 0 or 1, and the tenant `None`
is `""`. Rows are frozen `msgspec` structs, which `msgspec.structs.replace` copies with changes.
"""

from collections.abc import Sequence
from typing import Final

from msgspec import Struct

Pair = tuple[str, str]
"""An event's id and a webhook's id."""

Line = tuple[str, str]
"""A webhook's id and an order key."""

Topic = tuple[str, str]
"""A tenant and a pattern in lower case."""

DELETED: Final = "deleted"


class JobState:
    """Where a job stands."""

    READY: Final = 0
    """Any worker may claim it."""
    RUNNING: Final = 1
    """It is in flight, under a lease that ends at `due_at`."""
    WAITING: Final = 2
    """It was tried or put back, and becomes ready at `due_at`."""
    PARKED: Final = 3
    """It waits for another job in its line."""
    HELD: Final = 4
    """It is ready, but kept out of the workers' sight by a pause or a slow rate limit."""
    SCHEDULED: Final = 5
    """It becomes ready at its event's `deliver_at`, which is its `due_at`."""
    TENTATIVE: Final = 6
    """Its webhook takes no work, but might by `due_at` or by the time that the job commits."""


class Lane:
    """A webhook's ready jobs go by lane, then by id."""

    URGENT: Final = 0
    RETRY: Final = 1
    """A retry that has not started, and so has no row in the log yet."""
    NORMAL: Final = 2


class _Row(Struct, frozen=True, gc=False):
    pass


class WebhookRow(_Row, frozen=True):
    """A webhook. A deleted one stays as an emptied row, so that its log keeps its owner."""

    id: str
    stamp: str
    """An id made at creation. It orders webhooks, since the host may choose `id` itself."""
    tenant: str
    state: str
    updated_at: int
    after_seq: int = 0
    """Events up to this `seq` are older than the webhook, whatever the clocks said."""
    url: str = ""
    """Only the origin, if `sealed` is encrypted."""
    patterns: str = "[]"
    """A JSON list."""
    event_filter: str | None = None
    """A JSON object."""
    format_key: str | None = None
    """A key of `Dispatcher(formats=…)`."""
    description: str = ""
    metadata: str = "{}"
    """A JSON object."""
    shown_headers: str = "{}"
    """A JSON object of the custom headers, redacted."""
    has_login: int = 0
    sealed: str = ""
    """All that is secret: JSON, or a Fernet token."""
    rate_limit: float | None = None
    next_slot_at: int = 0
    """The rate limit lets no attempt start before this time."""
    has_held: int = 0
    """Whether it may have held jobs."""
    is_slow: int = 0
    """Whether its last attempt kept a slot for long."""
    failures: int = 0
    failing_since: int | None = None
    last_failed_at: int | None = None
    last_answer_seen: int | None = None
    """When any receiver had last answered, as known at its last failure."""
    strikes: int = 0
    """Those of the failures that are evidence against the receiver."""
    strikes_since: int | None = None
    last_strike_at: int | None = None
    strikes_end_at: int | None = None
    """A strike after this time starts the count anew."""
    alerted: int = 0
    """Whether a `failing` alert awaits its `recovered`."""
    missed_since: int | None = None
    misses: int = 0
    """It grows with each miss, by which `recover` tells that one came while it ran."""
    disabled_reason: str | None = None


class SubscriptionRow(_Row, frozen=True):
    """One pattern of one webhook, with what `publish` needs to know of that webhook."""

    tenant: str
    pattern: str
    webhook_id: str
    revision: int
    """A random number below 2**40, made anew whenever one of the other fields changes."""
    state: str
    event_filter: str | None


class EventRow(_Row, frozen=True):
    """An event, with its body in the format that it was published in."""

    id: str
    tenant: str
    type: str
    summary: str
    format_name: str
    wire_id: str
    size: int
    data_start: int
    data_end: int
    """With `data_start`, where the data lies in `content`."""
    content: bytes
    """The body, `size` bytes long; then the data, only if the body does not hold it verbatim."""
    dedupe_key: str | None = None
    order_key: str | None = None
    tags: str | None = None
    """A JSON list."""
    deliver_at: int | None = None
    cancelled_at: int | None = None
    is_ping: int = 0
    """Whether `ping` made it. The host sees this as `Event.is_test`."""
    is_example: int = 0
    """Whether it is a ping that bears a real type."""
    trace: str | None = None
    """The trace context of the `publish` call."""
    seq: int = 0
    """The backend numbers events in the order in which they are added."""

    def is_due(self, now: int) -> bool:
        return self.deliver_at is None or self.deliver_at <= now


class TagRow(_Row, frozen=True):
    """One tag of one event."""

    tenant: str
    folded: str
    """The tag as a search compares it."""
    event_id: str
    tag: str


class BodyRow(_Row, frozen=True):
    """An event's body in another format than it was published in."""

    event_id: str
    format_name: str
    wire_id: str
    body: bytes


class JobRow(_Row, frozen=True):
    """The next or current attempt of a live chain: one event on its way to one webhook.

    Its id is that attempt's, and an attempt is claimed once, so the id is also the lease's token.
    A retry that has not started goes by the id of the failed attempt before it.
    """

    id: str
    tenant: str
    webhook_id: str
    event_id: str
    size: int
    state: int
    lane: int
    due_at: int
    updated_at: int
    order_key: str | None = None
    seq: int = 0
    """Its event's, if it has an order key."""
    replay_of: str | None = None
    format_name: str | None = None
    """The format for a webhook that names none, if that is not the event's own."""
    attempt: int = 1
    excused: int = 0
    """How many attempts used up no retry, since the fault was the sender's."""
    losses: int = 0
    """How many attempts in a row ended by the sender's fault."""
    idempotency_key: str | None = None
    began_at: int | None = None
    """When the chain's first attempt started."""
    sent_format: str | None = None
    """The format of the attempt in flight, if that is not the event's own."""
    request_headers: str = "{}"
    """A JSON object."""

    @property
    def pair(self) -> Pair:
        return self.event_id, self.webhook_id

    @property
    def is_listed(self) -> bool:
        """Whether the log shows it, as a pending delivery."""
        return self.lane != Lane.RETRY and self.state != JobState.TENTATIVE

    def default_format(self, event: EventRow) -> str:
        """The name of the format in which it goes, unless its webhook names one."""
        return self.format_name or event.format_name


class LogRow(_Row, frozen=True):
    """A finished attempt."""

    id: str
    tenant: str
    webhook_id: str
    event_id: str
    attempt: int
    status: str
    updated_at: int
    request_headers: str = "{}"
    replay_of: str | None = None
    sent_format: str | None = None
    delivered_at: int | None = None
    next_retry_at: int | None = None
    cut_short: int = 0
    """Whether its chain was ended before the retry policy gave up."""
    response_status: int | None = None
    error: str | None = None
    duration_ms: int | None = None
    response_headers: str | None = None
    response_body: str | None = None
    headers_cut: int = 0
    body_cut: int = 0

    @property
    def succeeded(self) -> bool:
        return self.status == "success"

    @property
    def pair(self) -> Pair:
        return self.event_id, self.webhook_id


class ActivityRow(_Row, frozen=True):
    """The attempts that ended at a webhook in the hour that starts at `hour`."""

    webhook_id: str
    hour: int
    successes: int
    failures: int


class CallRow(_Row, frozen=True):
    """A call that one of the host's callbacks is owed."""

    id: str
    callback: str
    tenant: str
    webhook_id: str
    event_id: str | None = None
    alert_kind: str | None = None
    disabled_reason: str | None = None
    delivery: str | None = None
    """A `LogRow` as JSON, which so outlives pruning."""
    tries: int = 0
    due_at: int = 0
    """Zero until it is tried. Then the end of its lease, or the time of its next try."""


class ReceiptRow(_Row, frozen=True):
    """What a call with a `request_key` did."""

    id: str
    created_at: int
    result: str | None = None
    finished: int = 0


class Batch(Struct, frozen=True):
    """Events to add, with all that hangs on them."""

    events: Sequence[EventRow]
    jobs: Sequence[JobRow] = ()
    tags: Sequence[TagRow] = ()
    topics: Sequence[Topic] = ()
    checksum: int = 0
    """The sum of the revisions under `topics` at the time that the jobs were worked out."""


class Span(Struct, frozen=True):
    """Up to `limit` rows whose ids lie between `after` and `before`, both left out.

    The bounds are any text, which is compared with ids as plain bytes.
    """

    after: str
    before: str
    limit: int
    oldest_first: bool = False


class EventMatch(Struct, frozen=True):
    """Which events a listing holds. `None` matches all."""

    tenant: str | None = None
    type: str | None = None
    """In lower case."""
    tag: str | None = None
    folded_tag: str | None = None
    """It is given whenever `tag` is. Alone, it matches a tag in any letter case."""
    due_by: int | None = None
    """Leaves out what is scheduled for later."""


class Match(Struct, frozen=True):
    """Which deliveries a listing holds. `None` matches all."""

    events: EventMatch = EventMatch()
    webhook_id: str | None = None
    event_id: str | None = None
    attempt_gte: int | None = None
    attempt_lt: int | None = None
