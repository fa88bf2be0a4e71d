"""The part of a message that is for the host, and is kept from its customers."""

import re

# It is the last clause, and names the dispatcher or one of its options.
_FOR_THE_HOST = re.compile(r"; [^;]*\b(Dispatcher|allow_networks|allow_http|ca_file)\b.*", re.S)


def without_advice(message: str) -> str:
    return _FOR_THE_HOST.sub("", message)
