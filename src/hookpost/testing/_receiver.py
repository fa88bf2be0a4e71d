"""A receiver that needs no socket."""

import json
from typing import Any

import httpx

from hookpost._values import checks, limits, payload
from hookpost._values.checks import UNSET
from hookpost.errors import InvalidInputError

Answer = int | httpx.Response | Exception | type[Exception]

_SHOWN = 20


class FakeReceiver(httpx.AsyncBaseTransport):
    """Pass it as `Dispatcher(transport=…)`. It answers 200 until told otherwise."""

    def __init__(self) -> None:
        self.requests: list[httpx.Request] = []
        """Every request that came, oldest first."""
        self._answers: list[Answer] = [200]

    def respond(self, *answers: Answer) -> None:
        """Script the next answers: statuses, `httpx.Response`s or errors. The last one stays."""
        if not answers:
            raise InvalidInputError("answers", "is empty; give at least one, such as 200")
        for answer in answers:
            kind = answer if isinstance(answer, type) else type(answer)
            if not issubclass(kind, (httpx.Response, Exception)):
                checks.whole(answer, "answers", 100, 599)
        self._answers = list(answers)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        await request.aread()
        self.requests.append(request)
        answer = self._answers.pop(0) if len(self._answers) > 1 else self._answers[0]
        if isinstance(answer, int):
            return httpx.Response(answer)
        if isinstance(answer, httpx.Response):
            return answer
        raise answer("scripted") if isinstance(answer, type) else answer

    def assert_received(self, type: str, data: Any = UNSET) -> httpx.Request:
        """Return the last request with this type and data, or fail and show what came instead.

        `data` is encoded as `publish` would, so it may hold decimals, dates and the like.
        """
        __tracebackhide__ = True
        wanted = (
            None if data is UNSET else payload.serialise(data, "data", 16 * limits.PAYLOAD_BYTES)
        )
        typed = wanted and _typed(json.loads(wanted))
        came = [(request, *_type_and_data(request)) for request in self.requests]
        for request, its_type, its_data in reversed(came):
            if its_type == type and (wanted is None or typed == _typed(its_data)):
                return request
        lines = [f"  {one} {json.dumps(its_data)[:500]}" for _, one, its_data in came[-_SHOWN:]]
        got = f"the last {len(lines)} of {len(came)} requests were:" if came else None
        raise AssertionError(
            "\n".join(
                [
                    f"expected {type}" + (f" {json.dumps(json.loads(wanted))}" if wanted else ""),
                    f"but {got or 'nothing was received; did the test call drain()?'}",
                    *lines,
                ]
            )
        )


def _type_and_data(request: httpx.Request) -> tuple[object, object]:
    """A request for an OAuth2 token, or one in a custom format, need not be a JSON object."""
    try:
        body = json.loads(request.content)
    except ValueError:
        body = request.content.decode(errors="replace")
    if not isinstance(body, dict):
        return None, body
    return body.get("type", body.get("event")), body.get("data", body)


def _typed(value: object) -> object:
    """In JSON, unlike in Python, true is not 1."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    return list(map(_typed, value)) if isinstance(value, list) else (value, type(value) is bool)
