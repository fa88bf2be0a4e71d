"""Turn a job into a signed request, or say why this worker cannot."""

from functools import lru_cache, partial

from hookpost._http.endpoint import Endpoint
from hookpost._http.messages import Request
from hookpost._values.times import SECOND
from hookpost._webhooks import headers
from hookpost._webhooks.credentials import Vault, is_encrypted
from hookpost._webhooks.formats import Formats
from hookpost.errors import StorageError
from hookpost.formats import Outgoing, WireFormat
from hookpost.storage import EventRow, JobRow, WebhookRow


class CannotSendError(Exception):
    """This worker cannot make the request, though another may."""


class Signer:
    def __init__(self, formats: Formats, vault: Vault) -> None:
        self.formats = formats
        self._endpoint = lru_cache(maxsize=16_384)(partial(_endpoint, vault))

    def check_webhook(self, webhook: WebhookRow) -> None:
        """Raise if no job at all can be sent to this webhook."""
        key = webhook.format_key
        if key is not None and key not in self.formats.by_key:
            raise CannotSendError(
                f"it names the format {key!r}, which is not in this worker's formats"
            )
        self.endpoint(webhook, self.formats.of_webhook(key).name)

    def format_of(self, job: JobRow, event: EventRow, webhook: WebhookRow) -> WireFormat:
        if webhook.format_key is not None:
            return self.formats.by_key[webhook.format_key]
        name = job.default_format(event)
        if name not in self.formats.by_name:
            raise CannotSendError(
                f"their format is {name}, and this worker's is {self.formats.default.name}"
            )
        return self.formats.by_name[name]

    def endpoint(self, webhook: WebhookRow, format_name: str) -> Endpoint:
        signed_names = self.formats.signed_names[format_name]
        return self._endpoint(webhook.id, webhook.url, webhook.sealed, signed_names)


def sign(
    id: str,
    event: EventRow,
    endpoint: Endpoint,
    format: WireFormat,
    *,
    body: bytes,
    wire_id: str,
    idempotency_key: str,
    now: int,
) -> Request:
    secrets = endpoint.credentials.signing_secrets(now)
    message = Outgoing(body, secrets, now // SECOND, wire_id, event.type, id, idempotency_key)
    signed = headers.signed_by(format, message)
    if event.is_example:
        signed["X-Test-Event"] = "true"
    return Request(id, endpoint, signed, body)


def _endpoint(
    vault: Vault, id: str, url: str, sealed: str, signed_names: frozenset[str]
) -> Endpoint:
    try:
        credentials = vault.open(sealed, url)
        return Endpoint.of(id, credentials, signed_names, secret_path=is_encrypted(sealed))
    except StorageError as error:
        raise CannotSendError(str(error)) from None
    except Exception as error:
        # One damaged row must not hold up the others, and the error's text could hold a secret.
        raise CannotSendError(f"its settings cannot be read ({type(error).__name__})") from None
