"""The secret parts of a webhook, and how they are sealed for storage."""

import json
from typing import TYPE_CHECKING

import attrs

from hookpost._values import checks
from hookpost.errors import InvalidInputError, StorageError
from hookpost.records import ClientCert, OAuth2

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


@attrs.frozen(repr=False)
class Credentials:
    secret: str
    headers: dict[str, str]
    login: str | None
    old_secret: str | None = None
    grace_until: int = 0
    auth: OAuth2 | None = None
    client_cert: ClientCert | None = None
    url: str = ""
    """The whole URL, whose path may be a secret."""

    def signing_secrets(self, now: int) -> tuple[str, ...]:
        if self.old_secret is not None and now < self.grace_until:
            return self.old_secret, self.secret
        return (self.secret,)


class Vault:
    """Seals credentials as JSON, which it encrypts if it has keys."""

    def __init__(self, keys: object) -> None:
        listed = checks.items(keys, "encryption_keys", 100)
        self._fernet = _make_fernet(listed) if listed else None

    @property
    def encrypts(self) -> bool:
        return self._fernet is not None

    def seal(self, credentials: Credentials) -> str:
        plain = json.dumps(attrs.asdict(credentials))
        return self._fernet.encrypt(plain.encode()).decode() if self._fernet else plain

    def open(self, sealed: str, stored_url: str) -> Credentials:
        fields = json.loads(self._decrypt(sealed) if is_encrypted(sealed) else sealed)
        if fields.get("auth"):
            fields["auth"] = OAuth2(**fields["auth"])
        if fields.get("client_cert"):
            fields["client_cert"] = ClientCert(**fields["client_cert"])
        # The first storage format kept the URL only beside what is sealed.
        return Credentials(**{"url": stored_url, **fields})

    def _decrypt(self, token: str) -> bytes:
        if self._fernet is None:
            raise StorageError("a webhook's secret is encrypted; pass its key in encryption_keys")
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(token)
        except InvalidToken:
            raise StorageError(
                "none of encryption_keys decrypts a webhook's secret; add the key that encrypted it"
            ) from None


def is_encrypted(sealed: str) -> bool:
    return not sealed.startswith("{")


def _make_fernet(keys: list[str | bytes]) -> "MultiFernet":
    try:
        from cryptography.fernet import Fernet, MultiFernet
    except ImportError:
        raise InvalidInputError(
            "encryption_keys", 'need the crypto extra: pip install "hookpost[crypto]"'
        ) from None
    try:
        return MultiFernet([Fernet(key.strip()) for key in keys])
    except (ValueError, TypeError, AttributeError):
        raise InvalidInputError(
            "encryption_keys", "must be Fernet keys; make one with Fernet.generate_key()"
        ) from None
