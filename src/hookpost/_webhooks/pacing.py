"""A webhook's rate limit. All workers share it through the row's `next_slot_at`."""

import math

from msgspec.structs import replace

from hookpost._values import limits
from hookpost._values.times import SECOND, SKEW
from hookpost.errors import InvalidInputError
from hookpost.storage import WebhookRow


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
            "must be a number of attempts per second, from one a day to a million; "
            "for no limit, give none",
        )
    return float(value)


def _interval(rate: float) -> int:
    return math.ceil(SECOND / rate)


def next_slot(webhook: WebhookRow, now: int) -> int:
    """When the next attempt may start, which is in the past if several may."""
    if (rate := webhook.rate_limit) is None:
        return 0
    slot = webhook.next_slot_at
    if slot > now + _interval(rate) + SKEW:
        # No limit sets a slot so far ahead, so a wrong clock did.
        slot = now
    # Unused slots are kept for a tenth of a second, which bounds a burst.
    burst = max(1, int(rate / 10))
    return max(slot, now - (burst - 1) * _interval(rate))


def allowance(webhook: WebhookRow, wanted: int, now: int) -> int:
    """How many of `wanted` attempts the limit lets start now."""
    if (rate := webhook.rate_limit) is None:
        return wanted
    slots = (now - next_slot(webhook, now)) // _interval(rate) + 1
    return max(0, min(wanted, slots))


def charged(webhook: WebhookRow, started: int, now: int) -> WebhookRow:
    if (rate := webhook.rate_limit) is None:
        return webhook
    return replace(webhook, next_slot_at=next_slot(webhook, now) + started * _interval(rate))


def with_rate(webhook: WebhookRow, rate: float | None, now: int) -> WebhookRow:
    """A new limit holds at once: no wait that was earned under a slower one remains."""
    slot = min(webhook.next_slot_at, 0 if rate is None else now + _interval(rate))
    return replace(webhook, rate_limit=rate, next_slot_at=slot)
