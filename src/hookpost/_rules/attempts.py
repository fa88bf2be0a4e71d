"""An attempt on its way out, and what became of it."""

from typing import NamedTuple

from hookpost._http.endpoint import Endpoint as Endpoint
from hookpost._http.messages import LOST as LOST
from hookpost._http.messages import Reply as Reply
from hookpost.storage._rows import EventRow, JobRow


class Attempt(NamedTuple):
    """A claimed job. Its `endpoint` is `None` only if it was found lost."""

    job: JobRow
    event: EventRow
    endpoint: Endpoint | None
    signed_headers: dict[str, str]


class Result(NamedTuple):
    attempt: Attempt
    reply: Reply
    ended_at: int
    retry_after: float = 0

    @property
    def succeeded(self) -> bool:
        status = self.reply.status
        return status is not None and 200 <= status < 300

    @property
    def lost(self) -> bool:
        return self.reply is LOST
