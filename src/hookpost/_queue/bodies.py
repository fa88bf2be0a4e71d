"""An event's body in a format. Each is made once, and then stored."""

from collections.abc import Mapping
from uuid import UUID

from hookpost._stored import views
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.records import Event
from hookpost.storage import BodyRow, EventRow, Lock, Transaction

Key = tuple[str, str]
"""An event's id and a format's name."""


def make(format: WireFormat, event: Event) -> bytes:
    body = format.body(event)
    if not isinstance(body, bytes) or not body.lstrip().startswith(b"{"):
        raise InvalidInputError("format", "must make a body that is a JSON object, as bytes")
    return body


def in_other_formats(
    tx: Transaction, wanted: Mapping[Key, WireFormat], events: Mapping[str, EventRow]
) -> dict[Key, BodyRow | Exception]:
    """Read these bodies or make them. Where a format raises, its error takes the body's place."""
    if not wanted:
        return {}
    # Under the events' locks, no other worker is making one of the same bodies.
    tx.events({event_id for event_id, _ in wanted}, content=False, lock=Lock.WAIT)
    found: dict[Key, BodyRow | Exception] = {}
    for stored in tx.bodies(wanted.keys()):
        found[stored.event_id, stored.format_name] = stored
    made = []
    for key in wanted.keys() - found.keys():
        (event_id, name), format = key, wanted[key]
        try:
            body = make(format, views.event(events[event_id]))
            found[key] = row = BodyRow(event_id, name, format.event_id(UUID(event_id)), body)
        except Exception as error:
            found[key] = error
        else:
            made.append(row)
    tx.add_bodies(made)
    return found
