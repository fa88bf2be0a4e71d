"""Pages of events and deliveries, each read from the index that holds it in order."""

from collections.abc import Sequence
from itertools import starmap
from typing import Any

from hookpost.storage._rows import EventMatch, JobRow, JobState, Lane, LogRow, Match, Span
from hookpost.storage._sql.base import Sql, Where, columns, in_order
from hookpost.storage._sql.jobs import FIRM_STATES, JOB

# With up to so many events of a type or tag, it is quicker to sort all their rows than to pass
# over the rows of the others.
_FEW_EVENTS = 2000


class Listings(Sql):
    def list_summaries(self, match: EventMatch, span: Span) -> list[tuple[str, str]]:
        where = Where()
        source, id = self._events(match, where)
        where.given("(deliver_at IS NULL OR deliver_at <= ?)", match.due_by)
        if match.folded_tag is not None and match.tag is None:
            # Of an event's tags that differ only in letter case, one stands for all.
            where.add(
                "tag = (SELECT min(tag) FROM hookpost_tags o WHERE o.tenant = t.tenant "
                "AND o.folded = t.folded AND o.event_id = t.event_id)"
            )
        order = where.within(id, span)
        rows = self.select("id, summary", f"FROM {source} WHERE {where} {order}", where.params)
        return list(map(tuple, rows))

    def list_jobs(self, match: Match, span: Span) -> list[JobRow]:
        listed = f"lane <> {Lane.RETRY} AND +state <> {JobState.TENTATIVE}"
        where, id = Where(), self.dialect.sorted_id
        if match.events.due_by is not None:
            where.add(f"(+state <> {JobState.SCHEDULED} OR +due_at <= ?)", match.events.due_by)
        if self._narrow_to_events(match, where):
            table, arms, id = self._indexed_jobs("event"), [listed], "id || ''"
        elif (match.attempt_gte or 0) > 1:
            # A retry is listed only once it has started.
            table, arms, id = (
                self._indexed_jobs("next"),
                [f"state = {JobState.RUNNING}"],
                "id || ''",
            )
        elif match.webhook_id is not None:
            table, arms = self._indexed_jobs("next"), []
            for state in FIRM_STATES:
                arms += [f"state = {state} AND lane = {n}" for n in (Lane.URGENT, Lane.NORMAL)]
        elif match.events.tenant is not None:
            table, arms = self._indexed_jobs("tenant"), [listed]
        else:
            table, arms, id = "hookpost_jobs", [listed], "id"
        rows = self._merged(JOB, table, arms, where, id, match, span)
        return list(starmap(JobRow, rows))

    def list_log(self, match: Match, status: str | None, span: Span) -> list[LogRow]:
        arms = [f"status = '{one}'" for one in ("success", "failed") if status in (one, None)]
        where, table, id = Where(), "hookpost_log", self.dialect.sorted_id
        # An event has a finished row before its time only if its work was cut short.
        time = "SELECT coalesce(deliver_at, 0) FROM hookpost_events e WHERE e.id = event_id"
        where.given(f"(cut_short = 0 OR ({time}) <= ?)", match.events.due_by)
        owner = ""
        if match.webhook_id is not None or match.events.tenant is not None:
            owner = "_tenant" if match.webhook_id is None else "_webhook"
        if self._narrow_to_events(match, where):
            table, id = self.indexed(table, "hookpost_log_event"), "id || ''"
            arms = [f"status || '' = '{status}'" if status else "1 = 1"]
        elif (match.attempt_gte or 0) > 1:
            table = self.indexed(table, f"hookpost_retried{owner}")
            where.add("attempt > 1")
        elif not owner:
            id = "id"
            if status != "failed":
                arms = ["status <> 'failed'" if status else "1 = 1"]
            else:
                table = self.indexed(table, "hookpost_log_failed")
        rows = self._merged(columns(LogRow), table, arms, where, id, match, span)
        return list(starmap(LogRow, rows))

    def _indexed_jobs(self, index: str) -> str:
        return self.indexed("hookpost_jobs", f"hookpost_jobs_{index}")

    def _events(self, match: EventMatch, where: Where) -> tuple[str, str]:
        """Add the conditions on events. Return their source, and the column that orders it."""
        if match.folded_tag is not None:
            where.add("e.id = t.event_id AND folded = ?", match.folded_tag)
            where.given("t.tenant = ?", match.tenant)
            where.given("tag = ?", match.tag)
            where.given(f"{self.dialect.folded_type} || '' = ?", match.type)
            return "hookpost_tags t CROSS JOIN hookpost_events e", "t.event_id"
        where.given("tenant = ?", match.tenant)
        where.given(f"{self.dialect.folded_type} = ?", match.type)
        unfiltered = match.tenant is None and match.type is None
        return "hookpost_events e", "id" if unfiltered else self.dialect.sorted_id

    def _narrow_to_events(self, match: Match, where: Where) -> bool:
        """Add the conditions on the rows' events, and return whether those events are few."""
        where.given("event_id = ?", match.event_id)
        if match.events.type is None and match.events.folded_tag is None:
            return match.event_id is not None
        of_events = Where()
        source, _ = self._events(match.events, of_events)
        events = f"SELECT e.id FROM {source} WHERE {of_events}"
        if match.event_id is None:
            sql = f"SELECT count(*) FROM ({events} LIMIT {_FEW_EVENTS}) some_events"
            if self.run(sql, of_events.params)[0][0] < _FEW_EVENTS:
                where.add(f"event_id {self.among(events)}", *of_events.params)
                return True
        if match.events.type is not None:
            is_of_type = f"SELECT {self.dialect.folded_type} = ? FROM hookpost_events e"
            where.add(f"({is_of_type} WHERE e.id = event_id)", match.events.type)
        if match.events.folded_tag is not None:
            where.add(
                "(SELECT count(*) FROM hookpost_tags t WHERE t.tenant = r.tenant AND folded = ? "
                "AND t.event_id = r.event_id AND tag = coalesce(?, tag)) > 0",
                *(match.events.folded_tag, match.events.tag),
            )
        return match.event_id is not None

    def _merged(
        self,
        names: str,
        table: str,
        arms: Sequence[str],
        where: Where,
        id: str,
        match: Match,
        span: Span,
    ) -> list[Any]:
        """Merge the first rows of each arm. An arm is one run of an index, and so one seek."""
        by_tenant = match.webhook_id is None and id == self.dialect.sorted_id
        where.given("tenant = ?" if by_tenant else "tenant || '' = ?", match.events.tenant)
        where.given("webhook_id = ?", match.webhook_id)
        where.given("+attempt >= ?", match.attempt_gte)
        where.given("+attempt < ?", match.attempt_lt)
        order = where.within(id, span)
        name, _, hint = table.partition(" ")
        union = " UNION ALL ".join(
            f"SELECT * FROM (SELECT {names} FROM {name} r {hint} WHERE {arm} AND {where} {order}) a"
            for arm in arms
        )
        return self.run(f"{union} {in_order('id', span)}", where.params * len(arms))
