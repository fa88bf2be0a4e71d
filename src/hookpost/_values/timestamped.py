"""The `t=<unix seconds>,v1=<hex>` scheme, over arguments that are already checked."""

from collections.abc import Sequence

from hookpost._values import signatures
from hookpost.errors import VerificationError


def digests(body: bytes, secrets: Sequence[str], timestamp: str) -> list[str]:
    found = []
    for secret in secrets:
        found.append(signatures.mac(secret.encode(), timestamp, body).hex())
    return found


def header(body: bytes, secrets: Sequence[str], timestamp: int) -> str:
    return f"t={timestamp},v1=" + ",v1=".join(digests(body, secrets, str(timestamp)))


def check(body: bytes, value: object, secrets: Sequence[str], now: float, tolerance: float) -> int:
    """Verify a header's value, and return its signing time."""
    timestamp, given = _parse(value)
    signed_at = signatures.check_timestamp(timestamp)
    signatures.check_match(digests(body, secrets, timestamp), given)
    signatures.check_age(signed_at, now, tolerance)
    return signed_at


def _parse(value: object) -> tuple[str, list[str]]:
    timestamp = None
    given = []
    for part in signatures.check_header(value, "signature").lower().split(","):
        name, _, text = part.partition("=")
        name, text = name.strip(), text.strip()
        if name == "v1":
            given.append(text)
        elif name == "t":
            if timestamp is not None and timestamp != text:
                raise VerificationError("malformed", "the signature header has two times")
            timestamp = text
    if timestamp is None or not given:
        raise VerificationError("malformed", "the signature header is not t=<time>,v1=<hex>")
    return timestamp, given
