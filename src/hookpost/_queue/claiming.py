"""Start attempts: choose ready jobs, sign them, and put them under a lease."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hookpost._http import capture
from hookpost._queue import lines
from hookpost._queue.context import Context
from hookpost._rules.attempts import Attempt, Endpoint
from hookpost._telemetry.health import Health
from hookpost._values import ids
from hookpost._values.times import SECOND
from hookpost._webhooks import headers, pacing, states
from hookpost.errors import StorageError
from hookpost.formats import Outgoing
from hookpost.storage import Transaction
from hookpost.storage._rows import EventRow, JobRow, JobState, Lane, WebhookRow

# Room to record a result, and for the clocks of two machines to differ.
_LEASE_MARGIN = 30 * SECOND
_PUT_BACK_FOR = 30
_PUT_BACK_BATCH = 500
# Bodies are read and signed under the lock, so a turn takes only so much of them.
_BYTES_PER_TURN = 8 * 1024 * 1024


class Claimed(NamedTuple):
    attempts: Sequence[Attempt]
    dry: list[str]
    """The webhooks that could not use all they were offered."""


class _CannotSendError(Exception):
    """This worker cannot sign the attempt, though another may."""


class Claimer:
    def __init__(self, context: Context, health: Health) -> None:
        self._context = context
        self._health = health
        self._format_name = context.format.name
        self._endpoint = lru_cache(maxsize=16_384)(self._make_endpoint)

    def claim(
        self,
        tx: Transaction,
        offers: Mapping[str, int],
        webhooks: dict[str, WebhookRow],
        now: int,
        first: list[str],
        *,
        any_job: bool,
    ) -> Claimed:
        """Start up to `offers` attempts at each webhook: the jobs named in `first`, then any.

        `webhooks` holds the locked webhooks. Changes to them are left in it.
        """
        quotas = {
            id: quota
            for id, offer in offers.items()
            if id in webhooks and states.is_open(webhooks[id])
            if (quota := pacing.allowance(webhooks[id], offer, now))
        }
        ready = [j for j in tx.jobs(first) if j.state == JobState.READY and j.lane != Lane.RETRY]
        if any_job and quotas:
            ready += tx.next_jobs(JobState.READY, quotas)
        found = Counter([job.webhook_id for job in ready])
        dry = [id for id, offer in offers.items() if id in webhooks and found[id] < offer]
        attempts = self._start(tx, lines.admit(tx, _within(ready, quotas)), webhooks, now)
        for id, started in Counter([attempt.job.webhook_id for attempt in attempts]).items():
            webhooks[id] = pacing.charged(webhooks[id], started, now)
        return Claimed(attempts, dry)

    def _start(
        self, tx: Transaction, jobs: list[JobRow], webhooks: dict[str, WebhookRow], now: int
    ) -> list[Attempt]:
        events = {row.id: row for row in tx.events({job.event_id for job in jobs}, content=True)}
        retries = [job.id for job in jobs if job.lane == Lane.RETRY]
        # A retry's own row appears now, so it gets an id of this moment.
        renamed = dict(zip(retries, ids.many(now, len(retries)), strict=True))
        attempts = []
        refused: dict[str, list[JobRow]] = {}
        for job in jobs:
            event, webhook = events[job.event_id], webhooks[job.webhook_id]
            try:
                attempts.append(self._sign(renamed.get(job.id, job.id), job, event, webhook, now))
            except _CannotSendError as error:
                problem = f"deliveries are put back: {error}"
                self._health.report(problem, problem, lasts=2 * _PUT_BACK_FOR)
                refused.setdefault(webhook.id, []).append(job)
                renamed.pop(job.id, None)
        tx.delete_jobs(renamed)
        tx.save_jobs([attempt.job for attempt in attempts])
        for id, unsent in refused.items():
            self._put_back(tx, webhooks[id], unsent, now)
        return attempts

    def _sign(
        self, id: str, job: JobRow, event: EventRow, webhook: WebhookRow, now: int
    ) -> Attempt:
        endpoint = self._endpoint_for(event, webhook)
        message = Outgoing(
            event.content[: event.size],
            endpoint.credentials.signing_secrets(now),
            now // SECOND,
            event.wire_id,
            event.type,
            id,
            job.replay_key or event.wire_id,
        )
        try:
            signed = headers.signed_by(self._context.format, message)
            shown = capture.to_json(endpoint.shown_headers | signed)
        except Exception as error:
            # The error's own text could hold the secret.
            raise _CannotSendError(
                f"the format {self._format_name} raised {type(error).__name__} on signing"
            ) from None
        lease_end = now + self._context.timeout + _LEASE_MARGIN
        began_at = now if job.began_at is None else job.began_at
        running = JobRow(id, *job[1:10], _RUNNING, _NORMAL, lease_end, began_at, now, shown)
        return Attempt(running, event, endpoint, signed)

    def _endpoint_for(self, event: EventRow, webhook: WebhookRow) -> Endpoint:
        if event.format != self._format_name:
            raise _CannotSendError(
                f"their format is {event.format}, and this worker's is {self._format_name}"
            )
        return self._endpoint(webhook.id, webhook.url, webhook.sealed)

    def _make_endpoint(self, id: str, url: str, sealed: str) -> Endpoint:
        try:
            return Endpoint.of(
                id,
                url,
                self._context.vault.open(sealed),
                self._context.signed_names,
                secret_path=False,
            )
        except StorageError as error:
            raise _CannotSendError(str(error)) from None

    def _put_back(self, tx: Transaction, webhook: WebhookRow, jobs: list[JobRow], now: int) -> None:
        """Set these jobs aside, with a batch of those behind them that would fare the same."""
        unsent = {job.id: job for job in jobs}
        behind = tx.next_jobs(JobState.READY, {webhook.id: _PUT_BACK_BATCH})
        events = {row.id: row for row in tx.events({j.event_id for j in behind}, content=False)}
        for job in behind:
            try:
                self._endpoint_for(events[job.event_id], webhook)
            except _CannotSendError:
                unsent[job.id] = job
        tx.save_jobs([_set_aside(job, now) for job in unsent.values()])


_RUNNING, _NORMAL = int(JobState.RUNNING), int(Lane.NORMAL)


def _set_aside(job: JobRow, now: int) -> JobRow:
    """It is hidden from the workers that could send it too, so a new job is soon back."""
    wait = min(max((now - job.updated_at) // 4, SECOND // 4), _PUT_BACK_FOR * SECOND)
    return job._replace(state=JobState.WAITING, due_at=now + wait)


def _within(jobs: list[JobRow], quotas: dict[str, int]) -> list[JobRow]:
    chosen: dict[str, JobRow] = {}
    room = _BYTES_PER_TURN
    for job in jobs:
        if quotas.get(job.webhook_id) and job.id not in chosen and (job.size <= room or not chosen):
            chosen[job.id] = job
            quotas[job.webhook_id] -= 1
            room -= job.size
    return list(chosen.values())
