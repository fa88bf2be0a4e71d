"""A clock that a test moves by hand."""

from datetime import UTC, datetime

from hookpost._values import times
from hookpost._values.times import Duration


class FakeClock:
    """Pass it as `Dispatcher(clock=…)`. It stands at `start`, by default the real time."""

    def __init__(self, start: datetime | None = None) -> None:
        self._micros = times.to_micros(datetime.now(UTC) if start is None else start, "start")

    def __call__(self) -> datetime:
        """The time that the clock shows."""
        return times.to_datetime(self._micros)

    def __repr__(self) -> str:
        return f"<FakeClock at {times.to_text(self())}>"

    def advance(self, duration: Duration) -> datetime:
        """Move forward by seconds or a `timedelta`, and return the new time."""
        self._micros += times.to_span(duration, "duration")
        return self()
