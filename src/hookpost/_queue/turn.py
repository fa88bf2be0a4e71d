"""A worker's one transaction: it settles finished attempts, and claims the next ones.

It keeps no state, since it may fail or be run again. The scheduler tells it all in a `Plan`.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from hookpost._queue import claiming, ending, evidence, settling, timers
from hookpost._queue.attempts import Result
from hookpost._queue.claiming import Claimed
from hookpost._queue.locked import Locked, Problem
from hookpost._queue.rules import Rules
from hookpost._webhooks import states
from hookpost.storage import JobRow, Lock, LogRow, Transaction, WebhookRow


class Plan(NamedTuple):
    results: Sequence[Result]
    overdue: Sequence[JobRow]
    closing: Collection[str]
    """The closed webhooks that have more work to end."""
    offers: Mapping[str, int]
    """How many attempts each webhook may start."""
    first: Sequence[JobRow]
    """The jobs that callers wait for."""
    any_job: bool
    """Whether to start others too."""
    note_answer: bool
    """Whether to tell the other workers that receivers answer."""


class Turn(NamedTuple):
    webhooks: Mapping[str, WebhookRow]
    """Those that it could lock. The plan for the others is left for a later turn."""
    results: Sequence[Result]
    rows: Sequence[LogRow]
    claimed: Claimed
    closing: set[str]
    disabled: Sequence[WebhookRow]
    with_ready_work: Collection[str]
    has_calls: bool
    problems: Sequence[Problem]


def take(rules: Rules, clock: Callable[[], int], plan: Plan, tx: Transaction) -> Turn:
    needed = {*plan.offers, *plan.closing}
    needed.update([job.webhook_id for job in plan.overdue])
    needed.update([result.attempt.job.webhook_id for result in plan.results])
    # No worker waits for another: what one holds, the others leave for their next turn.
    locked = Locked(tx, rules, needed, Lock.SKIP, clock)
    webhooks = locked.webhooks

    lost = timers.expire(locked, [job.id for job in plan.overdue if job.webhook_id in webhooks])
    finished = [result for result in plan.results if result.attempt.job.webhook_id in webhooks]
    results, rows = settling.settle(locked, finished + lost)

    disabled = [webhook.id for webhook in locked.newly_disabled()]
    closing = {id for id in plan.closing if id not in webhooks}
    for id in {*plan.offers, *plan.closing, *disabled} & webhooks.keys():
        if not states.is_open(webhooks[id]) and ending.end_some(locked, id):
            closing.add(id)

    offers = {id: offer for id, offer in plan.offers.items() if id in webhooks}
    first = [job.id for job in plan.first if job.webhook_id in offers]
    claimed = claiming.claim(locked, offers, first, any_job=plan.any_job)

    locked.save()
    if plan.note_answer:
        evidence.note_answer(tx, locked.now)
    return Turn(
        webhooks=webhooks,
        results=results,
        rows=rows,
        claimed=claimed,
        closing=closing,
        disabled=locked.newly_disabled(),
        with_ready_work=locked.with_ready_work,
        has_calls=bool(locked.calls.rows),
        problems=locked.problems,
    )
