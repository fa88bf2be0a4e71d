"""An attempt on its way out, and what became of it."""

from msgspec import Struct

from hookpost._http.messages import LOST, Reply, Request
from hookpost.storage import EventRow, JobRow, WebhookRow


class Attempt(Struct, frozen=True, gc=False):
    """A claimed job. One that was found lost has no request and no webhook."""

    job: JobRow
    event: EventRow
    request: Request | None = None
    webhook: WebhookRow | None = None
    """As it was when the attempt started."""


class Result(Struct, frozen=True, gc=False):
    attempt: Attempt
    reply: Reply
    ended_at: int

    @property
    def succeeded(self) -> bool:
        status = self.reply.status
        return status is not None and 200 <= status < 300

    @property
    def lost(self) -> bool:
        return self.reply is LOST

    @property
    def is_senders_fault(self) -> bool:
        return self.reply is LOST or self.reply.sender_fault
