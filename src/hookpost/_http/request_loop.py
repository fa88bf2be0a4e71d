"""The thread that makes the requests."""

import contextlib
import enum
import logging
import threading
import time
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue

from hookpost._http import failures
from hookpost._http.exchange import Wire
from hookpost._http.messages import LOST, Reply, Request
from hookpost._http.options import HttpOptions
from hookpost._http.sender import Sender
from hookpost._http.transport_wire import TransportWire

_CLOSING_SECONDS = 2
_AFTER_A_FAULT_SECONDS = 0.05
_logger = logging.getLogger("hookpost")


class _Order(enum.Enum):
    ABANDON = enum.auto()
    END = enum.auto()


def _new_wire(options: HttpOptions) -> Wire:
    if options.transport is not None:
        return TransportWire(options.transport)
    # A process that only publishes never needs pycurl.
    from hookpost._http.curl_wire import CurlWire

    return CurlWire(options)


class RequestLoop:
    """Hands in exactly one reply for each request, in batches. Any thread may call it."""

    def __init__(
        self, options: HttpOptions, hand_in: Callable[[list[tuple[str, Reply]]], None]
    ) -> None:
        self._hand_in = hand_in
        self._wire = _new_wire(options)
        self._sender = Sender(options, self._wire)
        self._inbox: SimpleQueue[Sequence[Request] | _Order] = SimpleQueue()
        self._ended = False
        self._thread = threading.Thread(target=self._run, name="hookpost-http", daemon=True)
        self._thread.start()

    def send(self, requests: Sequence[Request]) -> None:
        self._tell(requests)
        if self._ended:
            self._turn_away()

    def abandon(self) -> None:
        """End all requests now. Those without an answer come back as `LOST`."""
        self._tell(_Order.ABANDON)

    def end(self) -> None:
        """Abandon all requests and let the thread end, without waiting. A finaliser may call it."""
        self._tell(_Order.END)

    def close(self) -> None:
        self.end()
        self._thread.join(_CLOSING_SECONDS)

    def _tell(self, message: Sequence[Request] | _Order) -> None:
        self._inbox.put(message)
        self._wire.wake()

    def _run(self) -> None:
        while not self._ended:
            if not self._guarded(self._sender.work):
                # A fault that repeats must not take the whole processor.
                time.sleep(_AFTER_A_FAULT_SECONDS)
            if replies := self._sender.take_replies():
                self._hand_in(replies)
            while not self._ended and not self._inbox.empty():
                self._obey(self._inbox.get())
        if replies := self._sender.take_replies():
            self._hand_in(replies)
        self._turn_away()
        try:
            self._wire.close()
        except Exception as error:
            _logger.warning("closing the transport raised %s", type(error).__name__)

    def _obey(self, message: Sequence[Request] | _Order) -> None:
        if isinstance(message, _Order):
            self._guarded(self._sender.abandon)
            self._ended = message is _Order.END
        else:
            for request in message:
                self._guarded(self._sender.start, request)

    def _guarded(self, step: Callable[..., None], *arguments: object) -> bool:
        """Take a step, and say whether it went well. A fault leaves no request unanswered."""
        try:
            step(*arguments)
        except Exception as error:
            _logger.exception("the requests in flight could not be completed")
            self._sender.fail_all(failures.unexpected(error))
            return False
        return True

    def _turn_away(self) -> None:
        """Answer the requests that came too late to be made."""
        with contextlib.suppress(Empty):
            while True:
                message = self._inbox.get_nowait()
                if not isinstance(message, _Order):
                    self._hand_in([(request.id, LOST) for request in message])
