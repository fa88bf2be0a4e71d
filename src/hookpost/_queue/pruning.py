"""Delete old events with their log rows."""

from collections.abc import Iterator
from functools import partial

from hookpost._queue.context import Context
from hookpost._values import ids
from hookpost.storage import Lock, Transaction
from hookpost.storage._rows import Span

_EVENTS = 500
_ROWS = 2000
_BYTES_AS_ROW = 4096


def batches(context: Context, before: int) -> Iterator[int]:
    """Delete one short batch for each step, and give its count of events."""
    span = Span(ids.FIRST, ids.at(before), _EVENTS)
    while sizes := context.read(partial(_sizes, span)):
        span = span._replace(after=sizes[-1][0])
        batch, weight = [], 0
        for id, size, rows in sizes:
            batch.append(id)
            weight += rows + size // _BYTES_AS_ROW
            if weight >= _ROWS or id == span.after:
                yield context.write(partial(_delete, batch))
                batch, weight = [], 0


def _sizes(span: Span, tx: Transaction) -> list[tuple[str, int, int]]:
    return tx.event_sizes(span)


def _delete(event_ids: list[str], tx: Transaction) -> int:
    # An event that is locked is being replayed or recovered, and so is about to have work.
    return tx.delete_events([row.id for row in tx.events(event_ids, content=False, lock=Lock.SKIP)])
