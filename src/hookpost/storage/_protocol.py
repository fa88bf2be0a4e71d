"""What hookpost asks of a backend: batch reads and writes in a transaction, and no rules."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from hookpost.storage._rows import (
    EventRow,
    JobRow,
    JobState,
    Line,
    LogRow,
    Match,
    Pair,
    Span,
    Tally,
    WebhookRow,
)

T = TypeVar("T")

Run = Callable[[str, Sequence[Any]], list[Any]]


class Lock(Enum):
    """How a read locks its rows until the transaction ends.

    A backend that runs one write transaction at a time ignores this.
    """

    NONE = auto()
    WAIT = auto()
    SKIP = auto()
    """Leave out the rows that another transaction has locked."""


class HostConnection(NamedTuple):
    """The connection given to `publish`, whatever its driver."""

    dialect: str
    """`sqlite`, `postgresql`, or another name."""
    run: Run
    """Runs one statement with `?` for each parameter, and returns its rows."""
    in_transaction: Callable[[], bool]
    """Whether the driver has a transaction open. Ask after running a statement."""


class Transaction(Protocol):
    """Reads by key leave out what is missing, and return rows in any order."""

    def add_webhook(self, row: WebhookRow) -> bool:
        """Return `False`, and change nothing, if the id is taken."""

    def save_webhooks(self, rows: Sequence[WebhookRow]) -> None:
        """Replace the stored rows that have these ids."""

    def webhooks(self, ids: Collection[str], lock: Lock = Lock.NONE) -> list[WebhookRow]:
        """Read webhooks, deleted ones included."""

    def list_webhooks(self, tenant: str | None, span: Span) -> list[WebhookRow]:
        """Webhooks that are not deleted, by `stamp`, highest first."""

    def subscribe(self, webhook: WebhookRow, patterns: Collection[str]) -> None:
        """Replace the patterns under which `subscribers` finds this webhook."""

    def subscribers(self, tenant: str, patterns: Collection[str]) -> list[str]:
        """The ids of the tenant's webhooks that have any of these exact patterns, each once."""

    def add_events(self, rows: Sequence[EventRow]) -> None:
        """Number and add events, leaving out each whose tenant and `dedupe_key` are taken."""

    def events(
        self, ids: Collection[str], *, content: bool, lock: Lock = Lock.NONE
    ) -> list[EventRow]:
        """Read events. Without `content`, that field may be empty."""

    def events_by_key(self, keys: Collection[tuple[str, str]]) -> list[EventRow]:
        """Read events by tenant and `dedupe_key`."""

    def list_events(
        self, tenant: str | None, type: str | None, span: Span, *, oldest_first: bool = False
    ) -> list[EventRow]:
        """Events by id, highest first. `type` is matched in lower case. `content` may be empty."""

    def event_sizes(self, span: Span) -> list[tuple[str, int, int]]:
        """The id, size and count of log rows of each event, lowest id first."""

    def delete_events(self, ids: Collection[str]) -> int:
        """Delete those that have no job, with their log rows, and count them."""

    def save_jobs(self, rows: Sequence[JobRow]) -> None:
        """Add jobs, or change the stored ones that have these ids.

        Only the fields from `state` on ever change.
        """

    def delete_jobs(self, ids: Collection[str]) -> None:
        """Delete jobs."""

    def finish_jobs(self, ids: Collection[str]) -> set[str]:
        """Delete those of these jobs that are running, and return their ids."""

    def jobs(self, ids: Collection[str]) -> list[JobRow]:
        """Read jobs."""

    def jobs_of(self, pairs: Collection[Pair]) -> list[JobRow]:
        """Every job of these events at these webhooks."""

    def next_jobs(self, state: JobState, counts: Mapping[str, int]) -> list[JobRow]:
        """For each webhook, up to so many of its jobs in this state, by lane and then by id."""

    def ready_webhooks(self, after: str, by: int, limit: int) -> list[tuple[str, int]]:
        """The id and `held_until` of webhooks with a ready job, by id, from the one past `after`.

        Those held past `by` are left out. The cost must not grow with the number of jobs.
        """

    def overdue_jobs(self, now: int, limit: int) -> list[JobRow]:
        """Running and waiting jobs with `due_at <= now`, earliest first."""

    def line_heads(self, lines: Collection[Line]) -> list[JobRow]:
        """The job with the lowest `seq` in each line."""

    def park(self, line: Line, seq: int, limit: int) -> None:
        """Of the line's first `limit` jobs from `seq` on, park those that are ready."""

    def list_jobs(self, match: Match, span: Span) -> list[JobRow]:
        """Jobs outside the retry lane, by id, highest first."""

    def tally_jobs(self) -> list[Tally]:
        """Count all jobs."""

    def add_log(self, rows: Sequence[LogRow]) -> None:
        """Add finished attempts."""

    def log(self, ids: Collection[str]) -> list[LogRow]:
        """Read finished attempts."""

    def outcomes(self, pairs: Collection[Pair]) -> list[tuple[str, str, str, str]]:
        """The id, event id, webhook id and status of these pairs' log rows.

        Only successes, and rows that have a `next_retry_at`.
        """

    def set_next_retry(self, ids: Collection[str], at: int | None, now: int) -> None:
        """Set `next_retry_at` and `updated_at` on log rows."""

    def list_log(self, match: Match, status: str | None, span: Span) -> list[LogRow]:
        """Finished attempts by id, highest first."""


@runtime_checkable
class Storage(Protocol):
    """A database. Any thread may call it, also after a fork. Its faults are `StorageError`s."""

    name: str
    """What to call it in logs and metrics. It holds no secret."""

    def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on one consistent snapshot."""

    def write(self, work: Callable[[Transaction], T], host: HostConnection | None = None) -> T:
        """Run `work` and commit durably, or roll back if it raises. `work` may be run again.

        With `host`, run it on that connection and leave the commit to the host, or raise
        `InvalidInputError` if the connection leads to another database.
        """

    def scrub(self, *, thorough: bool) -> None:
        """Erase what the files still hold of earlier versions of webhook rows.

        Unless `thorough`, do only what is quick and waits for nobody.
        """

    def close(self) -> None:
        """Release all connections. A later call opens new ones."""
