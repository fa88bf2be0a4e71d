"""Rows to store. A small number stands for an id, and times lie just after `NOW`."""

from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import fields, replace

from hookpost._values import ids
from hookpost.storage import (
    Batch,
    CallRow,
    EventRow,
    JobRow,
    JobState,
    Lane,
    LogRow,
    Span,
    Storage,
    Transaction,
    WebhookRow,
)
from hookpost.testing._contract.tools import read_and_write

R = TypeVar("R", bound=Struct)

NOW = 1_900_000_000_000_001
ODD_TEXT = "ü🙂 'quoted' \"too\" %s ? $1 {} \\ hookpost_jobs"
ALL = Span(ids.FIRST, ids.LAST, 10_000)
MANY = range(1000, 1600)
"""More rows than a backend is likely to put in one statement."""


def id_of(number: int) -> str:
    return f"{number:032x}"


def ids_of(*numbers: int) -> list[str]:
    return [id_of(number) for number in numbers]


A, B, C = ids_of(1, 2, 3)


def webhook(number: int, **changes: Any) -> WebhookRow:
    return replace(WebhookRow(id_of(number), id_of(number), "t", "active", NOW), **changes)


def event(number: int, **changes: Any) -> EventRow:
    row = EventRow(
        id=id_of(number),
        tenant="t",
        type="a",
        summary=f"event {number}",
        format_name="plain",
        wire_id=f"evt_{number}",
        size=7,
        data_start=5,
        data_end=6,
        content=b'{"d":1}',
    )
    return replace(row, **changes)


def job(number: int, **changes: Any) -> JobRow:
    row = JobRow(id_of(number), "t", A, A, 7, JobState.READY, Lane.NORMAL, NOW, NOW)
    return replace(row, **changes)


def logged(number: int, **changes: Any) -> LogRow:
    return replace(LogRow(id_of(number), "t", A, A, 1, "failed", NOW), **changes)


def call(number: int, **changes: Any) -> CallRow:
    return replace(CallRow(id_of(number), "on_alert", "t", A), **changes)


def filled(row: R, *, but: tuple[str, ...] = ()) -> R:
    """Change every field that has a default, so that a backend which drops one is seen to."""
    changes: dict[str, object] = {}
    for place, field in enumerate(fields(row)):
        if field.required or field.name in but:
            continue
        if field.name in ("patterns", "tags"):
            changes[field.name] = f'["ü{place}"]'
        elif field.type in (str, str | None):
            changes[field.name] = f'{{"{place}": "ü🙂 \' %s ? $1 \\\\ hookpost_jobs"}}'
        elif field.type == float | None:
            changes[field.name] = 1 / 3
        elif field.name.endswith(("_at", "_since", "_seen")):
            changes[field.name] = NOW + place
        else:
            changes[field.name] = 1 if _is_flag(field.name) else place
    return replace(row, **changes)


def _is_flag(name: str) -> bool:
    return name.startswith(("is_", "has_")) or "cut" in name or name in ("alerted", "finished")


def stocked(storage: Storage) -> tuple[Transaction, Transaction]:
    """Add the webhooks and the events `A`, `B` and `C`, for other rows to refer to."""

    def add(tx: Transaction) -> None:
        for number in (1, 2, 3):
            tx.add_webhook(webhook(number))
        tx.add_events(Batch([event(1), event(2), event(3)]))

    storage.write(add)
    return read_and_write(storage)
