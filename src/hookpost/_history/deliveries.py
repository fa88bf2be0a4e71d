"""List deliveries: jobs that are pending, merged with the log."""

from operator import attrgetter

from msgspec.structs import replace

from hookpost._stored import views
from hookpost._stored.lookups import Delivery
from hookpost.records import DeliveryStatus, Page
from hookpost.storage import Match, Span, Transaction


def page(
    tx: Transaction, match: Match, status: DeliveryStatus | None, span: Span
) -> Page[views.Loaded]:
    if match.attempt_lt is not None and match.attempt_lt <= max(match.attempt_gte or 0, 1):
        return Page([], None)
    rows: list[Delivery] = []
    if status != DeliveryStatus.PENDING:
        rows += tx.list_log(match, status and status.value, span)
    if status in (None, DeliveryStatus.PENDING):
        if len(rows) == span.limit:
            # No job past the log's last row can be on the page.
            end = rows[-1].id
            span = replace(span, before=end) if span.oldest_first else replace(span, after=end)
        rows += tx.list_jobs(match, span)
    rows = sorted(rows, key=attrgetter("id"), reverse=not span.oldest_first)[: span.limit]
    return Page(views.load(tx, rows), rows[-1].id if len(rows) == span.limit else None)
