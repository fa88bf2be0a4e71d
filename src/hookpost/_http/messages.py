"""What goes into the request loop, and what comes out."""

from typing import NamedTuple

from hookpost._http.endpoint import Endpoint


class Request(NamedTuple):
    id: str
    endpoint: Endpoint
    headers: dict[str, str]
    """This attempt's signed headers, with Content-Length."""
    body: bytes


class Reply(NamedTuple):
    """It has either a status or an error."""

    status: int | None
    error: str | None
    duration_ms: int | None = None
    headers: str | None = None
    """A JSON object."""
    body: str | None = None
    headers_cut: int = 0
    body_cut: int = 0
    retry_after: str | None = None
    """The header of that name."""
    sender_fault: bool = False
    """Whether the cause of the error lies with this worker, and so says nothing of the receiver."""

    @property
    def timed_out(self) -> bool:
        return self.error is not None and self.error.startswith("timeout")


LOST = Reply(None, "lost: the worker ended before it could record an answer")
