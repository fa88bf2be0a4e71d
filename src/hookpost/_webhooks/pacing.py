"""A webhook's rate limit. All workers share it through the row's `held_until`."""

import math

from hookpost._values import limits
from hookpost._values.times import SECOND
from hookpost.errors import InvalidInputError
from hookpost.storage._rows import WebhookRow

# A pause is added to the time of the next slot, so that resuming gains no attempt.
_PAUSE = 2**62


def check_rate(value: object) -> float | None:
    if value is None:
        return None
    if (
        isinstance(value, bool)
        or not isinstance(value, (int, float))
        or not limits.MIN_RATE <= value <= limits.MAX_RATE
    ):
        raise InvalidInputError(
            "rate_limit",
            "must be a number of attempts per second, from one a day to a million, or None",
        )
    return float(value)


def _interval(rate: float) -> int:
    return math.ceil(SECOND / rate)


def _next_slot(webhook: WebhookRow, rate: float, now: int) -> int:
    """Unused slots are kept for a tenth of a second, which bounds a burst."""
    burst = max(1, int(rate / 10))
    return max(webhook.held_until, now - (burst - 1) * _interval(rate))


def allowance(webhook: WebhookRow, wanted: int, now: int) -> int:
    """How many of `wanted` attempts may start now."""
    if webhook.held_until > now:
        return 0
    if (rate := webhook.rate_limit) is None:
        return wanted
    return min(wanted, (now - _next_slot(webhook, rate, now)) // _interval(rate) + 1)


def charged(webhook: WebhookRow, started: int, now: int) -> WebhookRow:
    if (rate := webhook.rate_limit) is None:
        return webhook
    return webhook._replace(held_until=_next_slot(webhook, rate, now) + started * _interval(rate))


def with_rate(webhook: WebhookRow, rate: float | None, now: int) -> WebhookRow:
    """A new limit holds at once: no wait that was earned under a slower one remains."""
    paused, slot = divmod(webhook.held_until, _PAUSE)
    slot = min(slot, 0 if rate is None else now + _interval(rate))
    return webhook._replace(rate_limit=rate, held_until=paused * _PAUSE + slot)


def with_pause(webhook: WebhookRow, paused: bool) -> WebhookRow:
    return webhook._replace(held_until=paused * _PAUSE + webhook.held_until % _PAUSE)
