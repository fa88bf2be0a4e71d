"""PostgreSQL's own SQL. It needs no driver, so it also runs on a host's connection."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import starmap
from typing import Any

import msgspec
from msgspec.structs import replace

from hookpost.storage._dialects import POSTGRESQL
from hookpost.storage._protocol import Run
from hookpost.storage._rows import Batch, JobRow
from hookpost.storage._sql import SqlTransaction
from hookpost.storage._sql.base import columns
from hookpost.storage._sql.jobs import JOB

_ROWS_AS_JSON = 5000
_TENANT_LOCKS = int.from_bytes(b"hook")
_JSON = "?::text::json"
_ADD_EVENT = f"hookpost_add_event({_JSON}, ?::bytea, {_JSON}, {_JSON}, ?::text, ?::bigint)"


@lru_cache(maxsize=1024)
def _qualified(sql: str, schema: str) -> str:
    return sql.replace("hookpost_", f'"{schema}".hookpost_')


@cache
def _table_of_keys(width: int) -> str:
    """What `VALUES` would give, from one JSON array for each column."""
    arrays = ", ".join([f"json_array_elements_text({_JSON})"] * width)
    names = ", ".join(f"column{place + 1}" for place in range(width))
    return f"SELECT * FROM ROWS FROM ({arrays}) keys ({names})"


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


class PostgresTransaction(SqlTransaction):
    dialect = POSTGRESQL

    def __init__(
        self, run: Run, schema: str, *, run_prepared: Run | None = None, setting: str = "NULL"
    ) -> None:
        """`setting` is an expression that is worked out just before a single event is added."""
        super().__init__(lambda sql, params: run(_qualified(sql, schema), params))
        self.schema = schema
        self.run_as_written = run
        self._run_prepared = run_prepared or run
        self._setting = setting

    def run_often(self, sql: str, params: Sequence[Any]) -> list[Any]:
        """Only for a statement whose best plan is the same whatever its parameters are."""
        return self._run_prepared(_qualified(sql, self.schema), params)

    def insert(self, table: str, rows: Sequence[msgspec.Struct], on_conflict: str = "") -> None:
        # The driver spends far longer on many parameters than on one.
        for start in range(0, len(rows), _ROWS_AS_JSON):
            names = columns(type(rows[0]))
            self.run_often(
                f"INSERT INTO {table} ({names}) SELECT {names} "
                f"FROM json_populate_recordset(NULL::{table}, {_JSON}) {on_conflict}",
                [_json(rows[start : start + _ROWS_AS_JSON])],
            )

    def for_keys(
        self, sql: str, keys: Iterable[Sequence[str]], *first: object, names: str | None = None
    ) -> list[Any]:
        # The statement is the same for any number of keys, so one plan serves them all.
        by_column = [_json(column) for column in zip(*keys, strict=True)]
        if not by_column:
            return []
        rest = sql.replace("VALUES {}", _table_of_keys(len(by_column)))
        return self.run_often(f"SELECT {names} {rest}" if names else rest, [*first, *by_column])

    def add_events(self, batch: Batch) -> set[str] | None:
        if len(batch.events) != 1:
            return super().add_events(batch)
        [event] = batch.events
        patterns = " ".join([pattern for _, pattern in batch.topics])
        fields = _json(replace(event, content=b""))
        [(_, added)] = self.run_often(
            f"SELECT {self._setting}, {_ADD_EVENT}",
            [fields, event.content, _json(batch.jobs), _json(batch.tags), patterns, batch.checksum],
        )
        if added is None:
            return None
        return {event.id} if added else set()

    def count_webhooks(self, tenant: str) -> int:
        self.run(f"SELECT pg_advisory_xact_lock({_TENANT_LOCKS}, hashtext(?))::text", [tenant])
        return super().count_webhooks(tenant)

    def next_jobs(self, state: int, counts: Mapping[str, int]) -> list[JobRow]:
        # Shown the state, the planner may prefer a partial index that lacks the webhook.
        sql = (
            f"SELECT {JOB} FROM json_each_text({_JSON}) v, LATERAL (SELECT * FROM hookpost_jobs "
            f"WHERE state = (SELECT {state}) AND webhook_id = v.key "
            f"ORDER BY lane, {self.dialect.sorted_id} LIMIT v.value::int) j"
        )
        return list(starmap(JobRow, self.run_often(sql, [_json(counts)])))
