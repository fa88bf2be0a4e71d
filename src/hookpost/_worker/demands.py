"""What a caller waits for the worker to do."""

import contextlib
from collections.abc import Collection
from concurrent.futures import Future, InvalidStateError


class Demand:
    """With no `any_job` and no `jobs`, it is to see all that is in flight recorded."""

    def __init__(
        self, *, any_job: bool = False, jobs: Collection[str] = (), abandon: bool = False
    ) -> None:
        self.any_job = any_job
        self.jobs = frozenset(jobs)
        self.abandon = abandon
        """Whether to cut short what is in flight. Only the loop knows when no more will start."""
        self.attempts = 0
        self.is_new = True
        self.error: Exception | None = None
        self.met: Future[None] = Future()
        self.met.set_running_or_notify_cancel()

    def meet(self, error: Exception | None = None) -> None:
        if not self.met.done():
            self.error = error
            with contextlib.suppress(InvalidStateError):
                self.met.set_result(None)
