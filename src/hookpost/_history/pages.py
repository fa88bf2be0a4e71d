"""Listings are read a page at a time. Each is its own transaction, so none holds anything."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from hookpost.records import Page
from hookpost.storage import Span

T = TypeVar("T")

_PAGE = 100


def to_the_end(page: Callable[[Span], Page[T]], span: Span) -> Iterator[T]:
    """Give the records of one page after another, up to the span's limit."""
    while span.limit > 0:
        found = page(replace(span, limit=min(span.limit, _PAGE)))
        yield from found.data
        if found.next is None:
            return
        span = replace(span, limit=span.limit - len(found.data))
        span = (
            replace(span, after=found.next)
            if span.oldest_first
            else replace(span, before=found.next)
        )
