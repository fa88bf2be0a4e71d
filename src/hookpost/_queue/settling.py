"""Record finished attempts, and schedule or cancel the retries that they bear on."""

from collections.abc import Sequence
from typing import NamedTuple

from hookpost._queue import lines
from hookpost._queue.context import Context
from hookpost._queue.retries import RetryPolicy
from hookpost._rules import chains
from hookpost._rules.attempts import Result
from hookpost._telemetry.health import Health
from hookpost._values.times import SECOND
from hookpost._webhooks import states
from hookpost.storage import Transaction
from hookpost.storage._rows import JobRow, Lane, LogRow, Pair, WebhookRow


class Settled(NamedTuple):
    results: Sequence[Result] = ()
    rows: Sequence[LogRow] = ()


class Settler:
    def __init__(self, context: Context, health: Health) -> None:
        self._context = context
        self._health = health

    def settle(
        self, tx: Transaction, results: list[Result], webhooks: dict[str, WebhookRow], now: int
    ) -> Settled:
        """`webhooks` holds the results' webhooks, locked. Changes to them are left in it."""
        # An attempt that was given up as lost has no running job, so a late result changes nothing.
        current = tx.finish_jobs([result.attempt.job.id for result in results])
        results = [result for result in results if result.attempt.job.id in current]
        jobs = [result.attempt.job for result in results]
        won = set()
        for job, result in zip(jobs, results, strict=True):
            webhook = webhooks[job.webhook_id]
            webhooks[webhook.id] = states.after(webhook, result, self._context.disable_after, now)
            if result.succeeded:
                won.add(job.pair)

        pairs = {job.pair for job in jobs}
        other_jobs, outcomes = tx.jobs_of(pairs), tx.outcomes(pairs)
        needless = [job for job in other_jobs if job.lane == Lane.RETRY and job.pair in won]
        tx.delete_jobs([job.id for job in needless])
        stale = [row[0] for row in outcomes if row[3] == "failed" and row[1:3] in won]
        tx.set_next_retry(stale, None, now)

        succeeded = won | {row[1:3] for row in outcomes if row[3] == "success"}
        failures = [result for result in results if not result.succeeded]
        retries = self._retries(failures, succeeded, other_jobs, webhooks, now)
        tx.save_jobs(list(retries.values()))
        rows = [
            chains.log_row(
                job,
                result.attempt.event.tenant,
                "success" if result.succeeded else "failed",
                result.reply,
                now=now,
                ended_at=result.ended_at,
                next_retry_at=retries[job.id].due_at if job.id in retries else None,
            )
            for job, result in zip(jobs, results, strict=True)
        ]
        tx.add_log(rows)
        lines.wake(tx, jobs + needless)
        return Settled(results, rows)

    def _retries(
        self,
        failures: list[Result],
        succeeded: set[Pair],
        other_jobs: list[JobRow],
        webhooks: dict[str, WebhookRow],
        now: int,
    ) -> dict[str, JobRow]:
        busy = {job.pair for job in other_jobs}
        retries = {}
        # An event's own chain comes before its replays.
        for result in sorted(failures, key=lambda result: bool(result.attempt.job.replay_of)):
            job = result.attempt.job
            if job.pair in succeeded or not states.is_open(webhooks[job.webhook_id]):
                continue
            if retry := chains.retry_of(result, job.pair in busy, self._delay, now):
                retries[job.id] = retry
                busy.add(job.pair)
        return retries

    def _delay(self, result: Result) -> int | None:
        job = result.attempt.job

        def ask(policy: RetryPolicy) -> int | None:
            seconds = policy.delay(
                attempt=job.attempt,
                elapsed=(result.ended_at - (job.began_at or result.ended_at)) / SECOND,
                status=result.reply.status,
                at_least=result.retry_after,
            )
            return None if seconds is None else round(seconds * SECOND)

        try:
            return ask(self._context.retry)
        except Exception:
            problem = "the retry policy raised, so the default schedule was used"
            self._health.report("the retry policy", problem, lasts=300, trace=True)
            return ask(RetryPolicy())
