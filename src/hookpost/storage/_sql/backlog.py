"""Surveys of all jobs, each at a cost that does not grow with their number."""

from itertools import starmap
from typing import Any

from hookpost._values.times import SECOND, SKEW
from hookpost.storage._rows import JobRow, JobState
from hookpost.storage._sql.jobs import FIRM_STATES, JOB, Jobs

_EXACT = 5000
_SAMPLE_STANDS_FOR = 256
_HEADS = 200
# These are the conditions of partial indexes, which a query must repeat to the letter.
_TIMED = "state IN (1, 2, 5, 6)"
_SAMPLED = "substr(id, 31) = '00'"
_HOLDING = "has_held = 1 AND state <> 'paused'"


class Backlog(Jobs):
    def ready_webhooks(self, after: str, by: int, limit: int) -> list[str]:
        # Each step of the recursion seeks the next webhook in the index, over all the jobs between.
        step = (
            f"SELECT (SELECT webhook_id FROM hookpost_jobs WHERE state = {JobState.READY} "
            "AND webhook_id > {} ORDER BY webhook_id LIMIT 1)"
        )
        with_ready = (
            f"WITH RECURSIVE ready (id) AS ({step.format('?')} UNION ALL {step.format('ready.id')} "
            f"FROM ready WHERE ready.id IS NOT NULL) SELECT id FROM ready LIMIT {limit:d}"
        )
        # No rate limit sets a slot more than one interval ahead, so a wrong clock set that one.
        with_held = (
            f"SELECT id FROM {self.indexed('hookpost_webhooks', 'hookpost_webhooks_held')} "
            f"WHERE {_HOLDING} AND id > ? AND (next_slot_at <= ? "
            f"OR next_slot_at - coalesce({SECOND} / rate_limit, 0) > ?) ORDER BY id LIMIT {limit:d}"
        )
        rest = (
            f"FROM (SELECT id FROM ({with_ready}) r UNION ALL SELECT id FROM ({with_held}) h) ids "
            "WHERE id IS NOT NULL"
        )
        found = self.select("id", rest, [after, after, by, by + SKEW])
        return sorted({id for (id,) in found})[:limit]

    def overdue_jobs(self, now: int, limit: int) -> list[JobRow]:
        rest = (
            f"FROM {self.indexed('hookpost_jobs', 'hookpost_jobs_due')} "
            f"WHERE {_TIMED} AND due_at <= ? ORDER BY due_at LIMIT ?"
        )
        return list(starmap(JobRow, self.select(JOB, rest, [now, limit])))

    def jobs_written_after(self, time: int, limit: int) -> list[JobRow]:
        found: list[Any] = []
        for state, index in (
            (JobState.RUNNING, "hookpost_jobs_next"),
            (JobState.WAITING, "hookpost_jobs_written"),
        ):
            table = self.indexed("hookpost_jobs", index)
            rest = f"FROM {table} WHERE state = {state} AND updated_at > ? LIMIT ?"
            found += self.select(JOB, rest, [time, limit - len(found)])
        return list(starmap(JobRow, found))

    def count_jobs(self) -> dict[int, int]:
        each = [f"(SELECT count(*) FROM ({self._first(state)}) j)" for state in FIRM_STATES]
        [firsts] = self.run(f"SELECT {', '.join(each)}", ())
        counts = dict(zip(FIRM_STATES, firsts, strict=True))
        for state, count in counts.items():
            if count > _EXACT:
                [(sampled,)] = self.run(f"SELECT count(*) FROM ({self._sample(state)}) j", ())
                counts[state] = max(count, sampled * _SAMPLE_STANDS_FOR)
        return counts

    def oldest_due(self, now: int) -> int | None:
        due = self.indexed("hookpost_jobs", "hookpost_jobs_due")
        holding = self.indexed("hookpost_webhooks", "hookpost_webhooks_held")
        candidates = (
            self._first(JobState.READY),
            self._sample(JobState.READY),
            f"SELECT webhook_id, due_at FROM {due} WHERE {_TIMED} AND due_at <= {now:d} "
            f"AND +state IN ({JobState.WAITING}, {JobState.SCHEDULED}) "
            f"ORDER BY due_at LIMIT {_HEADS}",
            "SELECT h.id AS webhook_id, (SELECT due_at FROM hookpost_jobs WHERE "
            f"state = {JobState.HELD} AND webhook_id = h.id "
            f"ORDER BY lane, {self.dialect.sorted_id} LIMIT 1) AS due_at "
            f"FROM (SELECT id FROM {holding} WHERE {_HOLDING} LIMIT {_HEADS}) h",
        )
        # Each arm goes through its candidates from the oldest, and stops at an active webhook.
        arms = [
            f"SELECT (SELECT due_at FROM (SELECT * FROM ({sql}) c WHERE due_at IS NOT NULL "
            f"ORDER BY due_at LIMIT {_EXACT}) oldest WHERE (SELECT state FROM hookpost_webhooks w "
            "WHERE w.id = webhook_id) = 'active' LIMIT 1)"
            for sql in candidates
        ]
        found = [due_at for (due_at,) in self.run(" UNION ALL ".join(arms), ())]
        return min((due_at for due_at in found if due_at is not None), default=None)

    def _first(self, state: int) -> str:
        """Enough of the jobs in a state to tell whether they can all be read."""
        table = self.indexed("hookpost_jobs", "hookpost_jobs_next")
        return f"SELECT webhook_id, due_at FROM {table} WHERE state = {state} LIMIT {_EXACT + 1}"

    def _sample(self, state: int) -> str:
        table = self.indexed("hookpost_jobs", "hookpost_jobs_sample")
        return f"SELECT webhook_id, due_at FROM {table} WHERE state = {state} AND {_SAMPLED}"
