"""List deliveries: jobs that are pending, merged with the log."""

from msgspec.structs import replace

from hookpost._stored import views
from hookpost._stored.lookups import Delivery
from hookpost.records import DeliveryStatus, Page
from hookpost.storage import Match, Span, Transaction


def page(
    tx: Transaction, match: Match, status: DeliveryStatus | None, span: Span, *, is_snapshot: bool
) -> Page[views.Loaded]:
    """`is_snapshot` is false in a host's transaction, where each statement may see new commits."""
    if match.attempt_lt is not None and match.attempt_lt <= max(match.attempt_gte or 0, 1):
        return Page([], None)
    found: list[Delivery] = []
    if status != DeliveryStatus.PENDING:
        found += tx.list_log(match, status and status.value, span)
    if status in (None, DeliveryStatus.PENDING):
        if len(found) == span.limit:
            # No job past the log's last row can be on the page.
            end = found[-1].id
            span = replace(span, before=end) if span.oldest_first else replace(span, after=end)
        found += tx.list_jobs(match, span)
    if status is None and not is_snapshot:
        # An attempt that ended between the two reads was in neither.
        found += tx.list_log(match, None, span)
    by_id = {row.id: row for row in found}
    rows = [by_id[id] for id in sorted(by_id, reverse=not span.oldest_first)[: span.limit]]
    return Page(views.load(tx, rows), rows[-1].id if len(rows) == span.limit else None)
