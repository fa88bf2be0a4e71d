"""Check what a caller gives for a webhook, and apply it to the webhook's row."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

import attrs
from msgspec.structs import replace

from hookpost._values import checks, limits, payload, signatures, urls
from hookpost._webhooks import destinations, filters, headers, logins, pacing, patterns, states
from hookpost._webhooks.addresses import AddressPolicy
from hookpost._webhooks.credentials import Credentials, Vault
from hookpost._webhooks.formats import Formats
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.formats._protocol import check_secret_for
from hookpost.records import WebhookState
from hookpost.storage import WebhookRow

Given = Mapping[str, Any]
"""Arguments by name, without those that were left out."""

_SEALED = frozenset({"url", "headers", "auth", "client_cert"})
_REASONS = {
    WebhookState.DISABLED: "it was disabled on request",
    WebhookState.SUSPENDED: "it was suspended",
}


@attrs.frozen
class Settings:
    vault: Vault
    addresses: AddressPolicy
    formats: Formats
    check_patterns: Callable[[list[str], Collection[str]], None]
    """The catalogue's check on new patterns, which also gets those that are stored."""
    check_filtered_types: Callable[[str | None, str | None], None]
    """Its check on a new filter, which also gets the one that is stored."""

    def applied(self, row: WebhookRow, given: Given, now: int) -> WebhookRow:
        """The row with these settings. If any is refused, nothing has changed."""
        if "format" in given:
            row = self._with_format(row, self.formats.check_key(given["format"]), now)
        if not _SEALED.isdisjoint(given):
            row = self._with_secrets(row, given)
        if "events" in given:
            wanted = patterns.check_patterns(given["events"])
            self.check_patterns(wanted, json.loads(row.patterns))
            row = replace(row, patterns=json.dumps(wanted))
        if "filter" in given:
            checked = filters.check_filter(given["filter"])
            self.check_filtered_types(checked, row.event_filter)
            row = replace(row, event_filter=checked)
        if "description" in given:
            text = checks.text(given["description"], "description", limits.DESCRIPTION)
            row = replace(row, description=text)
        if "metadata" in given:
            row = replace(row, metadata=_check_metadata(given["metadata"]))
        if "rate_limit" in given:
            row = pacing.with_rate(row, pacing.check_rate(given["rate_limit"]), now)
        if "state" in given:
            state = checks.choice(given["state"], "state", WebhookState)
            row = states.moved_to(row, state, now, _REASONS.get(state, ""))
        return replace(row, updated_at=now)

    def credentials(self, row: WebhookRow) -> Credentials:
        return self.vault.open(row.sealed, row.url)

    def sealed(self, row: WebhookRow, credentials: Credentials) -> WebhookRow:
        hides_path = self.vault.encrypts and credentials.url
        return replace(
            row,
            url=urls.origin(credentials.url) if hides_path else credentials.url,
            sealed=self.vault.seal(credentials),
            shown_headers=json.dumps(headers.shown(credentials.headers)),
            has_login=int(bool(credentials.login)),
        )

    def _with_format(self, row: WebhookRow, key: str | None, now: int) -> WebhookRow:
        if key == row.format_key:
            return row
        format, secrets = self.formats.of_webhook(key), self.credentials(row).signing_secrets(now)
        if len(secrets) > 1 and not format.supports_grace:
            raise InvalidInputError(
                "format", "has room for one signature; first let the secret's grace end"
            )
        for secret in secrets:
            try:
                check_secret_for(format, secret)
            except InvalidInputError as error:
                raise InvalidInputError(
                    "format",
                    f"cannot sign with this webhook's secret ({error}); first rotate to a secret "
                    "that fits, and let any grace end",
                ) from None
        return replace(row, format_key=key)

    def _with_secrets(self, row: WebhookRow, given: Given) -> WebhookRow:
        old = new = self.credentials(row)
        if "url" in given:
            url, login = destinations.check(given["url"], self.addresses)
            if old.url and urls.origin(url) != urls.origin(old.url):
                # What was meant for one origin must never be sent to another.
                new = attrs.evolve(new, headers={}, login=None, auth=None, client_cert=None)
            new = attrs.evolve(new, url=url, login=new.login if login is None else login)
            if url != old.url:
                row = replace(states.without_failures(row), is_slow=0)
        if "headers" in given:
            signed_names = self.formats.signed_names[self.formats.of_webhook(row.format_key).name]
            new = attrs.evolve(new, headers=headers.check_custom(given["headers"], signed_names))
        if "auth" in given:
            new = attrs.evolve(new, auth=logins.check_auth(given["auth"], self.addresses, new.auth))
        if "client_cert" in given:
            new = attrs.evolve(new, client_cert=logins.check_client_cert(given["client_cert"]))
        _check_one_authorization(new)
        return row if new == old else self.sealed(row, new)


def secret_for(format: WireFormat, given: object) -> str:
    secret = format.new_secret() if given is None else signatures.check_secret(given)
    check_secret_for(format, secret)
    return secret


def _check_one_authorization(credentials: Credentials) -> None:
    in_headers = "authorization" in map(str.lower, credentials.headers)
    if credentials.login and in_headers:
        raise InvalidInputError(
            "headers", "hold Authorization, and the URL has credentials; keep one of the two"
        )
    if credentials.auth and (credentials.login or in_headers):
        other = "the URL's credentials" if credentials.login else "the Authorization header"
        raise InvalidInputError("auth", f"and {other} would both log in; keep one of the two")


def _check_metadata(value: object) -> str:
    if value is not None and not isinstance(value, Mapping):
        raise InvalidInputError("metadata", f"must be a dict, not {type(value).__name__}")
    return payload.serialise(value or {}, "metadata", limits.METADATA_BYTES).decode()
