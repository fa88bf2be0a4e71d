"""Events, with their tags and their bodies in other formats."""

from collections.abc import Collection, Sequence
from itertools import starmap
from operator import attrgetter

from msgspec.structs import astuple, replace

from hookpost.storage._protocol import Lock
from hookpost.storage._rows import Batch, BodyRow, EventRow, Span, TagRow
from hookpost.storage._sql.base import Sql, Where, columns

_BYTES_PER_STATEMENT = 16 * 1024 * 1024
_GIVEN = [name for name in EventRow.__struct_fields__ if name != "seq"]
_given = attrgetter(*_GIVEN)
_ADD = f"INSERT INTO hookpost_events ({', '.join(_GIVEN)}) VALUES {{}}"
_ADD_WITH_KEYS = (
    f"{_ADD} ON CONFLICT (dedupe_key, tenant) WHERE dedupe_key IS NOT NULL DO NOTHING "
    "RETURNING id, seq"
)
_CHECKSUM = (
    "SELECT coalesce(sum(revision), 0) FROM (VALUES {}) v CROSS JOIN hookpost_subscriptions "
    "WHERE tenant = column1 AND pattern = column2"
)


class Events(Sql):
    def add_events(self, batch: Batch) -> set[str] | None:
        if sum(part for (part,) in self.for_each(_CHECKSUM, batch.topics)) != batch.checksum:
            return None
        events, jobs, tags = batch.events, batch.jobs, batch.tags
        if any(event.dedupe_key or event.order_key for event in events):
            seqs = dict(self._add(_ADD_WITH_KEYS, events))
            added = set(seqs)
            tags = [tag for tag in tags if tag.event_id in added]
            jobs = [
                replace(job, seq=seqs[job.event_id]) if job.order_key else job
                for job in jobs
                if job.event_id in added
            ]
        else:
            self._add(_ADD, events)
            added = {event.id for event in events}
        self.insert("hookpost_jobs", jobs)
        self.insert("hookpost_tags", tags)
        return added

    def _add(self, sql: str, events: Sequence[EventRow]) -> list[tuple[str, int]]:
        step = _BYTES_PER_STATEMENT // max([event.size for event in events], default=1) + 1
        returned = []
        for start in range(0, len(events), step):
            returned += self.for_each(sql, map(_given, events[start : start + step]))
        return returned

    def last_seq(self) -> int:
        [(seq,)] = self.run("SELECT coalesce(max(seq), 0) FROM hookpost_events", ())
        return int(seq)

    def events(
        self, ids: Collection[str], *, content: bool, lock: Lock = Lock.NONE
    ) -> list[EventRow]:
        instead = {} if content else {"content": f"CAST('' AS {self.dialect.blob})"}
        return self.by_id(EventRow, "hookpost_events", ids, lock, **instead)

    def events_by_key(self, keys: Collection[tuple[str, str]]) -> list[EventRow]:
        sql = (
            f"SELECT {columns(EventRow)} FROM (VALUES {{}}) v CROSS JOIN hookpost_events "
            "WHERE tenant = column1 AND dedupe_key = column2"
        )
        return list(starmap(EventRow, self.for_each(sql, keys)))

    def scheduled_events(self, tenant: str, start: int, end: int) -> list[str]:
        table = self.indexed("hookpost_events", "hookpost_events_scheduled")
        rest = f"FROM {table} WHERE tenant = ? AND deliver_at >= ? AND deliver_at < ?"
        return [id for (id,) in self.select("id", rest, [tenant, start, end])]

    def cancel_events(self, ids: Collection[str], now: int) -> None:
        self.for_keys(
            "UPDATE hookpost_events SET cancelled_at = ? "
            f"WHERE id {self.among()} AND cancelled_at IS NULL",
            zip(sorted(ids)),
            now,
        )

    def event_sizes(self, span: Span) -> list[tuple[str, int, int]]:
        where = Where()
        order = where.within("id", span)
        rows = self.run(
            "SELECT id, size, (SELECT count(*) FROM hookpost_log WHERE event_id = e.id) "
            f"FROM hookpost_events e WHERE {where} {order}",
            where.params,
        )
        return list(map(tuple, rows))

    def delete_events(self, ids: Collection[str], tags: Sequence[TagRow]) -> int:
        self.for_keys(f"DELETE FROM hookpost_log WHERE event_id {self.among()}", zip(ids))
        self.for_keys(f"DELETE FROM hookpost_bodies WHERE event_id {self.among()}", zip(ids))
        self.for_each(
            "DELETE FROM hookpost_tags WHERE (tenant, folded, event_id, tag) IN "
            "(SELECT * FROM (VALUES {}) v)",
            map(astuple, tags),
        )
        sql = f"DELETE FROM hookpost_events WHERE id {self.among()} RETURNING seq"
        return len(self.for_keys(sql, zip(ids)))

    def add_bodies(self, rows: Sequence[BodyRow]) -> None:
        sql = f"INSERT INTO hookpost_bodies ({columns(BodyRow)}) VALUES {{}}"
        self.for_each(sql, map(astuple, rows))

    def bodies(self, keys: Collection[tuple[str, str]]) -> list[BodyRow]:
        rows = self.keyed_rows("hookpost_bodies", "event_id = column1 AND format_name = column2")
        sql = f"SELECT {columns(BodyRow)} FROM {rows}"
        return list(starmap(BodyRow, self.for_keys(sql, keys)))
