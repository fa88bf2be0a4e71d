"""Tags, by which a host finds and erases events."""

import unicodedata

from hookpost._stored import views
from hookpost._values import checks, limits
from hookpost.errors import InvalidInputError
from hookpost.storage import EventRow, TagRow


def check_tag(value: object, field: str = "tag") -> str:
    tag = checks.text(value, field, limits.TAG).strip()
    if not tag:
        raise InvalidInputError(field, "must be text such as order:1017, and not empty")
    if not tag.isprintable():
        code = next(ord(character) for character in tag if not character.isprintable())
        raise InvalidInputError(field, f"holds the unprintable character U+{code:04X}; remove it")
    return tag


def check_tags(value: object) -> tuple[str, ...]:
    given = () if value is None else checks.items(value, "tags", limits.TAGS)
    for tag in given:
        if not (isinstance(tag, str) or checks.is_lazy_text(tag)):
            kind = type(tag).__name__
            raise InvalidInputError("tags", f'must hold strings such as "order:1017", not {kind}')
    return tuple(dict.fromkeys([check_tag(tag, "tags") for tag in given]))


def fold(text: str) -> str:
    """Text as a search compares it."""
    return unicodedata.normalize("NFKC", text).casefold()


def key_of(tag: str) -> str:
    """It is spaced as a search is. Folding can lengthen a tag, and an index holds only so much."""
    return " ".join(fold(tag).split())[: limits.TAG]


def rows_of(event: EventRow) -> list[TagRow]:
    return [TagRow(event.tenant, key_of(tag), event.id, tag) for tag in views.tags_of(event)]
