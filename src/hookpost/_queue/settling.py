"""Record finished attempts, and schedule or cancel the retries that they bear on."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from hookpost._queue import chains, evidence, ordering
from hookpost._queue.attempts import Result
from hookpost._queue.locked import Locked, Problem
from hookpost._queue.retries import RetryPolicy
from hookpost._stored import views
from hookpost._values.times import HOUR
from hookpost._webhooks import states
from hookpost.records import AlertKind
from hookpost.storage import DELETED, ActivityRow, JobRow, JobState, Lane, LogRow, Pair


def settle(locked: Locked, results: Sequence[Result]) -> tuple[list[Result], list[LogRow]]:
    """Return the results that counted, and their rows."""
    tx = locked.tx
    # An attempt that was given up or erased has no running job, so its result changes nothing.
    running = tx.finish_jobs([result.attempt.job.id for result in results])
    results = [result for result in results if result.attempt.job.id in running]
    if not results:
        return [], []
    _weigh(locked, results)

    jobs = [result.attempt.job for result in results]
    pairs = {job.pair for job in jobs}
    other_jobs, earlier = tx.jobs_of(pairs), tx.log_of(pairs)
    won = {result.attempt.job.pair for result in results if result.succeeded}
    needless = [job for job in other_jobs if job.lane == Lane.RETRY and job.pair in won]
    tx.delete_jobs([job.id for job in needless])
    stale = [row.id for row in earlier if row.next_retry_at is not None and row.pair in won]
    tx.set_next_retry(stale, None, locked.now)

    delivered = won | {row.pair for row in earlier if row.succeeded}
    undelivered = [result for result in results if result.attempt.job.pair not in delivered]
    retries, cut_short = _follow_up(locked, undelivered, {job.pair for job in other_jobs})
    tx.save_jobs(list(retries.values()))

    rows = []
    for job, result in zip(jobs, results, strict=True):
        rows.append(_log_row(result, locked.now, retries.get(job.id), job.id in cut_short))
    tx.add_log(rows)
    tx.add_activity(_activity(locked, results))
    locked.calls.finished(rows)
    ordering.move_on(tx, jobs + needless)
    return results, rows


def _weigh(locked: Locked, results: list[Result]) -> None:
    """Count each result for or against its webhook, and raise the alerts that follow."""
    answered_at = locked.now
    if all(result.reply.status is None for result in results):
        answered_at = evidence.last_answer(locked.tx)
    for result in results:
        before = locked.webhooks[result.attempt.job.webhook_id]
        webhook = evidence.after(
            before,
            result,
            answered_at=answered_at,
            disable_after=locked.rules.disable_after,
            now=locked.now,
        )
        if webhook is before:
            continue
        if before.alerted and not webhook.alerted:
            locked.calls.alert(AlertKind.RECOVERED, webhook)
        elif locked.calls.wants_alerts and evidence.is_due_an_alert(webhook):
            webhook = replace(webhook, alerted=1)
            locked.calls.alert(AlertKind.FAILING, webhook)
        locked.webhooks[webhook.id] = webhook


def _follow_up(
    locked: Locked, failures: list[Result], with_work: set[Pair]
) -> tuple[dict[str, JobRow], set[str]]:
    """The retries by the ids of their failed attempts, and the ids of those that may have none."""
    event_ids = {result.attempt.job.event_id for result in failures}
    cancelled = {row.id for row in locked.tx.events(event_ids, content=False) if row.cancelled_at}
    retries: dict[str, JobRow] = {}
    cut_short: set[str] = set()
    given_up: dict[Pair, Result] = {}
    # An event's own chain comes before its replays.
    for result in sorted(failures, key=lambda result: bool(result.attempt.job.replay_of)):
        job = result.attempt.job
        webhook = locked.webhooks[job.webhook_id]
        if job.event_id in cancelled:
            cut_short.add(job.id)
        elif not states.is_open(webhook):
            cut_short.add(job.id)
            if not result.attempt.event.is_ping:
                locked.missed(job)
        elif retry := _retry(locked, result, has_other_work=job.pair in with_work):
            retries[job.id] = retry
            with_work.add(job.pair)
            locked.webhooks[webhook.id] = evidence.awaiting(webhook, result, retry.due_at)
            if retry.state == JobState.READY:
                locked.with_ready_work.add(webhook.id)
        elif job.replay_of and job.pair in with_work:
            cut_short.add(job.id)
        elif not result.attempt.event.is_ping:
            given_up[job.pair] = result
    for pair in given_up.keys() - with_work:
        job = given_up[pair].attempt.job
        locked.missed(job)
        locked.calls.alert(AlertKind.EXHAUSTED, locked.webhooks[job.webhook_id], job.event_id)
    return retries, cut_short


def _retry(locked: Locked, result: Result, *, has_other_work: bool) -> JobRow | None:
    try:
        return chains.retry_of(
            result, locked.rules.retry, locked.now, has_other_work=has_other_work
        )
    except Exception as error:
        text = "the retry policy raised, so the default schedule was used"
        locked.problems.append(Problem("the retry policy", text, error))
        return chains.retry_of(result, RetryPolicy(), locked.now, has_other_work=has_other_work)


def _log_row(result: Result, now: int, retry: JobRow | None, cut_short: bool) -> LogRow:
    job, reply = result.attempt.job, result.reply
    return replace(
        views.log_row(job, "success" if result.succeeded else "failed", now),
        delivered_at=result.ended_at,
        next_retry_at=retry.due_at if retry else None,
        cut_short=int(cut_short),
        response_status=reply.status,
        error=reply.error,
        duration_ms=reply.duration_ms,
        response_headers=reply.headers,
        response_body=reply.body,
        headers_cut=reply.headers_cut,
        body_cut=reply.body_cut,
    )


def _activity(locked: Locked, results: list[Result]) -> list[ActivityRow]:
    counts = Counter(
        [
            (result.attempt.job.webhook_id, result.ended_at // HOUR * HOUR, result.succeeded)
            for result in results
            if not result.lost
        ]
    )
    return [
        ActivityRow(id, hour, counts[id, hour, True], counts[id, hour, False])
        for id, hour in {(id, hour) for id, hour, _ in counts}
        if locked.webhooks[id].state != DELETED
    ]
