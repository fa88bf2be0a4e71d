"""The character sets in which an answer's body can be read, beside UTF-8."""

import codecs
import functools
import re

_DECLARED = re.compile(r'charset="?([\w-]+)', re.ASCII | re.IGNORECASE)
_NAMES = (
    *(f"windows-{number}" for number in range(1250, 1259)),
    *(f"iso-8859-{number}" for number in (1, 2, 5, 7, 9, 15)),
    *("latin1", "cp1251", "cp1252", "koi8-r", "koi8-u", "utf-16", "utf-16le", "utf-16be"),
    *("big5", "euc-jp", "euc-kr", "gb2312", "gb18030", "gbk", "shift_jis"),
)


@functools.cache
def load() -> dict[str, codecs.CodecInfo]:
    """Import the codecs. A fork in the midst of a later import would leave the child stuck."""
    return {name: codecs.lookup(name) for name in _NAMES}


def as_utf8(raw: bytes, content_type: str) -> bytes:
    declared = _DECLARED.search(content_type)
    codec = load().get(declared[1].lower()) if declared else None
    return codec.decode(raw, "replace")[0].encode() if codec else raw
