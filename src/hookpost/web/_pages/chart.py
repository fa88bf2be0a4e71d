"""A webhook's successes and failures over time, as bars."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from hookpost.web._handlers import Admitted


class Period(NamedTuple):
    label: str
    bars: int
    step: timedelta


PERIODS = {
    "day": Period("24 hours", 24, timedelta(hours=1)),
    "week": Period("7 days", 28, timedelta(hours=6)),
    "month": Period("30 days", 30, timedelta(days=1)),
}
_USUAL_PERIOD = "week"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Bar(NamedTuple):
    start: datetime
    successes: int
    failures: int


class Chart(NamedTuple):
    period: str
    bars: list[Bar]
    successes: int
    failures: int
    highest: int
    """The most attempts in one bar."""


def of(caller: Admitted, webhook_id: UUID, period: str | None, now: datetime) -> Chart:
    period = period if period in PERIODS else _USUAL_PERIOD
    _, count, step = PERIODS[period]
    first = now - (now - _EPOCH) % step - step * (count - 1)
    successes: Counter[int] = Counter()
    failures: Counter[int] = Counter()
    for activity in caller.hooks.activity(webhook_id, since=first):
        place = (activity.hour - first) // step
        successes[place] += activity.successes
        failures[place] += activity.failures
    bars = [Bar(first + step * place, successes[place], failures[place]) for place in range(count)]
    return Chart(
        period,
        bars,
        successes=sum(bar.successes for bar in bars),
        failures=sum(bar.failures for bar in bars),
        highest=max(bar.successes + bar.failures for bar in bars),
    )
