"""The host's event types, as the `webhooks` section of the OpenAPI document."""

import json
import re
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from hookpost import Event, EventType
from hookpost.formats import Outgoing, WireFormat

_SCHEMAS = "#/components/schemas/"
_EXAMPLE_ID = UUID("01a4a7c0-5e00-7000-8000-000000000001")
_EXAMPLE_TIME = datetime(2027, 1, 31, 12, tzinfo=UTC)


def with_event_types(
    document: dict[str, Any], event_types: list[EventType], format: WireFormat
) -> dict[str, Any]:
    """A copy of the document that also describes each type's request, in the given format."""
    schemas = dict(document["components"]["schemas"])
    webhooks = {}
    media_type = _media_type(format)
    for event_type in event_types:
        name = _component_name(event_type.name)
        schema = {} if event_type.schema is None else event_type.schema
        schemas[name] = _moved(schema, _SCHEMAS + name)
        content = _content(event_type, format, {"$ref": _SCHEMAS + name})
        operation = {
            "operationId": name,
            "summary": event_type.name,
            "description": event_type.description,
            "deprecated": event_type.deprecated,
            "requestBody": {"required": True, "content": {media_type: content}},
            "responses": {"2XX": {"description": "Delivered. Any other answer is a failure."}},
        }
        webhooks[event_type.name] = {"post": operation}
    components = document["components"] | {"schemas": schemas}
    return document | {"webhooks": webhooks, "components": components}


def _media_type(format: WireFormat) -> str:
    for name, value in format.headers(Outgoing.sample(format)).items():
        if name.lower() == "content-type":
            return value
    return "application/json"


def _component_name(type: str) -> str:
    """OpenAPI allows few characters in a name. The others are spelled out, so no two collide."""
    return "event." + re.sub(r"[^\w.]", lambda found: f"-{ord(found[0]):02x}", type)


def _moved(schema: Any, home: str) -> Any:
    """A schema whose references to its own parts still hold once it stands at `home`."""
    if not isinstance(schema, dict):
        return schema
    own_id = str(schema.get("$id", "")).removesuffix("#")
    own_part = re.compile(rf"({re.escape(own_id)})?#(?P<pointer>/.*)?")

    def rewrite(value: Any, is_reference: bool = False) -> Any:
        if isinstance(value, dict):
            # Each value of a discriminator's `mapping` is a reference too.
            return {
                key: rewrite(part, is_reference or key in ("$ref", "mapping"))
                for key, part in value.items()
            }
        if isinstance(value, list):
            return [rewrite(part) for part in value]
        if is_reference and isinstance(value, str) and (found := own_part.fullmatch(value)):
            return home + (found["pointer"] or "")
        return value

    # With an `$id`, a reference would be looked for in the schema and not in the document.
    return rewrite({key: part for key, part in schema.items() if key != "$id"})


def _content(event_type: EventType, format: WireFormat, data: dict[str, str]) -> dict[str, Any]:
    """The format writes an example body, which shows where in it the data stands."""
    example = {} if event_type.example is None else event_type.example
    try:
        body = json.loads(format.body(_example_event(event_type.name, example)))
    except Exception:
        # The host's own format may need real data, or write something other than JSON.
        return {"schema": {}}
    schema: dict[str, Any] = {}
    if body == example:
        schema = data
    elif isinstance(body, dict):
        properties = {key: data if value == example else {} for key, value in body.items()}
        schema = {"type": "object", "properties": properties}
    if event_type.example is None:
        return {"schema": schema}
    return {"schema": schema, "example": body}


def _example_event(type: str, data: object) -> Event:
    return Event(
        id=_EXAMPLE_ID,
        type=type,
        tenant=None,
        summary=type,
        dedupe_key=None,
        order_key=None,
        created_at=_EXAMPLE_TIME,
        data_json=json.dumps(data).encode(),
    )
