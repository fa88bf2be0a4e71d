"""Pydantic's objects, as pydantic itself writes and describes them.

Nothing here imports pydantic until the host hands over one of its objects.
"""

import dataclasses
import sys
import typing
from collections import deque
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from hookpost._values import limits
from hookpost._values.parsing import parse

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@lru_cache(maxsize=1024)
def is_model(kind: type) -> bool:
    """Whether this is a model, or a dataclass whose fields follow pydantic's rules."""
    if callable(getattr(kind, "model_dump", None)) or _version_1_model(kind):
        return True
    if "pydantic" not in sys.modules or not dataclasses.is_dataclass(kind):
        return False
    marks = ("__pydantic_fields__", "__pydantic_config__")
    return any(hasattr(kind, mark) for mark in marks) or _has_pydantic_field(kind)


def is_field_type(kind: type) -> bool:
    """Whether this is a type that is made for pydantic's fields, such as `HttpUrl`."""
    return hasattr(kind, "__get_pydantic_core_schema__")


def dump(value: Any, mode: Literal["python", "json"]) -> object:
    """The value by alias, without its excluded fields and with its computed ones."""
    kind = value.__class__
    if hasattr(kind, "model_dump"):
        try:
            return value.model_dump(mode=mode, by_alias=True)
        except TypeError as error:
            # A host's own `model_dump` may lack this argument, or may pass it on by itself.
            if "by_alias" not in str(error):
                raise
            return value.model_dump(mode="json") if mode == "json" else value.model_dump()
    if model := _version_1_model(kind):
        instance = value if model is kind else model.construct(**dataclass_values(value))
        return parse(instance.json(by_alias=True).encode())
    return _adapter(kind).dump_python(value, mode=mode, by_alias=True)


def schema(kind: Any) -> object:
    """The JSON Schema of what `dump` gives for a model of this class."""
    if model := _version_1_model(kind):
        return model.schema(by_alias=True)
    if hasattr(kind, "model_json_schema"):
        return kind.model_json_schema(by_alias=True, mode="serialization")
    return _adapter(kind).json_schema(by_alias=True, mode="serialization")


def load_rows(model: object) -> None:
    """Load the expired columns of each SQLModel row in a model.

    A commit empties a row, and pydantic reads only what is loaded, so it would write `{}`.
    """
    if "sqlmodel" not in sys.modules:
        return
    # The values are kept so that no id is used again during the walk.
    seen: dict[int, object] = {}
    level = [model]
    for _ in range(limits.NESTING):
        below: list[object] = []
        for value in level:
            if not isinstance(value, (str, int, float)) and id(value) not in seen:
                seen[id(value)] = value
                below.extend(_parts(value))
        if not below:
            return
        level = below


def _parts(value: Any) -> typing.Iterable[object]:
    kind = value.__class__
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return value
    if hasattr(kind, "model_computed_fields"):
        names = [name for name, field in kind.model_fields.items() if not field.exclude]
        names += [*kind.model_computed_fields, *(value.model_extra or ())]
    elif dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    else:
        return ()
    try:
        return [getattr(value, name, None) for name in names]
    except sys.modules["sqlalchemy.exc"].SQLAlchemyError as error:
        raise ValueError(
            f"a {kind.__name__} has expired and cannot be loaded ({type(error).__name__}); "
            "refresh it first, or publish before the commit"
        ) from None


@lru_cache(maxsize=1024)
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def _version_1_model(kind: type) -> Any:
    """The model of pydantic 1 that this class is, or that stands behind it, or `None`."""
    model = getattr(kind, "__pydantic_model__", kind)
    return model if hasattr(model, "__config__") and hasattr(model, "__fields__") else None


def values_of(value: Any) -> dict[str, object]:
    """What a model or a dataclass holds, undumped, with its extra and computed fields."""
    values = dataclass_values(value) if dataclasses.is_dataclass(value) else dict(value)
    for name in getattr(value.__class__, "model_computed_fields", ()):
        values[name] = getattr(value, name)
    return values


def dataclass_values(value: Any) -> dict[str, object]:
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _has_pydantic_field(kind: Any) -> bool:
    """Whether a standard dataclass uses `pydantic.Field`, as a default or in `Annotated`."""
    from pydantic.fields import FieldInfo

    fields = dataclasses.fields(kind)
    try:
        hints = list(typing.get_type_hints(kind, include_extras=True).values())
    except (NameError, TypeError):
        hints = [field.type for field in fields]
    marks = [field.default for field in fields]
    for hint in hints:
        marks.extend(getattr(hint, "__metadata__", ()))
    return any(isinstance(mark, FieldInfo) for mark in marks)
