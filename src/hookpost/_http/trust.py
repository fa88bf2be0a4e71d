"""The certificate authorities that are trusted: the system's, certifi's and the host's own."""

import contextlib
import glob
import os
import re
import ssl
from pathlib import Path

from hookpost._values import limits
from hookpost.errors import InvalidInputError

_CERTIFICATE = re.compile(
    rb"-----BEGIN (?:TRUSTED )?CERTIFICATE-----[^-]+-----END (?:TRUSTED )?CERTIFICATE-----"
)
# OpenSSL reads only those files of a folder that are named for a hash.
_HASHED_NAME = "[0-9a-f]" * 8 + ".[0-9]"


def read_ca_file(value: object) -> bytes:
    if not isinstance(value, (str, os.PathLike)):
        raise InvalidInputError("ca_file", f"must be a path, not {type(value).__name__}")
    try:
        with open(value, "rb") as file:
            content = file.read(limits.CA_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not a valid path"
        raise InvalidInputError("ca_file", f"could not be read: {cause}") from None
    if len(content) > limits.CA_FILE_BYTES:
        raise InvalidInputError("ca_file", f"is over the limit of {limits.CA_FILE_BYTES} bytes")
    certificates = _certificates_in(content)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=certificates.decode())
    except (ssl.SSLError, ValueError):
        raise InvalidInputError("ca_file", "must hold one or more certificates as PEM") from None
    return certificates


def authorities(certifi_path: str, extra: bytes) -> bytes:
    """All trusted certificates as PEM."""
    system = ssl.get_default_verify_paths()
    paths = [Path(certifi_path)]
    if system.cafile:
        paths.append(Path(system.cafile))
    if system.capath:
        # `Path.glob` may import on first use, and a fork could catch that half way.
        names = glob.glob(_HASHED_NAME, root_dir=system.capath)
        paths += [Path(system.capath, name) for name in names]
    contents = [extra]
    for path in paths:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            contents.append(path.read_bytes())
    return _certificates_in(b"\n".join(contents))


def _certificates_in(content: bytes) -> bytes:
    """Each certificate once, without the text around it."""
    return b"\n".join(dict.fromkeys(_CERTIFICATE.findall(content)))
