"""A stored webhook as the record that the host sees."""

import contextlib
import json
from uuid import UUID

from hookpost._values import ids
from hookpost._values.times import to_datetime, to_optional_datetime
from hookpost._webhooks.credentials import Credentials, Vault
from hookpost.errors import StorageError
from hookpost.records import Webhook, WebhookState
from hookpost.storage import WebhookRow


def webhook(row: WebhookRow, vault: Vault, now: int) -> Webhook:
    credentials = Credentials("", {}, None, url=row.url)
    # A process without the key can still list webhooks, less what is encrypted.
    with contextlib.suppress(StorageError):
        credentials = vault.open(row.sealed, row.url) if row.sealed else credentials
    auth = None
    if (login := credentials.auth) is not None:
        auth = {"token_url": login.token_url, "client_id": login.client_id, "scope": login.scope}
    in_grace = len(credentials.signing_secrets(now)) > 1
    return Webhook(
        id=UUID(row.id),
        url=credentials.url,
        events=tuple(json.loads(row.patterns)),
        tenant=row.tenant or None,
        state=WebhookState(row.state),
        headers=json.loads(row.shown_headers),
        has_credentials=bool(row.has_login),
        description=row.description,
        metadata=json.loads(row.metadata),
        rate_limit=row.rate_limit,
        consecutive_failures=row.failures,
        failing_since=to_optional_datetime(row.failing_since),
        disabled_reason=row.disabled_reason,
        created_at=to_datetime(ids.time_of(row.stamp)),
        updated_at=to_datetime(row.updated_at),
        filter=None if row.event_filter is None else json.loads(row.event_filter),
        format=row.format_key,
        auth=auth,
        has_client_cert=credentials.client_cert is not None,
        grace_until=to_datetime(credentials.grace_until) if in_grace else None,
        missed_since=to_optional_datetime(row.missed_since),
    )
