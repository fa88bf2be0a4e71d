"""How a webhook proves who is calling: checks of an OAuth2 login and of a client certificate."""

import re
import ssl

from hookpost._values import checks, limits, memory_file
from hookpost._webhooks import destinations
from hookpost._webhooks.addresses import AddressPolicy
from hookpost.errors import InvalidInputError
from hookpost.records import ClientCert, OAuth2

_PEM_BLOCK = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----([^-]*)-----END \1-----")
_PEM_LINE = re.compile(r".{1,64}")
_BASE64 = re.compile(r"[A-Za-z0-9+/]+=*")
_DAMAGED = "has a damaged certificate or key; copy both again, whole"


def check_auth(value: object, policy: AddressPolicy, stored: OAuth2 | None) -> OAuth2 | None:
    """An empty client secret keeps the stored one, but never sends it to another token URL."""
    if value is None:
        return None
    if not isinstance(value, OAuth2):
        raise InvalidInputError("auth", f"must be an OAuth2 or None, not {type(value).__name__}")
    kept = None if value.client_secret else stored
    try:
        auth = OAuth2(
            _token_url(value.token_url, policy),
            _required(value.client_id, "client_id"),
            _required((kept or value).client_secret, "client_secret"),
            None if value.scope is None else _scope(value.scope),
        )
    except InvalidInputError as error:
        raise InvalidInputError("auth", f"has a bad value: {error}") from None
    if kept and auth.token_url != kept.token_url:
        raise InvalidInputError("auth", "has a new token_url; give the client_secret again")
    return auth


def _token_url(value: object, policy: AddressPolicy) -> str:
    target = destinations.check(value, policy, "token_url")
    if target.login:
        raise InvalidInputError(
            "token_url", "holds a login; give it as client_id and client_secret"
        )
    return target.url


def _required(value: object, field: str) -> str:
    text = checks.text(value, field, limits.OAUTH2_FIELD).strip()
    if not text:
        raise InvalidInputError(field, "is empty")
    if not text.isprintable():
        raise InvalidInputError(field, "holds a line break or an invisible character; remove it")
    if checks.REDACTED in text:
        raise InvalidInputError(field, f"holds {checks.REDACTED}; give the real value")
    return text


def _scope(value: object) -> str | None:
    scope = " ".join(checks.text(value, "scope", limits.OAUTH2_FIELD).split())
    return _required(scope, "scope") if scope else None


def check_client_cert(value: object) -> ClientCert | None:
    """The certificates and the key as clean PEM text. One file with both may be given for each."""
    if value is None:
        return None
    if not isinstance(value, ClientCert):
        raise _bad_cert(f"must be a ClientCert or None, not {type(value).__name__}")
    cert_text, key_text = _pem_text(value.cert, "cert"), _pem_text(value.key, "key")
    if "BEGIN ENCRYPTED" in key_text or "4,ENCRYPTED" in key_text:
        raise _bad_cert("has an encrypted key; remove its passphrase with `openssl pkey`")
    chain, keys = _blocks(cert_text, "CERTIFICATE"), _blocks(key_text, "PRIVATE KEY")
    if not chain:
        raise _bad_cert("has no certificate in cert; give PEM text with BEGIN CERTIFICATE")
    if len(keys) != 1:
        raise _bad_cert("must have one private key in key; give PEM text with BEGIN PRIVATE KEY")
    cert, key = "".join(chain), keys[0]
    _check_pair(cert, key)
    return ClientCert(cert, key)


def _bad_cert(problem: str) -> InvalidInputError:
    return InvalidInputError("client_cert", problem)


def _pem_text(value: object, part: str) -> str:
    if not isinstance(value, (str, bytes)):
        raise _bad_cert(f"must have PEM text or bytes as its {part}, not {type(value).__name__}")
    if len(value) > limits.PEM:
        raise _bad_cert(f"has a {part} over the limit of {limits.PEM} characters")
    return value if isinstance(value, str) else value.decode("latin-1")


def _blocks(text: str, kind: str) -> list[str]:
    """The PEM blocks of one kind, laid out anew: pasting indents, joins or escapes their lines."""
    blocks = []
    for label, content in _PEM_BLOCK.findall(text):
        if label.endswith(kind):
            letters = "".join(content.replace("\\r", "").replace("\\n", "").split())
            if not _BASE64.fullmatch(letters):
                raise _bad_cert(_DAMAGED)
            lines = [
                f"-----BEGIN {label}-----",
                *_PEM_LINE.findall(letters),
                f"-----END {label}-----",
            ]
            blocks.append("\n".join(lines) + "\n")
    # Without an intermediate that was cut short, the pair would load and then fail each handshake.
    if text.count(f"{kind}-----") != 2 * len(blocks):
        raise _bad_cert(_DAMAGED)
    return blocks


def _check_pair(cert: str, key: str) -> None:
    with memory_file.holding((cert + key).encode()) as path:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(path, password="")
        except ssl.SSLError as error:
            if error.reason in (
                "KEY_VALUES_MISMATCH",
                "KEY_TYPE_MISMATCH",
                "NO_CERTIFICATE_ASSIGNED",
            ):
                raise _bad_cert("has a key that does not belong to its first certificate") from None
            if error.reason in ("EE_KEY_TOO_SMALL", "CA_KEY_TOO_SMALL", "CA_MD_TOO_WEAK"):
                raise _bad_cert("is too weak for TLS; issue a new one") from None
            raise _bad_cert(_DAMAGED) from None
