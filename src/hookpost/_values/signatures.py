"""What every signature scheme shares: secrets, the MAC, and the check on its age."""

import hmac
import time
from collections.abc import Sequence
from datetime import datetime

from hookpost._values import checks, limits, times
from hookpost.errors import InvalidInputError, VerificationError

Body = bytes | bytearray | memoryview | str
Moment = float | datetime

_LATEST = 10**11
_LONGEST_PREFIX = limits.ID_PREFIX + len("whsec_")


def check_secret(secret: object) -> str:
    if not isinstance(secret, str):
        problem = "is missing" if secret is None else f"must be text, not {type(secret).__name__}"
        raise InvalidInputError("secret", f"{problem}; pass the webhook's secret as a string")
    secret = checks.text(secret, "secret", limits.SECRET)
    if not secret or (secret.endswith("whsec_") and len(secret) <= _LONGEST_PREFIX):
        raise InvalidInputError("secret", "is empty or only a prefix; pass the whole secret")
    if secret != secret.strip():
        raise InvalidInputError("secret", "starts or ends with white space or a newline; strip it")
    if secret == checks.REDACTED:
        raise InvalidInputError("secret", f"is {checks.REDACTED}; pass the real secret")
    return secret


def check_secrets(secret: object) -> Sequence[str]:
    if isinstance(secret, str) or not isinstance(secret, (list, tuple, set, frozenset)):
        return (check_secret(secret),)
    if not secret:
        raise InvalidInputError("secret", "is an empty list; pass at least one secret")
    return [check_secret(one) for one in secret]


def check_body(body: object) -> bytes:
    if isinstance(body, bytes):
        return body
    if isinstance(body, str):
        return body.encode("utf-8", "surrogatepass")
    if isinstance(body, (bytearray, memoryview)):
        return bytes(body)
    raise InvalidInputError(
        "body",
        f"must be the raw bytes or text of the request, not {type(body).__name__}; "
        "parsed JSON cannot be verified",
    )


def unix_time(moment: object, field: str) -> float:
    """Signatures carry whole seconds, so a reading of a clock is rounded down to one."""
    if moment is None:
        return int(time.time())
    if isinstance(moment, datetime):
        moment = times.to_micros(moment, field) // times.SECOND
    if isinstance(moment, bool) or not isinstance(moment, (int, float)):
        raise InvalidInputError(field, "must be unix seconds or an aware datetime")
    if not 0 <= moment < _LATEST:
        raise InvalidInputError(field, "is out of range; give unix seconds, not milliseconds")
    return moment


def mac(key: bytes, prefix: str, body: bytes) -> bytes:
    """The HMAC-SHA256 of `<prefix>.<body>`."""
    state = hmac.HMAC(key, f"{prefix}.".encode(), "sha256")
    state.update(body)
    return state.digest()


def check_header(value: object, name: str) -> str:
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if value is None or value == "":
        raise VerificationError("malformed", f"the {name} header is missing")
    if not isinstance(value, str):
        kind = type(value).__name__
        raise VerificationError("malformed", f"the {name} header must be its value, not a {kind}")
    if len(value) > limits.SIGNATURE_HEADER:
        raise VerificationError(
            "malformed", f"the {name} header is over {limits.SIGNATURE_HEADER} characters"
        )
    return value


def check_timestamp(text: str) -> int:
    if not (text.isdigit() and text.isascii() and len(text) <= 18):
        raise VerificationError("malformed", "the signing time is not whole unix seconds")
    return int(text)


def check_match(expected: Sequence[str], given: Sequence[str]) -> None:
    for one in expected:
        for other in given:
            if other.isascii() and hmac.compare_digest(one, other):
                return
    raise VerificationError("mismatch", "no signature matches; check the secret and the raw body")


def check_age(signed_at: int, now: float, tolerance: float) -> None:
    if now - signed_at > tolerance:
        raise VerificationError("too_old", f"it was signed more than {tolerance:g} s ago")
    if signed_at - now > tolerance:
        raise VerificationError("too_new", f"it was signed more than {tolerance:g} s ahead")
