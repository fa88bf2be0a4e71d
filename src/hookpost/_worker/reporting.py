"""Tell the host what the worker did: by its callbacks, its log, its telemetry and `stats`."""

import time
from collections.abc import Sequence
from functools import partial

from hookpost._history import backlog
from hookpost._queue.attempts import Result
from hookpost._queue.locked import subject_of
from hookpost._queue.turn import Turn
from hookpost._stored.database import Database
from hookpost._telemetry import logs, otel
from hookpost._telemetry.health import Health
from hookpost._values.times import MINUTE
from hookpost._worker.callbacks import Callback
from hookpost.errors import StorageError

_PROBLEM_SECONDS = 600
_PUT_BACK_SECONDS = 60
_CALL_POLL_SECONDS = 1
_SILENT_WEBHOOKS = 3
_SILENT_FOR = 5 * MINUTE


class Reporter:
    def __init__(self, database: Database, health: Health, callbacks: Sequence[Callback]) -> None:
        self._database = database
        self._health = health
        self._callbacks = callbacks
        self._otel = otel.Reporter(database.storage.name, partial(backlog.stats, database))
        self._poll_calls_at = 0.0
        self._silent: set[str] = set()
        self._silent_since = 0

    def held_up(self, error: Exception) -> None:
        unexpected = None if isinstance(error, StorageError) else error
        self._health.report("the worker", f"the worker is held up: {error}", error=unexpected)

    def stepped(self, turn: Turn | None, *, running: bool) -> None:
        self._health.clear("the worker")
        # A poll finds the calls that are due again, and those that a dead worker left.
        if (turn and turn.has_calls) or (running and time.monotonic() >= self._poll_calls_at):
            self._poll_calls_at = time.monotonic() + _CALL_POLL_SECONDS
            for callback in self._callbacks:
                callback.wake(stay=running)
        if turn is None:
            return
        self._weigh_health(turn)
        logs.finished(turn.rows)
        for webhook in turn.disabled:
            logs.disabled(webhook)
        self._otel.finished(turn.results, self._database.now())

    def _weigh_health(self, turn: Turn) -> None:
        has_problems = self._health.has_any
        for result in turn.results:
            if result.reply.status is not None:
                self._silent.clear()
                if has_problems:
                    self._health.clear("the network")
                    self._health.clear(_subject(result), proof=result.attempt.job.event_id)
            elif result.reply.sender_fault:
                problem = f"attempts at {_subject(result)} fail here: {result.reply.error}"
                self._health.report(_subject(result), problem, lasts=_PROBLEM_SECONDS)
            elif not result.lost:
                self._note_silence(result)
        for one in {problem.subject: problem for problem in turn.problems}.values():
            self._health.report(
                one.subject, one.text, lasts=_PUT_BACK_SECONDS, error=one.error, proof=one.event_id
            )

    def _note_silence(self, result: Result) -> None:
        if not self._silent:
            self._silent_since = result.ended_at
        if len(self._silent) < _SILENT_WEBHOOKS:
            self._silent.add(result.attempt.job.webhook_id)
        is_long = result.ended_at - self._silent_since >= _SILENT_FOR
        if is_long and len(self._silent) == _SILENT_WEBHOOKS:
            problem = "no receiver has answered for minutes; check this machine's DNS and network"
            self._health.report("the network", problem)


def _subject(result: Result) -> str:
    return subject_of(result.attempt.job.webhook_id)
