"""What is wrong with this process's worker right now."""

import time
from typing import NamedTuple

from hookpost._telemetry.logs import logger

_MOST_PROBLEMS = 100


class _Problem(NamedTuple):
    text: str
    until: float
    proof: str | None


class Health:
    """Each problem is logged when it starts, not each time it is met."""

    def __init__(self) -> None:
        self._problems: dict[str, _Problem] = {}

    @property
    def has_any(self) -> bool:
        return bool(self._problems)

    def report(
        self,
        subject: str,
        problem: str,
        *,
        lasts: float = float("inf"),
        error: BaseException | None = None,
        proof: str | None = None,
    ) -> None:
        """`lasts` is in seconds. The traceback of `error` is logged.

        With `proof`, only a `clear` with the same proof ends it early.
        """
        current = self._current()
        if subject not in current and len(current) >= _MOST_PROBLEMS:
            return
        if current.get(subject) != problem:
            logger.error("%s", problem, exc_info=error)
        self._problems[subject] = _Problem(problem, time.monotonic() + lasts, proof)

    def clear(self, subject: str, proof: str | None = None) -> None:
        problem = self._problems.get(subject)
        if problem is not None and problem.proof in (None, proof):
            self._problems.pop(subject, None)
            logger.info("%s works again", subject)

    def problems(self) -> tuple[str, ...]:
        return tuple(self._current().values())

    def _current(self) -> dict[str, str]:
        now, current = time.monotonic(), {}
        for subject, problem in self._problems.copy().items():
            if now < problem.until:
                current[subject] = problem.text
            else:
                self._problems.pop(subject, None)
        return current
