"""Why an attempt failed, and what the receiver's owner can do about it."""

import re
from typing import NamedTuple

from hookpost import WebhookDelivery


class Advice(NamedTuple):
    cause: str
    remedy: str


_REFUSED_LOGIN = (
    "Check that it verifies with this webhook's signing secret, that it gets the login it expects, "
    "and that no firewall or CSRF check stands in the way."
)
_UNAVAILABLE = "Check that it is running, and that the proxy in front of it can reach it."
_BY_STATUS = {
    401: Advice("The receiver did not accept the credentials", _REFUSED_LOGIN),
    403: Advice("The receiver refused access", _REFUSED_LOGIN),
    404: Advice("The receiver has nothing at this path", "Check the URL for a slip."),
    405: Advice("The receiver does not take POST at this path", "Check the URL, or allow POST."),
    410: Advice(
        "The receiver said that this URL is gone for good",
        "That answer disables a webhook. If it was a mistake, fix it and enable the webhook.",
    ),
    413: Advice("The receiver found the request too large", "Raise its limit on a body's size."),
    429: Advice("The receiver asked for fewer requests", "Give this webhook a lower rate limit."),
    502: Advice("The receiver was not available", _UNAVAILABLE),
    503: Advice("The receiver was not available", _UNAVAILABLE),
    504: Advice("The receiver was not available", _UNAVAILABLE),
}
_REJECTED = Advice(
    "The receiver rejected the request",
    "Its response, below, may say why. It must answer with a 2xx status.",
)
_CRASHED = Advice(
    "The receiver failed while it handled the request",
    "Look in its own logs, at the time of this attempt.",
)

# The first pattern that matches an attempt's `error` gives the advice. Some stored rows have
# OpenSSL's own words.
_BY_ERROR = {
    r"tls:.*(not speak|WRONG_VERSION_NUMBER)": Advice(
        "The server does not speak HTTPS on this port",
        "Check the port in the URL, or turn on HTTPS there.",
    ),
    r"tls:.*client certificate": Advice(
        "The server wants a client certificate that it trusts",
        "Give this webhook one in its settings, or check the one that it has.",
    ),
    r"tls:.*expired": Advice("The server's certificate has expired", "Renew it."),
    r"tls:.*(another name|mismatch)": Advice(
        "The server's certificate is for another name",
        "Use the host name that it was issued for, or get one for this name.",
    ),
    r"tls:.*certificate": Advice(
        "The server's certificate is not trusted",
        "Use one from a public authority, and have the server send its whole chain.",
    ),
    r"tls:": Advice(
        "No secure connection could be made",
        "Check that the server speaks HTTPS on this port, with TLS 1.2 or later.",
    ),
    r"timeout:": Advice(
        "The receiver did not answer in time",
        "Have it answer at once and do slow work afterwards. A firewall can also cause this.",
    ),
    r"dns:": Advice(
        "The host name could not be found",
        "Check its spelling, and that it has a public DNS record.",
    ),
    r"connection:": Advice(
        "The connection was refused or dropped",
        "Check that the receiver is running on this port, and can be reached from the internet.",
    ),
    r"protocol:": Advice(
        "The answer was not valid HTTP",
        "Check that the URL's scheme and port lead to a web server.",
    ),
    r"blocked:": Advice(
        "Requests cannot be sent to this address",
        "Use an https URL that leads to a public address.",
    ),
    r"auth:": Advice(
        "No OAuth2 token could be obtained",
        "Check the token URL, the client ID, the secret and the scope in this webhook's settings.",
    ),
    r"lost:": Advice(
        "This attempt was interrupted on our side",
        "The request may have arrived. There is nothing to fix at the receiver.",
    ),
    r"cancelled:": Advice(
        "This attempt was not made",
        "The webhook had stopped taking events, or the event was cancelled.",
    ),
}
_OUR_FAULT = Advice(
    "The request could not be sent, through a fault on our side",
    "There is nothing to fix at the receiver.",
)


def about(failed: WebhookDelivery) -> Advice:
    status = failed.response_status
    if status is None:
        # The origin at an error's end is the customer's text, and must not pick the advice.
        error = re.sub(r"https?://\S+", "", failed.error or "")
        found = (one for pattern, one in _BY_ERROR.items() if re.match(pattern, error, re.I))
        return next(found, _OUR_FAULT)
    if 300 <= status < 400:
        target = (failed.response_headers or {}).get("location")
        return Advice(
            f"The receiver redirected the request{f' to {target}' if target else ''}",
            "Redirects are not followed. Change the webhook's URL to the final address.",
        )
    return _BY_STATUS.get(status, _CRASHED if status >= 500 else _REJECTED)
