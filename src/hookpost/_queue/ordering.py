"""Order: the jobs that share a webhook and an order key form a line, and go one at a time.

It is decided at claim time. Deciding in `publish` would lose a wake-up whenever the job ahead
ended while the host's transaction was still open.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from hookpost._values import limits
from hookpost.storage import JobRow, JobState, Line, Transaction

_PARKED_PER_TURN = 2000


def _lines_of(jobs: Iterable[JobRow]) -> set[Line]:
    return {(job.webhook_id, job.order_key) for job in jobs if job.order_key}


def admit(tx: Transaction, jobs: list[JobRow]) -> list[JobRow]:
    """Return the jobs whose turn it is. Park the others, with those behind them."""
    lines = _lines_of(jobs)
    if not lines:
        return jobs
    # A recovered event can be first in a line whose later event is already in flight.
    running = tx.next_jobs(JobState.RUNNING, {webhook_id: limits.NONE for webhook_id, _ in lines})
    heads = {job.id for job in tx.line_heads(lines - _lines_of(running))}
    admitted = []
    blocked: dict[Line, int] = {}
    for job in jobs:
        if not job.order_key or job.id in heads:
            admitted.append(job)
        else:
            line = job.webhook_id, job.order_key
            blocked[line] = min(job.seq, blocked.get(line, job.seq))
    for line, seq in blocked.items():
        tx.park(line, seq, _PARKED_PER_TURN // len(blocked) + 1)
    return admitted


def move_on(tx: Transaction, ended: Iterable[JobRow]) -> None:
    """Let the head of each line go, now that an attempt or a job in it has ended."""
    heads = [job for job in tx.line_heads(_lines_of(ended)) if job.state == JobState.PARKED]
    tx.save_jobs([replace(job, state=JobState.READY) for job in heads])
