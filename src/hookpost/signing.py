"""Sign and verify `t=<unix seconds>,v1=<hex>` headers."""

from collections.abc import Sequence
from typing import Literal

from hookpost._values import signatures, timestamped
from hookpost._values.signatures import Body, Moment
from hookpost._values.times import Duration, to_seconds

__all__ = ["sign", "verify"]


def sign(body: Body, secret: str | Sequence[str], *, timestamp: Moment | None = None) -> str:
    """Return the signature header for `body`, with one `v1` for each secret.

    Args:
        body: The raw request body. Text is taken as UTF-8.
        secret: The whole secret, prefix included, or a list of them.
        timestamp: Unix seconds or an aware datetime. The default is now.
    """
    return timestamped.header(
        signatures.check_body(body),
        signatures.check_secrets(secret),
        int(signatures.unix_time(timestamp, "timestamp")),
    )


def verify(
    body: Body,
    header: str | bytes | None,
    secret: str | Sequence[str],
    *,
    tolerance: Duration = 300,
    now: Moment | None = None,
) -> Literal[True]:
    """Return `True` if `header` signs `body`, and raise if it does not.

    Args:
        body: The raw request body, before any parsing.
        header: The signature header's value, or `None` if the request had none.
        secret: The webhook's secret, or a list of which any may match.
        tolerance: How far the signing time may lie from `now`, either way.
        now: Unix seconds or an aware datetime. The default is the real time.

    Raises:
        VerificationError: The request is not authentic. Its `reason` says why.
        InvalidInputError: The caller made a mistake, such as an empty secret.
    """
    timestamped.check(
        signatures.check_body(body),
        header,
        signatures.check_secrets(secret),
        signatures.unix_time(now, "now"),
        to_seconds(tolerance, "tolerance"),
    )
    return True
