"""The ways in which a receiver may write a secret that it echoes."""

import html
import json
from urllib.parse import quote

# What common JSON encoders escape beyond the need, which changes most secrets in base64.
_JSON_ESCAPES = (
    {"/": "\\/"},  # PHP
    {sign: f"\\u{ord(sign):04x}" for sign in "<>&"},  # Go and Rails
    {sign: f"\\u{ord(sign):04x}" for sign in "<>&'="},  # Gson
    {sign: f"\\u{ord(sign):04X}" for sign in "<>&'+`"} | {'\\"': "\\u0022"},  # .NET
)


def of(secret: str) -> set[bytes]:
    """The secret as it is, and as it reads in JSON, in a URL and in HTML."""
    in_json = json.dumps(secret)[1:-1]
    texts = {secret, in_json, html.escape(secret), quote(secret, "", errors="surrogateescape")}
    for escapes in _JSON_ESCAPES:
        text = in_json
        for sign, escape in escapes.items():
            text = text.replace(sign, escape)
        texts.add(text)
    return {text.encode(errors="surrogateescape") for text in texts}
