"""End the work of a webhook that was disabled or deleted."""

from collections.abc import Iterator

from hookpost._queue import lookups
from hookpost._queue.context import Context, then_rest
from hookpost._rules import chains
from hookpost._rules.attempts import Reply
from hookpost._webhooks import states
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import JobRow, JobState, Lane, LogRow, WebhookRow

_BATCH = 500


def cancel_some(tx: Transaction, webhook: WebhookRow, now: int) -> tuple[list[LogRow], bool]:
    """Cancel a batch of a locked webhook's jobs. Return their rows, and whether more may remain."""
    jobs: list[JobRow] = []
    # Ready jobs go last: if this is cut short, they lead a worker back to the rest.
    for state in (JobState.PARKED, JobState.WAITING, JobState.READY):
        jobs += tx.next_jobs(state, {webhook.id: _BATCH - len(jobs)})
    reply = Reply(None, f"cancelled: the webhook was {webhook.state}")
    rows = [
        chains.log_row(job, webhook.tenant, "failed", reply, now=now, ended_at=now)
        for job in jobs
        if job.lane != Lane.RETRY
    ]
    tx.delete_jobs([job.id for job in jobs])
    tx.add_log(rows)
    tx.set_next_retry([job.id for job in jobs if job.lane == Lane.RETRY], None, now)
    return rows, len(jobs) == _BATCH


def cancel_all(context: Context, webhook_id: str) -> Iterator[list[LogRow]]:
    def work(tx: Transaction) -> tuple[list[LogRow], bool]:
        webhook = lookups.webhook(tx, webhook_id, Lock.WAIT, or_deleted=True)
        return ([], False) if states.is_open(webhook) else cancel_some(tx, webhook, context.now())

    more = True
    while more:
        with then_rest():
            rows, more = context.write(work)
        yield rows
