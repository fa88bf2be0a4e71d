"""One POST with its answer, and the wire that carries it."""

from typing import Protocol

from hookpost._http.failures import Failure
from hookpost._http.target import Target


class Exchange:
    """The wire fills in the answer, as far as it came."""

    status: int | None = None
    """It is set only once the head is complete. From then on the status alone decides."""
    answer_headers: list[tuple[bytes, bytes]]
    answer_body = b""
    complete = False
    """Whether the body was read to its end."""
    failure: Failure | None = None
    """Why there is no status."""
    needs_new_connection = False

    def __init__(self, target: Target, headers: dict[str, str], body: bytes, enough: int) -> None:
        self.target = target
        self.headers = headers
        """They follow the target's own."""
        self.body = body
        self.enough = enough
        """How many bytes of the answer's body to read."""

    def receive(self, chunk: bytes) -> bool:
        """Keep a piece of the answer's body, and say whether to read on."""
        self.answer_body += chunk[: self.enough]
        return len(self.answer_body) < self.enough


class Wire(Protocol):
    """Carries many exchanges at once. All but `wake` is for the request loop's thread alone."""

    def start(self, exchange: Exchange) -> None:
        """Begin an exchange, which a later `wait` returns unless it is cut off."""

    def wait(self, seconds: float | None) -> list[Exchange]:
        """Work until there is news, or for so long. Return the exchanges that have ended."""

    def cut_off(self, exchange: Exchange) -> None:
        """End an exchange now, with as much of its answer as has come."""

    def wake(self) -> None:
        """Make `wait` return. It is safe on any thread, in a finaliser, and after `close`."""

    def close(self) -> None: ...
