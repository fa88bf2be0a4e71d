"""What hookpost asks of a backend: batch reads and writes in a transaction, and no rules."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from hookpost.storage._rows import (
    ActivityRow,
    Batch,
    BodyRow,
    CallRow,
    EventMatch,
    EventRow,
    JobRow,
    Line,
    LogRow,
    Match,
    Pair,
    ReceiptRow,
    Span,
    SubscriptionRow,
    TagRow,
    Topic,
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
    driver: Callable[[], Any]
    """The driver's own connection, which is the same object for as long as the session lasts."""
    in_transaction: Callable[[], bool]
    """Whether the driver has a transaction open. Ask after running a statement."""


class Transaction(Protocol):
    """Reads by key leave out what is missing, and return rows in any order.

    A listing is by id, highest first unless its span says otherwise. It holds each row once, and
    is shorter than its span's limit only where no more rows match. Any batch may be empty.
    """

    # Webhooks

    def add_webhook(self, row: WebhookRow) -> bool:
        """Return `False`, and change nothing, if the id is taken."""

    def save_webhooks(self, rows: Sequence[WebhookRow]) -> None:
        """Replace the stored rows that have these ids. `stamp` and `tenant` never change."""

    def webhooks(self, ids: Collection[str], lock: Lock = Lock.NONE) -> list[WebhookRow]:
        """Read webhooks, deleted ones included."""

    def list_webhooks(self, tenant: str | None, span: Span) -> list[WebhookRow]:
        """List the webhooks that are not deleted, by `stamp` in place of id."""

    def count_webhooks(self, tenant: str) -> int:
        """Count those that are not deleted. Others who count them wait for this transaction."""

    def has_tenants(self) -> bool:
        """Whether any webhook that is not deleted has a tenant."""

    def disown_webhooks(self, tenant: str, nobody: str) -> None:
        """Give the tenant's deleted webhooks the tenant `nobody`."""

    def subscribe(self, webhook: WebhookRow, patterns: Collection[str], revision: int) -> None:
        """Replace this webhook's subscriptions. It is given as it is stored."""

    def subscriptions(self, topics: Collection[Topic]) -> list[SubscriptionRow]:
        """The subscriptions with exactly these tenants and patterns."""

    # Events

    def add_events(self, batch: Batch) -> set[str] | None:
        """Number and add events with their jobs and tags, and return the ids of those added.

        An event whose tenant and `dedupe_key` are taken is left out, with its jobs and tags. A
        job with an order key gets its event's `seq`. If the revisions under `topics` do not sum
        to `checksum`, each topic counted as often as it is listed, add nothing and return `None`.
        The topics of a single event are all of its tenant, and none is listed twice.
        """

    def last_seq(self) -> int:
        """A `seq` that no stored event is past, and that every later event will be past.

        A backend that gives out the numbers of deleted events again must, as it deletes them,
        lower each webhook's `after_seq` to below those numbers.
        """

    def events(
        self, ids: Collection[str], *, content: bool, lock: Lock = Lock.NONE
    ) -> list[EventRow]:
        """Read events. Without `content`, that field may be empty."""

    def events_by_key(self, keys: Collection[tuple[str, str]]) -> list[EventRow]:
        """Read events by tenant and `dedupe_key`."""

    def list_summaries(self, match: EventMatch, span: Span) -> list[tuple[str, str]]:
        """List the id and the summary of events."""

    def scheduled_events(self, tenant: str, start: int, end: int) -> list[str]:
        """The ids of the tenant's events with `start <= deliver_at < end`."""

    def cancel_events(self, ids: Collection[str], now: int) -> None:
        """Set `cancelled_at` where it is not set."""

    def event_sizes(self, span: Span) -> list[tuple[str, int, int]]:
        """List the id, the size and the count of log rows of events."""

    def delete_events(self, ids: Collection[str], tags: Sequence[TagRow]) -> int:
        """Delete events with their bodies, log rows and these tags, and count the events."""

    def add_bodies(self, rows: Sequence[BodyRow]) -> None:
        """Add bodies. The caller has locked their events, and knows that none is stored."""

    def bodies(self, keys: Collection[tuple[str, str]]) -> list[BodyRow]:
        """Read bodies by event id and format name."""

    # Jobs

    def save_jobs(self, rows: Sequence[JobRow]) -> None:
        """Add jobs, or replace the stored ones that have these ids.

        A job's tenant, webhook, event, size, lane, order key, `seq` and `replay_of` never change.
        """

    def move_jobs(self, webhook_id: str, source: int, target: int, limit: int) -> int:
        """Give up to `limit` of a webhook's jobs in one state another, and count them."""

    def delete_jobs(self, ids: Collection[str]) -> None:
        """Delete jobs."""

    def drop_tentative(self, webhook_id: str, due_by: int, limit: int) -> int:
        """Delete up to `limit` of a webhook's tentative jobs that are due, and count them."""

    def finish_jobs(self, ids: Collection[str]) -> set[str]:
        """Delete those of these jobs that are running, and return their ids."""

    def jobs(self, ids: Collection[str]) -> list[JobRow]:
        """Read jobs."""

    def jobs_of(self, pairs: Collection[Pair]) -> list[JobRow]:
        """Every job of these events at these webhooks."""

    def jobs_of_events(self, event_ids: Collection[str]) -> list[JobRow]:
        """Every job of these events."""

    def next_jobs(self, state: int, counts: Mapping[str, int]) -> list[JobRow]:
        """For each webhook, up to so many of its first jobs in this state, by lane and then id.

        They may be returned in any order.
        """

    def ready_webhooks(self, after: str, by: int, limit: int) -> list[str]:
        """The ids of webhooks with work to look at, in order, from the one past `after`.

        Those have a ready job, or else have `has_held`, no pause, and a `next_slot_at` that is
        at most `by`, or past it by more than ten seconds and one interval of their rate limit.
        The cost must not grow with the number of jobs, nor with the number of paused webhooks.
        """

    def overdue_jobs(self, now: int, limit: int) -> list[JobRow]:
        """Running, waiting, scheduled and tentative jobs with `due_at <= now`, earliest first."""

    def jobs_written_after(self, time: int, limit: int) -> list[JobRow]:
        """Running and waiting jobs with `updated_at > time`."""

    def line_heads(self, lines: Collection[Line]) -> list[JobRow]:
        """The job with the lowest `seq` in each line."""

    def park(self, line: Line, seq: int, limit: int) -> None:
        """Of the line's first `limit` jobs from `seq` on, park those that are ready or held."""

    def list_jobs(self, match: Match, span: Span) -> list[JobRow]:
        """List the jobs that have `is_listed`."""

    def count_jobs(self) -> dict[int, int]:
        """How many jobs each state but tentative has. Past 5,000 it may be an estimate."""

    def oldest_due(self, now: int) -> int | None:
        """The lowest `due_at` of the jobs that could start at active webhooks.

        Those are ready or held, or else waiting or scheduled with `due_at <= now`. Where there
        are many, it may be an estimate.
        """

    # The log

    def add_log(self, rows: Sequence[LogRow]) -> None:
        """Add finished attempts."""

    def log(self, ids: Collection[str]) -> list[LogRow]:
        """Read finished attempts."""

    def log_of(self, pairs: Collection[Pair]) -> list[LogRow]:
        """Every finished attempt at these events at these webhooks. Responses may be left out."""

    def set_next_retry(
        self, ids: Collection[str], at: int | None, now: int, *, cut_short: bool = False
    ) -> None:
        """Set `next_retry_at`, `updated_at` and `cut_short` on log rows."""

    def list_log(self, match: Match, status: str | None, span: Span) -> list[LogRow]:
        """List finished attempts. `status` is `success`, `failed`, or `None` for both."""

    def add_activity(self, rows: Sequence[ActivityRow]) -> None:
        """Add these counts to those stored. No two of them have the same webhook and hour."""

    def activity(self, webhook_id: str, since: int) -> list[ActivityRow]:
        """A webhook's counts from this hour on, oldest first."""

    def delete_activity(self, webhook_id: str | None, before: int, limit: int) -> int:
        """Delete up to `limit` earlier counts, of one webhook or of any. Returns how many."""

    # Calls, receipts and notes

    def add_calls(self, rows: Sequence[CallRow]) -> None:
        """Add calls."""

    def due_calls(
        self, callback: str, now: int, horizon: int, limit: int, lock: Lock = Lock.NONE
    ) -> list[CallRow]:
        """Calls with `due_at <= now`, by that and then id; then those with `due_at > horizon`.

        `limit` bounds both together. `lock` is never `WAIT`.
        """

    def postpone_calls(self, ids: Collection[str], due_at: int, more_tries: int) -> None:
        """Set `due_at`, and add to `tries`, on those of these calls that are still stored."""

    def delete_calls(self, ids: Collection[str]) -> None:
        """Delete calls."""

    def delete_calls_of_events(self, event_ids: Collection[str]) -> None:
        """Delete the calls that are about these events."""

    def delete_calls_of_tenant(self, tenant: str) -> None:
        """Delete all of a tenant's calls."""

    def receipt(self, new: ReceiptRow, expired: int) -> ReceiptRow:
        """Lock and return the receipt with this id, adding `new` if there is none.

        Receipts that were made before `expired` count as missing, and may be deleted.
        """

    def save_receipt(self, row: ReceiptRow) -> None:
        """Replace the stored receipt that has this id."""

    def note(self, name: str) -> str | None:
        """Read a value that all processes share."""

    def set_note(self, name: str, value: str) -> None:
        """Write a value that all processes share."""


