"""The thread whose event loop runs the requests. It never touches the storage."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec

from hookpost._http.sender import Sender
from hookpost._rules.attempts import LOST, Attempt, Result
from hookpost._telemetry.logs import logger

_CLOSING_SECONDS = 2


def _new_loop() -> asyncio.AbstractEventLoop:
    if find_spec("uvloop") is None:
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


class _Batch:
    """Attempts that started together, and so share one deadline and one timer."""

    def __init__(self) -> None:
        self.tasks: dict[str, asyncio.Task[None]] = {}
        self.timer: asyncio.TimerHandle | None = None
        self.abandoned = False

    def cancel(self) -> None:
        for task in self.tasks.values():
            task.cancel()


class Courier:
    def __init__(
        self,
        make_sender: Callable[[], Sender],
        timeout: float,
        hand_in: Callable[[list[Result]], None],
    ) -> None:
        self._timeout = timeout
        self._hand_in = hand_in
        self._batches: set[_Batch] = set()
        self._done: list[Result] = []
        self._loop = _new_loop()
        self._thread = threading.Thread(target=self._run, name="hookpost-http", daemon=True)
        self._thread.start()

        async def make() -> Sender:
            return make_sender()

        try:
            self._sender = asyncio.run_coroutine_threadsafe(make(), self._loop).result()
        except BaseException:
            self._loop.call_soon_threadsafe(self._loop.stop)
            raise

    def send(self, attempts: Sequence[Attempt]) -> None:
        self._loop.call_soon_threadsafe(self._start, attempts)

    def abandon(self) -> None:
        """End all requests now. Those without an answer come back as lost."""
        # The second hop lets new tasks begin: one that is cancelled before that gives no result.
        self._loop.call_soon_threadsafe(self._loop.call_soon, self._abandon)

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop)
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        try:
            self._loop.run_forever()
            self._loop.run_until_complete(_end_other_tasks())
        finally:
            self._loop.close()

    def _start(self, attempts: Sequence[Attempt]) -> None:
        batch = _Batch()
        for attempt in attempts:
            batch.tasks[attempt.job.id] = self._loop.create_task(self._attempt(batch, attempt))
        self._loop.call_soon(self._set_deadline, batch)
        self._batches.add(batch)

    def _set_deadline(self, batch: _Batch) -> None:
        if batch.tasks:
            batch.timer = self._loop.call_later(self._timeout, batch.cancel)

    async def _attempt(self, batch: _Batch, attempt: Attempt) -> None:
        try:
            result = await self._sender.send(attempt)
        except Exception:
            logger.exception("an attempt could not be completed")
            result = Result(attempt, LOST, attempt.job.updated_at)
        if batch.abandoned and result.reply.status is None:
            result = result._replace(reply=LOST)
        del batch.tasks[attempt.job.id]
        if not batch.tasks:
            self._batches.remove(batch)
            if batch.timer:
                batch.timer.cancel()
        self._done.append(result)
        if len(self._done) == 1:
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        done, self._done = self._done, []
        self._hand_in(done)

    def _abandon(self) -> None:
        for batch in self._batches:
            batch.abandoned = True
            batch.cancel()

    async def _close(self) -> None:
        try:
            await self._sender.transport.aclose()
        finally:
            self._loop.stop()


async def _end_other_tasks() -> None:
    others = asyncio.all_tasks() - {asyncio.current_task()}
    for task in others:
        task.cancel()
    await asyncio.gather(*others, return_exceptions=True)
    await asyncio.get_running_loop().shutdown_asyncgens()
