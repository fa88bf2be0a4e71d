"""The formats that a dispatcher has: its default, and those that a webhook may name."""

from collections.abc import Mapping
from uuid import UUID

from hookpost._values import checks, limits
from hookpost._webhooks import headers
from hookpost.errors import InvalidInputError
from hookpost.formats import Outgoing, WireFormat
from hookpost.formats._protocol import check_format


class Formats:
    """A format's key is the host's word for it. Its own `name` is stored with its bodies."""

    def __init__(self, default: object, formats: object) -> None:
        self.default = check_format(default)
        signed_by_default = _try_out(self.default, "format")
        self.by_key = _checked(formats)
        self.by_name = {self.default.name: self.default}
        self.signed_names = {self.default.name: signed_by_default}
        for key, format in self.by_key.items():
            signed = _try_out(format, "formats")
            self.signed_names[format.name] = signed
            if not _are_alike(self.by_name.setdefault(format.name, format), format):
                raise InvalidInputError(
                    "formats",
                    f"has {key!r}, whose name {format.name!r} another format has too; "
                    "give it a name of its own, or use one object for both",
                )

    def check_key(self, value: object) -> str | None:
        if value is None:
            return None
        given = checks.text(value, "format", limits.FORMAT_KEY).strip()
        for key in self.by_key:
            if key.lower() == given.lower():
                return key
        choices = ", ".join(self.by_key) or "none but the default"
        raise InvalidInputError("format", f"{given!r} is not on offer; the formats are: {choices}")

    def of_webhook(self, key: str | None) -> WireFormat:
        """The format whose rules a webhook's settings must meet."""
        if key is not None and key not in self.by_key:
            raise InvalidInputError("format", f"{key!r} is no longer on offer; choose another")
        return self.default if key is None else self.by_key[key]


def _checked(formats: object) -> dict[str, WireFormat]:
    if formats is None:
        return {}
    if not isinstance(formats, Mapping) or len(formats) > limits.FORMATS:
        raise InvalidInputError("formats", f"must map up to {limits.FORMATS} names to formats")
    checked: dict[str, WireFormat] = {}
    for given, format in formats.items():
        key = checks.text(given, "formats", limits.FORMAT_KEY).strip()
        if not key or key.lower() in map(str.lower, checked):
            raise InvalidInputError("formats", f"has the name {key!r} empty or twice; rename it")
        checked[key] = check_format(format, "formats")
    return checked


def _are_alike(one: WireFormat, other: WireFormat) -> bool:
    """Formats of one name share their bodies, so their class and attributes must be the same."""
    if one is other:
        return True
    return type(one) is type(other) and object.__getstate__(one) == object.__getstate__(other)


def _try_out(format: WireFormat, field: str) -> frozenset[str]:
    """Return the folded names of the headers that it sets.

    It is refused if the storage cannot take what it writes, which would hold up every webhook.
    """
    try:
        signed = headers.signed_by(format, Outgoing.sample(format))
        problem = _problem_of(format, signed)
    except Exception as error:
        raise InvalidInputError(
            field,
            f"has {type(format).__name__}, which raised {type(error).__name__} when it was tried "
            "on a message whose body is {}",
        ) from error
    if problem:
        raise InvalidInputError(field, f"has {type(format).__name__}, whose {problem}")
    return frozenset(map(headers.fold, signed))


def _problem_of(format: WireFormat, signed: Mapping[str, object]) -> str | None:
    texts: dict[str, object] = {"name": format.name, "event_id()": format.event_id(UUID(int=0))}
    for name, value in signed.items():
        texts[f"header {name}"] = value
    for what, text in texts.items():
        if not isinstance(text, str):
            return f"{what} must be a string, not {type(text).__name__}"
        if not set(text).isdisjoint("\r\n\0"):
            return f"{what} holds a line break or a NUL"
    return None
