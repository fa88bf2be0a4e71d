"""What is wrong with this process's worker right now."""

import time

from hookpost._telemetry.logs import logger


class Health:
    """Each problem is logged when it starts, not each time it is met."""

    def __init__(self) -> None:
        self._problems: dict[str, tuple[str, float]] = {}

    def report(
        self, part: str, problem: str, *, lasts: float = float("inf"), trace: bool = False
    ) -> None:
        if problem not in self.problems():
            logger.error("%s", problem, exc_info=trace)
        self._problems[part] = problem, time.monotonic() + lasts

    def clear(self, part: str) -> None:
        if self._problems.pop(part, None):
            logger.info("%s works again", part)

    def problems(self) -> tuple[str, ...]:
        now = time.monotonic()
        return tuple(problem for problem, until in self._problems.copy().values() if now < until)
