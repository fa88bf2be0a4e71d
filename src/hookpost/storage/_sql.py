"""The `Transaction` protocol in the SQL that SQLite and PostgreSQL share.

`CROSS JOIN` fixes SQLite's join order, and `+column` keeps a planner off that column's index.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, ClassVar, TypeVar

from hookpost.storage._protocol import HostConnection, Lock, Run, Transaction
from hookpost.storage._rows import (
    EventRow,
    JobRow,
    JobState,
    Lane,
    Line,
    LogRow,
    Match,
    Pair,
    Span,
    Tally,
    WebhookRow,
)
from hookpost.storage._schema import Types

T = TypeVar("T")

_ROWS_PER_STATEMENT = 250
_BYTES_PER_STATEMENT = 16 * 1024 * 1024

WEBHOOK = ", ".join(WebhookRow._fields)
EVENT = ", ".join(EventRow._fields)
JOB = ", ".join(JobRow._fields)
LOG = ", ".join(LogRow._fields)
_EVENT_HEAD = EVENT.replace("content", "''")
_OF_PAIRS = "FROM (VALUES {{}}) v CROSS JOIN {} WHERE event_id = column1 AND webhook_id = column2"
_ADD_EVENTS = (
    f"INSERT INTO hookpost_events ({EVENT.removesuffix(', seq')}) VALUES {{}} "
    "ON CONFLICT (dedupe_key, tenant) WHERE dedupe_key IS NOT NULL DO NOTHING"
)
_IN_SPAN = "{0} > ? AND {0} < ?"


def _replacing(fields: Iterable[str]) -> str:
    return "ON CONFLICT (id) DO UPDATE SET " + ", ".join(f"{f} = excluded.{f}" for f in fields)


_SAVE_WEBHOOK = _replacing(WebhookRow._fields[3:])
_SAVE_JOB = _replacing(JobRow._fields[JobRow._fields.index("state") :])


@lru_cache(maxsize=512)
def _with_rows(sql: str, count: int, width: int) -> str:
    return sql.format(",".join([f"({','.join('?' * width)})"] * count))


def in_host_transaction(host: HostConnection, begin: str, work: Callable[[], T]) -> T:
    """Run `work` whole or not at all: under a savepoint, or else as a transaction of its own."""
    if host.in_transaction():
        begin, commit = "SAVEPOINT hookpost", "RELEASE SAVEPOINT hookpost"
        undo = ["ROLLBACK TO SAVEPOINT hookpost", commit]
    else:
        commit, undo = "COMMIT", ["ROLLBACK"]
    host.run(begin, ())
    try:
        result = work()
        host.run(commit, ())
    except BaseException:
        # A full disk or a dropped connection has already ended the transaction.
        if host.in_transaction():
            for statement in undo:
                host.run(statement, ())
        raise
    return result


class SqlTransaction(Transaction):
    types: ClassVar[Types]
    locks: ClassVar[Mapping[Lock, str]] = {}

    def __init__(self, run: Run) -> None:
        self.run = run

    @abstractmethod
    def next_jobs(self, state: JobState, counts: Mapping[str, int]) -> list[JobRow]: ...

    def select(self, columns: str, rest: str, params: Sequence[Any]) -> list[Any]:
        """`SELECT columns rest`, where no column is binary or fractional."""
        return self.run(f"SELECT {columns} {rest}", params)

    def insert(self, table: str, columns: str, rows: Sequence[Any], on_conflict: str = "") -> None:
        """Add rows in which no column is binary."""
        self._batch(f"INSERT INTO {table} ({columns}) VALUES {{}} {on_conflict}", rows)

    def _batch(
        self, sql: str, rows: Iterable[Sequence[Any]], *first: object, columns: str | None = None
    ) -> list[Any]:
        """Run `sql` with the rows in place of `{}`, in as few statements as is safe."""
        listed = list(rows)
        found = []
        for start in range(0, len(listed), _ROWS_PER_STATEMENT):
            some = listed[start : start + _ROWS_PER_STATEMENT]
            text, params = _with_rows(sql, len(some), len(some[0])), [*first, *chain(*some)]
            found += self.select(columns, text, params) if columns else self.run(text, params)
        return found

    def _locked(self, columns: str, table: str, ids: Collection[str], lock: Lock) -> list[Any]:
        if not ids:
            return []
        # Everyone locks in id order, so nobody deadlocks.
        locking = self.locks.get(lock, "")
        sql = (
            f"SELECT {columns} FROM (VALUES {{}}) v CROSS JOIN {table} WHERE id = column1 {locking}"
        )
        return self._batch(sql, zip(sorted(set(ids))))

    def add_webhook(self, row: WebhookRow) -> bool:
        sql = f"INSERT INTO hookpost_webhooks ({WEBHOOK}) VALUES {{}} ON CONFLICT DO NOTHING"
        return bool(self._batch(f"{sql} RETURNING id", [row]))

    def save_webhooks(self, rows: Sequence[WebhookRow]) -> None:
        self.insert("hookpost_webhooks", WEBHOOK, rows, _SAVE_WEBHOOK)

    def webhooks(self, ids: Collection[str], lock: Lock = Lock.NONE) -> list[WebhookRow]:
        return list(map(WebhookRow._make, self._locked(WEBHOOK, "hookpost_webhooks", ids, lock)))

    def list_webhooks(self, tenant: str | None, span: Span) -> list[WebhookRow]:
        where, params = _conditions({"tenant = ?": tenant})
        rows = self.run(
            f"SELECT {WEBHOOK} FROM hookpost_webhooks WHERE {where} state <> 'deleted' "
            f"AND {_IN_SPAN.format('stamp')} ORDER BY stamp DESC LIMIT ?",
            [*params, *span],
        )
        return list(map(WebhookRow._make, rows))

    def subscribe(self, webhook: WebhookRow, patterns: Collection[str]) -> None:
        self.run("DELETE FROM hookpost_subscriptions WHERE webhook_id = ?", [webhook.id])
        rows = [(webhook.tenant, pattern, webhook.id) for pattern in patterns]
        self.insert("hookpost_subscriptions", "tenant, pattern, webhook_id", rows)

    def subscribers(self, tenant: str, patterns: Collection[str]) -> list[str]:
        sql = (
            "SELECT webhook_id FROM (VALUES {}) v CROSS JOIN hookpost_subscriptions "
            "WHERE tenant = column1 AND pattern = column2"
        )
        return list({id for (id,) in self._batch(sql, [(tenant, one) for one in patterns])})

    def add_events(self, rows: Sequence[EventRow]) -> None:
        step = _BYTES_PER_STATEMENT // max((row.size for row in rows), default=1) + 1
        for start in range(0, len(rows), step):
            self._batch(_ADD_EVENTS, [row[:-1] for row in rows[start : start + step]])

    def events(
        self, ids: Collection[str], *, content: bool, lock: Lock = Lock.NONE
    ) -> list[EventRow]:
        rows = self._locked(EVENT if content else _EVENT_HEAD, "hookpost_events", ids, lock)
        return list(map(EventRow._make, rows))

    def events_by_key(self, keys: Collection[tuple[str, str]]) -> list[EventRow]:
        sql = (
            f"SELECT {EVENT} FROM (VALUES {{}}) v CROSS JOIN hookpost_events "
            "WHERE tenant = column1 AND dedupe_key = column2"
        )
        return list(map(EventRow._make, self._batch(sql, keys)))

    def list_events(
        self, tenant: str | None, type: str | None, span: Span, *, oldest_first: bool = False
    ) -> list[EventRow]:
        where, params = _conditions({"tenant = ?": tenant, "lower(type) = ?": type})
        id = "id" if tenant is None else self.types.sorted_id
        rows = self.run(
            f"SELECT {_EVENT_HEAD} FROM hookpost_events WHERE {where} {_IN_SPAN.format(id)} "
            f"ORDER BY {id} {'ASC' if oldest_first else 'DESC'} LIMIT ?",
            [*params, *span],
        )
        return list(map(EventRow._make, rows))

    def event_sizes(self, span: Span) -> list[tuple[str, int, int]]:
        return self.run(
            "SELECT id, size, (SELECT count(*) FROM hookpost_log WHERE event_id = e.id) "
            f"FROM hookpost_events e WHERE {_IN_SPAN.format('id')} ORDER BY id LIMIT ?",
            span,
        )

    def delete_events(self, ids: Collection[str]) -> int:
        deleted = self._batch(
            "DELETE FROM hookpost_events AS e WHERE id IN (VALUES {}) "
            "AND (SELECT 1 FROM hookpost_jobs WHERE event_id = e.id LIMIT 1) IS NULL RETURNING id",
            zip(ids),
        )
        self._batch("DELETE FROM hookpost_log WHERE event_id IN (VALUES {})", deleted)
        return len(deleted)

    def save_jobs(self, rows: Sequence[JobRow]) -> None:
        self.insert("hookpost_jobs", JOB, rows, _SAVE_JOB)

    def delete_jobs(self, ids: Collection[str]) -> None:
        self._batch("DELETE FROM hookpost_jobs WHERE id IN (VALUES {})", zip(ids))

    def finish_jobs(self, ids: Collection[str]) -> set[str]:
        sql = "DELETE FROM hookpost_jobs WHERE +state = ? AND id IN (VALUES {}) RETURNING id"
        return {id for (id,) in self._batch(sql, zip(ids), int(JobState.RUNNING))}

    def _jobs(self, rest: str, keys: Iterable[Sequence[str]]) -> list[JobRow]:
        return list(map(JobRow._make, self._batch(rest, keys, columns=JOB)))

    def jobs(self, ids: Collection[str]) -> list[JobRow]:
        return self._jobs("FROM hookpost_jobs WHERE id IN (VALUES {})", zip(ids))

    def jobs_of(self, pairs: Collection[Pair]) -> list[JobRow]:
        return self._jobs(_OF_PAIRS.format("hookpost_jobs"), pairs)

    def ready_webhooks(self, after: str, by: int, limit: int) -> list[tuple[str, int]]:
        step = (
            f"SELECT (SELECT webhook_id FROM hookpost_jobs WHERE state = {JobState.READY} "
            "AND webhook_id > {} ORDER BY webhook_id LIMIT 1)"
        )
        rows = self.select(
            "id, held",
            f"FROM (WITH RECURSIVE ready (id) AS ({step.format('?')} UNION ALL "
            f"{step.format('ready.id')} FROM ready WHERE ready.id IS NOT NULL) SELECT id, "
            "(SELECT held_until FROM hookpost_webhooks w WHERE w.id = ready.id) AS held "
            "FROM ready) walked WHERE held <= ? LIMIT ?",
            [after, by, limit],
        )
        return sorted(map(tuple, rows))

    def overdue_jobs(self, now: int, limit: int) -> list[JobRow]:
        rows = self.select(
            JOB,
            f"FROM hookpost_jobs {self.types.by_due_at} WHERE state IN (1, 2) AND due_at <= ? "
            "ORDER BY due_at LIMIT ?",
            [now, limit],
        )
        return list(map(JobRow._make, rows))

    def line_heads(self, lines: Collection[Line]) -> list[JobRow]:
        return self._jobs(
            "FROM hookpost_jobs WHERE id IN (SELECT (SELECT id FROM hookpost_jobs WHERE "
            "webhook_id = column1 AND order_key = column2 ORDER BY seq LIMIT 1) "
            "FROM (VALUES {}) v)",
            lines,
        )

    def park(self, line: Line, seq: int, limit: int) -> None:
        self.run(
            f"UPDATE hookpost_jobs SET state = {JobState.PARKED} WHERE +state = {JobState.READY} "
            "AND id IN (SELECT id FROM hookpost_jobs WHERE webhook_id = ? AND order_key = ? "
            "AND seq >= ? ORDER BY seq LIMIT ?)",
            [*line, seq, limit],
        )

    def list_jobs(self, match: Match, span: Span) -> list[JobRow]:
        lanes = (Lane.URGENT, Lane.NORMAL)
        owner = "webhook_id IN (SELECT id FROM hookpost_webhooks WHERE tenant = ?)"
        if match.webhook_id is not None:
            owner = "(SELECT tenant FROM hookpost_webhooks w WHERE w.id = webhook_id) = ?"
        arms = [f"state = {state} AND lane = {lane}" for state in JobState for lane in lanes]
        if match.event_id is not None or match.webhook_id is match.tenant is None:
            arms = [f"lane <> {Lane.RETRY}"]
        rows = self._newest(JOB, "hookpost_jobs", arms, owner, match, span)
        return list(map(JobRow._make, rows))

    def tally_jobs(self) -> list[Tally]:
        rows = self.run(
            "SELECT j.state, w.state, CAST(sum(jobs) AS BIGINT), min(due_at) FROM "
            "(SELECT state, webhook_id, count(*) AS jobs, min(due_at) AS due_at FROM hookpost_jobs "
            "GROUP BY state, webhook_id) j CROSS JOIN hookpost_webhooks w "
            "WHERE w.id = j.webhook_id GROUP BY j.state, w.state",
            (),
        )
        return list(map(Tally._make, rows))

    def add_log(self, rows: Sequence[LogRow]) -> None:
        self.insert("hookpost_log", LOG, rows)

    def log(self, ids: Collection[str]) -> list[LogRow]:
        return list(map(LogRow._make, self._locked(LOG, "hookpost_log", ids, Lock.NONE)))

    def outcomes(self, pairs: Collection[Pair]) -> list[tuple[str, str, str, str]]:
        rest = _OF_PAIRS.format("hookpost_log")
        rest += " AND (status || '' = 'success' OR next_retry_at IS NOT NULL)"
        return list(
            map(tuple, self._batch(rest, pairs, columns="id, event_id, webhook_id, status"))
        )

    def set_next_retry(self, ids: Collection[str], at: int | None, now: int) -> None:
        sql = "UPDATE hookpost_log SET next_retry_at = ?, updated_at = ? WHERE id IN (VALUES {})"
        self._batch(sql, zip(ids), at, now)

    def list_log(self, match: Match, status: str | None, span: Span) -> list[LogRow]:
        arms = [f"status = '{one}'" for one in ("success", "failed") if status in (one, None)]
        if match.event_id is not None:
            arms = [arm.replace("status", "status || ''") for arm in arms]
        elif match.webhook_id is match.tenant is None and status != "failed":
            arms = ["status <> 'failed'" if status else "1 = 1"]
        owner = "tenant = ?" if match.webhook_id is None else "tenant || '' = ?"
        return list(map(LogRow._make, self._newest(LOG, "hookpost_log", arms, owner, match, span)))

    def _newest(
        self, columns: str, table: str, arms: list[str], owner: str, match: Match, span: Span
    ) -> list[Any]:
        """Merge the newest rows of each arm. An arm is one run of an index, so one seek."""
        where, params = _conditions(
            {
                owner: match.tenant,
                "webhook_id = ?": match.webhook_id,
                "event_id = ?": match.event_id,
                "attempt >= ?": match.attempt_gte,
                "attempt < ?": match.attempt_lt,
            }
        )
        id = "id" if match.webhook_id is match.tenant is None else self.types.sorted_id
        if match.event_id is not None:
            id = "id || ''"
        union = " UNION ALL ".join(
            f"SELECT * FROM (SELECT {columns} FROM {table} WHERE {arm} AND {where} "
            f"{_IN_SPAN.format(id)} ORDER BY {id} DESC LIMIT ?) arm"
            for arm in arms
        )
        return self.run(
            f"{union} ORDER BY id DESC LIMIT ?", [*[*params, *span] * len(arms), span.limit]
        )


def _conditions(wanted: Mapping[str, object]) -> tuple[str, list[object]]:
    """The conditions that have a value, each followed by `AND`, and those values."""
    given = {condition: value for condition, value in wanted.items() if value is not None}
    return "".join(f"{condition} AND " for condition in given), list(given.values())
