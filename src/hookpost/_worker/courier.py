"""Carries attempts to the request loop, and their results back."""

from collections.abc import Callable, Sequence

from hookpost._http.messages import Reply, Request
from hookpost._http.options import HttpOptions
from hookpost._http.request_loop import RequestLoop
from hookpost._queue.retries import retry_after
from hookpost._rules.attempts import Attempt, Result
from hookpost._values.times import SECOND


class Courier:
    def __init__(
        self, options: HttpOptions, now: Callable[[], int], hand_in: Callable[[list[Result]], None]
    ) -> None:
        self._now = now
        self._attempts: dict[str, Attempt] = {}
        self._loop = RequestLoop(
            options, lambda replies: hand_in([self._result(*one) for one in replies])
        )
        self.abandon = self._loop.abandon
        self.close = self._loop.close

    def send(self, attempts: Sequence[Attempt]) -> None:
        requests = []
        for attempt in attempts:
            assert attempt.endpoint is not None
            self._attempts[attempt.job.id] = attempt
            body = attempt.event.content[: attempt.event.size]
            requests.append(Request(attempt.job.id, attempt.endpoint, attempt.signed_headers, body))
        self._loop.send(requests)

    def _result(self, id: str, reply: Reply) -> Result:
        now = self._now()
        wait = retry_after(reply.retry_after, now / SECOND) if reply.retry_after else 0
        return Result(self._attempts.pop(id), reply, now, wait)