@runtime_checkable
class Storage(Protocol):
    """A database. Any thread may call it, also after a fork. Its faults are `StorageError`s."""

    name: str
    """What to call it in logs and metrics. It holds no secret."""

    def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on one consistent snapshot."""

    def write(
        self,
        work: Callable[[Transaction], T],
        host: HostConnection | None = None,
        *,
        one_event: bool = False,
    ) -> T:
        """Run `work` and commit durably, or roll back if it raises. `work` may be run again.

        With `host`, run it on that connection and leave the commit to the host, or raise
        `InvalidInputError` if the connection leads to another database.

        `one_event` says that all that `work` changes is to add one event by `add_events`. A
        backend that does this in one statement can then do without a transaction around it.
        """

    def scrub(self, *, thorough: bool) -> None:
        """Erase what the files still hold of deleted rows and of earlier versions of webhooks.

        If `thorough`, do it now or raise. Otherwise never raise, and do it as soon as it can be.
        """

    def close(self) -> None:
        """Release all connections. A later call opens new ones."""


@runtime_checkable
class BorrowedStorage(Storage, Protocol):
    """A storage that works on the host's own connection, inside whatever transaction it has."""

    def is_private(self) -> bool:
        """Whether only the calling thread can see the data, as in a test's transaction.

        `send` and `drain` then do the worker's part on that thread.
        """

    def check_may_send(self) -> None:
        """Raise `ConflictError` if what `send` or `drain` sent now could still be rolled back."""

    def for_worker(self) -> Storage:
        """The same data on connections that are the worker's own, or else this storage."""

    async def arun(self, work: Callable[[], T]) -> T:
        """Await blocking work, on a thread from which it can reach the connection."""
