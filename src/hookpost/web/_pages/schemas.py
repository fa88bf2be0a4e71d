"""An event type's JSON Schema, as a table of its top-level fields."""

from typing import Any, NamedTuple


class Field(NamedTuple):
    name: str
    type: str
    required: bool
    description: str


def fields(schema: Any) -> list[Field]:
    properties = schema.get("properties") if isinstance(schema, dict) else None
    if not isinstance(properties, dict):
        return []
    found = []
    for name, part in properties.items():
        description = part.get("description", "") if isinstance(part, dict) else ""
        found.append(Field(name, _type(part), name in _list(schema, "required"), description))
    return found


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if choices := _list(schema, "anyOf") or _list(schema, "oneOf"):
        return " or ".join(map(_type, choices))
    if schema.get("type") == "array" and "items" in schema:
        return f"array of {_type(schema['items'])}"
    return " or ".join(map(str, _list(schema, "type"))) or str(schema.get("type", "any"))


def _list(schema: dict[str, Any], keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []
