"""The host's catalogue of event types. Names and patterns are compared without letter case."""

import difflib
from collections.abc import Collection, Mapping
from typing import Any

from hookpost._values import checks, limits, models, payload
from hookpost._webhooks.filters import types_named
from hookpost._webhooks.patterns import PING, check_type, folded, selecting
from hookpost.errors import InvalidInputError
from hookpost.records import EventType


class Catalogue:
    """The checked form of `Dispatcher(event_types=…)`. An empty one admits everything."""

    def __init__(self, event_types: object) -> None:
        given = () if event_types is None else event_types
        self.types = [
            _checked(one) for one in checks.items(given, "event_types", limits.EVENT_TYPES)
        ]
        """In the host's order, with each schema and example as JSON values."""
        self._by_name: dict[str, EventType] = {}
        # These map each folded pattern that selects a type to the catalogue's own spelling of it.
        self._current_patterns: dict[str, str] = {}
        self._deprecated_patterns: dict[str, str] = {}
        for one in self.types:
            if one.name.lower() in self._by_name:
                raise InvalidInputError("event_types", f"has {one.name!r} twice; keep one")
            self._by_name[one.name.lower()] = one
            known = self._deprecated_patterns if one.deprecated else self._current_patterns
            for pattern in selecting(one.name):
                is_prefix = pattern.endswith("*")
                known[pattern] = one.name[: len(pattern) - 1] + "*" if is_prefix else one.name

    def check_type(self, given: object) -> str:
        """A type to publish, spelt as it was declared. Refuse one that was not."""
        type = check_type(given)
        if found := self._by_name.get(type.lower()):
            return found.name
        if self.types and type.lower() != PING:
            raise self._unknown(type)
        return type

    def check_patterns(self, patterns: list[str], kept: Collection[str] = ()) -> None:
        """Refuse a pattern that selects no current type, unless it is among those `kept`."""
        if not self.types:
            return
        always_valid = folded(["*", PING, *kept])
        for pattern in patterns:
            if pattern.lower() in always_valid or pattern.lower() in self._current_patterns:
                continue
            is_deprecated = pattern.lower() in self._deprecated_patterns
            matched = "only deprecated event types" if is_deprecated else "no event type"
            hint = _hint(pattern, self._current_patterns)
            raise InvalidInputError("events", f"holds {pattern!r}, which matches {matched}{hint}")

    def check_filtered_types(self, filter: str | None, stored: str | None) -> None:
        """Refuse a type that a filter newly looks for in vain. A filter heeds letter case."""
        if not self.types:
            return
        for name in sorted(types_named(filter) - types_named(stored) - {PING}):
            found = self._by_name.get(name.lower())
            if found is None or found.name != name:
                shown = name[: limits.TYPE]
                raise InvalidInputError(
                    "filter", f"names {shown!r}, which is no event type{self._nearest(shown)}"
                )

    def example(self, type: str) -> tuple[str, Any]:
        """A type's name as it was declared, and its example."""
        if not self.types:
            raise InvalidInputError("type", "has no example, since no event types are declared")
        name = check_type(type)
        found = self._by_name.get(name.lower())
        if found is None:
            raise self._unknown(name)
        if found.example is None:
            raise InvalidInputError("type", f"{found.name!r} has no example to send")
        return found.name, found.example

    def _unknown(self, type: str) -> InvalidInputError:
        return InvalidInputError(
            "type", f"{type!r} is not a declared event type{self._nearest(type)}"
        )

    def _nearest(self, type: str) -> str:
        return _hint(type, {folded_name: one.name for folded_name, one in self._by_name.items()})


def _hint(given: str, spellings: dict[str, str]) -> str:
    names = [name for name in spellings if name != "*"]
    nearest = difflib.get_close_matches(given.lower(), names, n=1, cutoff=0)
    return f"; the nearest is {spellings[nearest[0]]!r}" if nearest else ""


def _checked(given: object) -> EventType:
    if not isinstance(given, EventType):
        raise InvalidInputError(
            "event_types", f"must hold EventType objects, not {type(given).__name__}"
        )
    try:
        return EventType(
            check_type(given.name),
            description=checks.text(given.description, "description", limits.DESCRIPTION),
            schema=None if given.schema is None else _checked_schema(given.schema),
            example=_as_json(given.example, "example"),
            deprecated=checks.flag(given.deprecated, "deprecated"),
        )
    except InvalidInputError as error:
        name = str(given.name)[: limits.TYPE]
        raise InvalidInputError("event_types", f"has a bad entry, {name!r}: {error}") from None


def _checked_schema(given: object) -> Any:
    if isinstance(given, type) and models.is_model(given):
        try:
            return _as_json(models.schema(given), "schema")
        except (TypeError, RuntimeError, NameError, AttributeError) as error:
            raise InvalidInputError("schema", f"cannot be made by pydantic: {error}") from None
    if not isinstance(given, Mapping):
        raise InvalidInputError("schema", "must be a JSON Schema as a dict, or a pydantic class")
    schema = _as_json(given, "schema")
    # This import is slow, so only a host that writes its own schemas pays for it.
    import jsonschema

    if not isinstance(schema.get("$schema", ""), str):
        raise InvalidInputError("schema", "has a $schema that is not a string")
    try:
        dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    except ValueError:
        raise InvalidInputError("schema", "has a $schema that is not a URL") from None
    try:
        # Formats go unchecked, because a `pattern` is JavaScript's and Python may not read it.
        dialect.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        problem = f"is not a JSON Schema: at {error.json_path}, {error.message[:200]}"
        raise InvalidInputError("schema", problem) from None
    return schema


def _as_json(value: object, field: str) -> Any:
    return payload.parse(payload.serialise(value, field, limits.PAYLOAD_BYTES))
