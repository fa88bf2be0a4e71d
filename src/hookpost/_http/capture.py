"""What the log keeps of a response: capped, storable, and free of echoed secrets."""

from collections.abc import Mapping, Sequence
from json.encoder import encode_basestring_ascii as _quoted

from hookpost._values.checks import REDACTED

_COOKIES = frozenset({"set-cookie", "set-cookie2", "cookie"})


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


def body(raw: bytes, secrets: Sequence[bytes], cap: int) -> tuple[str, bool]:
    """The body as text of at most `cap` UTF-8 bytes, and whether it was cut."""
    cut = len(raw) > cap
    # A character that the cap splits decodes to a replacement, which the second cut must drop.
    text = _redact(raw, secrets, cap + 3).decode(errors="replace").replace("\x00", "\ufffd")
    encoded = text.encode()
    if len(encoded) > cap:
        return encoded[:cap].decode(errors="ignore"), True
    return text, cut and len(raw) > cap + 3


def headers(
    raw: Sequence[tuple[bytes, bytes]], secrets: Sequence[bytes], cap: int
) -> tuple[str, bool]:
    """The headers as a JSON object of at most `cap` bytes, and whether any were left out."""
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
    whole = to_json(found)
    if len(whole) <= cap:
        return whole, False
    # Short headers go first, so that one huge header does not push out the rest.
    sizes = {name: len(to_json({name: value})) - 1 for name, value in found.items()}
    room = cap - 1
    for name in sorted(found, key=lambda name: (name != "content-type", sizes[name])):
        if sizes[name] <= room:
            room -= sizes[name]
        else:
            del found[name]
    return to_json(found), True
