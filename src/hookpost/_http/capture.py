"""What the log keeps of a response: capped, storable, and free of echoed secrets."""

import zlib
from collections.abc import Mapping, Sequence
from json.encoder import encode_basestring_ascii as _quoted

from hookpost._http import charsets
from hookpost._http.exchange import Exchange
from hookpost._values.checks import REDACTED

_COOKIES = frozenset({"set-cookie", "set-cookie2", "cookie"})
_NOT_TEXT = "[not text]"
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_TELLING_START = 8


def to_json(headers: Mapping[str, str]) -> str:
    """Compact JSON. For so small an object, `json.dumps` spends longer on setting itself up."""
    pairs = [f"{_quoted(name)}:{_quoted(value)}" for name, value in headers.items()]
    return f"{{{','.join(pairs)}}}"


def _redact(raw: bytes, secrets: Sequence[bytes], end: int) -> bytes:
    """`raw[:end]` without the secrets, one that straddles `end` included."""
    spans = []
    for secret in secrets:
        start = raw.find(secret)
        while 0 <= start < end:
            spans.append((start, start + len(secret)))
            start = raw.find(secret, start + len(secret))
    if not spans:
        return raw[:end]
    kept = bytearray()
    position = 0
    for start, stop in sorted(spans):
        if start >= position:
            kept += raw[position:start] + REDACTED.encode()
        position = max(position, stop)
    return bytes(kept + raw[position:end])


def fields(raw: Sequence[tuple[bytes, bytes]], secrets: Sequence[bytes]) -> dict[str, str]:
    """The answer's headers by their names in lower case, without cookies or secrets."""
    everything = b"\n".join(map(b"\n".join, raw))
    echoed = [secret for secret in secrets if secret in everything]
    found: dict[str, str] = {}
    for raw_name, raw_value in raw:
        if echoed and raw_name.lower() != b"content-type":
            raw_name = _redact(raw_name, echoed, len(raw_name))
            raw_value = _redact(raw_value, echoed, len(raw_value))
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1")
        if name in _COOKIES:
            found[name] = REDACTED
        else:
            found[name] = f"{found[name]}, {value}" if name in found else value
    return found


def headers(found: dict[str, str], cap: int) -> tuple[str, bool]:
    """The headers as a JSON object of at most `cap` bytes, and whether any were left out."""
    whole = to_json(found)
    if len(whole) <= cap:
        return whole, False
    # Short headers go first, so that one huge header does not push out the rest.
    sizes = {name: len(to_json({name: value})) - 1 for name, value in found.items()}
    room = cap - 1
    kept = dict(found)
    for name in sorted(found, key=lambda name: (name != "content-type", sizes[name])):
        if sizes[name] <= room:
            room -= sizes[name]
        else:
            del kept[name]
    return to_json(kept), True


def body(
    exchange: Exchange, found: dict[str, str], secrets: Sequence[bytes], cap: int
) -> tuple[str, bool]:
    """The answer's body as text of at most `cap` UTF-8 bytes, and whether it was cut."""
    raw, cut = exchange.answer_body, not exchange.complete
    if not raw:
        return "", cut
    if "content-encoding" in found:
        raw = _expanded(raw, exchange.enough)
        cut = cut or len(raw) >= exchange.enough
    raw = charsets.as_utf8(raw, found.get("content-type", ""))
    if cut:
        raw = _without_started_secret(raw, secrets)
    # A character that the cap splits decodes to a replacement, which the second cut must drop.
    text = _redact(raw, secrets, cap + 3).decode(errors="replace").replace("\x00", "\ufffd")
    if text.count("\ufffd") > 1 + len(text) // 10:
        return _NOT_TEXT[:cap], cut
    encoded = text.encode()
    if len(encoded) > cap:
        return encoded[:cap].decode(errors="ignore"), True
    return text, cut or len(raw) > cap + 3


def _expanded(raw: bytes, most: int) -> bytes:
    """The start of a gzip or deflate body. A body that is neither stays as it is."""
    try:
        return zlib.decompressobj(_GZIP_OR_ZLIB).decompress(raw, most) or raw
    except zlib.error:
        return raw


def _without_started_secret(raw: bytes, secrets: Sequence[bytes]) -> bytes:
    """A body that was cut short may end in the middle of a secret."""
    end = len(raw)
    for secret in secrets:
        beginning = secret[:_TELLING_START]
        start = raw.find(beginning, max(0, len(raw) - len(secret)))
        while 0 <= start < end and not secret.startswith(raw[start:]):
            start = raw.find(beginning, start + 1)
        if start >= 0:
            end = min(end, start)
    return raw if end == len(raw) else raw[:end] + REDACTED.encode()
