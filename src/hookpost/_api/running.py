"""The methods that start, stop and watch the worker."""

import time
from typing import Self

from hookpost._api.base import Methods, twin, twin_of
from hookpost._values import times
from hookpost._values.times import Duration
from hookpost._worker import signals
from hookpost._worker.demands import Demand
from hookpost.records import Stats


class RunningMethods(Methods):
    def start(self) -> None:
        """Start this process's worker in the background."""
        self._engine.worker.start()

    def stop(self, timeout: Duration | None = None) -> None:
        """Claim no more, and wait for what is in flight.

        By default every attempt gets its full time. What `timeout` cuts short is recorded as
        `lost`, and the next worker sends it again at once.
        """
        self._engine.worker.stop(_optional_seconds(timeout))

    def run(self) -> None:
        """Run the worker in the foreground. It returns on SIGINT, SIGTERM or `stop`."""
        with signals.caught() as signalled:
            self.start()
            try:
                while self._engine.worker.running and not signalled():
                    time.sleep(0.1)
            finally:
                self.stop()

    def drain(self, timeout: Duration | None = None) -> int:
        """Send until nothing is due, and return the number of attempts made.

        It never waits for a later time. Attempts still in flight at `timeout` finish in the
        background.
        """
        self._engine.worker.check_may_send()
        demand = Demand(any_job=True)
        self._engine.worker.wait_for(demand, _optional_seconds(timeout))
        return _attempts(demand)

    @twin_of(drain)
    async def adrain(self, timeout: Duration | None = None) -> int:
        self._engine.worker.offer_loop()
        if self._database.borrowed:
            return await self._engine.off_loop(lambda: self.drain(timeout))
        demand = Demand(any_job=True)
        await self._engine.worker.await_for(demand, _optional_seconds(timeout))
        return _attempts(demand)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A clean exit first sends what is due, for up to `timeout`."""
        if kind is None:
            self._engine.worker.finish()
        else:
            self.stop()

    async def __aenter__(self) -> Self:
        self._engine.worker.offer_loop(firmly=True)
        return await self._engine.off_loop(self.__enter__)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._engine.off_loop(lambda: self.__exit__(kind))

    def close(self) -> None:
        """Stop the worker and release the storage. It is safe to call again."""
        if not self._database.closed:
            self._engine.worker.close()
            self._database.close()

    def stats(self) -> Stats:
        """The backlog over all workers, and whether this process's worker is healthy."""
        return self._engine.worker.stats(self._database)

    astop = twin(stop)
    aclose = twin(close)
    astats = twin(stats)


def _optional_seconds(timeout: Duration | None) -> float | None:
    return None if timeout is None else times.to_seconds(timeout, "timeout")


def _attempts(demand: Demand) -> int:
    if demand.error is not None:
        raise demand.error
    return demand.attempts
