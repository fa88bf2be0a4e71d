"""When a failed attempt is tried again."""

import math
import random
import re
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime

import attrs
import tenacity
from tenacity.stop import stop_base
from tenacity.wait import wait_base

from hookpost._values import checks, limits
from hookpost.errors import InvalidInputError

_HOUR = 3600
_DAY = 24 * _HOUR
_SCHEDULE = (5, 300, 1800, 2 * _HOUR, 5 * _HOUR, 10 * _HOUR, 14 * _HOUR, 20 * _HOUR, _DAY)


class _DefaultWait(wait_base):
    def __call__(self, retry_state: tenacity.RetryCallState) -> float:
        step = min(retry_state.attempt_number, len(_SCHEDULE))
        return _SCHEDULE[step - 1] * random.uniform(0.8, 1.2)


def _check_statuses(value: object) -> frozenset[int]:
    given = [value] if isinstance(value, int) else checks.items(value, "final_statuses", 1000)
    return frozenset(checks.whole(status, "final_statuses", 300, 599) for status in given)


@attrs.frozen(kw_only=True)
class RetryPolicy:
    """When to try again, in tenacity's words. Nothing sleeps: the due time is stored.

    By default there are 10 attempts, spaced 5 s, 5 min, 30 min, 2 h, 5 h, 10 h, 14 h, 20 h and
    24 h, each give or take 20 %.
    """

    wait: Callable[[tenacity.RetryCallState], float] = attrs.field(factory=_DefaultWait)
    """A tenacity `wait_*` strategy."""
    stop: Callable[[tenacity.RetryCallState], bool] = attrs.field(
        factory=lambda: tenacity.stop_after_attempt(10)
    )
    """A tenacity `stop_*` strategy."""
    final_statuses: frozenset[int] = attrs.field(default=frozenset(), converter=_check_statuses)
    """Response statuses after which there is no retry."""

    def __attrs_post_init__(self) -> None:
        for field, strategy, wrong_kind, example in (
            ("wait", self.wait, stop_base, "wait_fixed(60)"),
            ("stop", self.stop, wait_base, "stop_after_attempt(5)"),
        ):
            if not callable(strategy) or isinstance(strategy, (type, wrong_kind)):
                raise InvalidInputError(field, f"must be a tenacity strategy, such as {example}")
        try:
            self.delay(attempt=1, elapsed=0)
        except Exception as error:
            raise InvalidInputError(
                "retry",
                f"has a strategy that fails: {error!r}; an attempt's outcome is its status or "
                "None and never an exception, so one such as wait_exception cannot work",
            ) from error

    def delay(
        self,
        *,
        attempt: int,
        elapsed: float,
        status: int | None = None,
        at_least: float = 0,
        may_stop: bool = True,
    ) -> float | None:
        """Seconds from a failure to its retry, or `None` if none follows.

        Args:
            attempt: The failed attempt's number, from 1.
            elapsed: Seconds since the first attempt started.
            status: The response's status, if one came.
            at_least: What the receiver asked for with `Retry-After`.
            may_stop: Whether to ask the `stop` strategy.
        """
        if status in self.final_statuses:
            return None
        state = tenacity.RetryCallState(None, None, (), {})  # type: ignore[arg-type]
        state.attempt_number = attempt
        state.set_result(status)
        state.start_time, state.outcome_timestamp = 0, elapsed
        state.idle_for = elapsed
        wait = float(self.wait(state))
        if math.isnan(wait):
            raise ValueError("the wait is not a number")
        state.upcoming_sleep = min(max(wait, at_least), limits.SECONDS)
        return None if may_stop and self.stop(state) else state.upcoming_sleep


def retry_after(header: str | None, now: float) -> float:
    """The seconds that a `Retry-After` header asks for, up to a day. Junk asks for none."""
    if not header:
        return 0
    text = header.strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        return math.ceil(min(float(text), _DAY))
    try:
        moment = parsedate_to_datetime(text)
        asked = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
    except (ValueError, OverflowError):
        return 0
    return min(max(asked, 0), _DAY)
