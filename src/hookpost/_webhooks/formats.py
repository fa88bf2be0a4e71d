"""The formats that a dispatcher has: its default, and those that a webhook may name."""

from collections.abc import Mapping

from hookpost._values import checks, limits
from hookpost._webhooks.headers import names_signed_by
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.formats._protocol import check_format


class Formats:
    """A format's key is the host's word for it. Its own `name` is stored with its bodies."""

    def __init__(self, default: object, formats: object) -> None:
        self.default = check_format(default)
        self.by_key = _checked(formats)
        self.by_name = {self.default.name: self.default}
        for key, format in self.by_key.items():
            if type(self.by_name.setdefault(format.name, format)) is not type(format):
                raise InvalidInputError(
                    "formats",
                    f"has {key!r}, whose name {format.name!r} another format has too; "
                    "give its class a name of its own",
                )
        self.signed_names = {name: names_signed_by(one) for name, one in self.by_name.items()}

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
