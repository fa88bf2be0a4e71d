"""The methods that manage webhooks."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from uuid import UUID

from hookpost._api.base import Methods, listing_limit, listing_twin, page_limit, search_text, twin
from hookpost._history import pages
from hookpost._history import webhooks as listings
from hookpost._stored import lookups, receipts
from hookpost._values import checks, ids, times
from hookpost._values.checks import UNSET, Key, Unset
from hookpost._values.ids import Id
from hookpost._values.times import Duration
from hookpost._webhooks import states, views
from hookpost.errors import ConflictError
from hookpost.formats import WireFormat
from hookpost.records import ClientCert, OAuth2, Page, Webhook, WebhookState
from hookpost.storage import Span, WebhookRow


class WebhookMethods(Methods):
    def create_webhook(
        self,
        url: str,
        *,
        events: str | Iterable[str] = ("*",),
        tenant: Key | None = None,
        headers: Mapping[str, str] | None = None,
        description: str = "",
        metadata: Mapping[str, Any] | None = None,
        secret: str | None = None,
        rate_limit: float | None = None,
        id: Id | None = None,
        filter: Mapping[str, Any] | None = None,
        format: str | None = None,
        auth: OAuth2 | None = None,
        client_cert: ClientCert | None = None,
        request_key: Key | None = None,
    ) -> tuple[Webhook, str]:
        """Register a receiver. Returns the webhook and its secret, which is never shown again.

        Args:
            url: Where to POST. A `user:password@` in it is sent as Basic auth.
            events: Exact types, prefixes such as `order.*`, or `*`.
            tenant: Whose events it gets. `None` is a tenant like any other.
            headers: Sent with every request, and as secret as the secret.
            description: Text for people.
            metadata: A JSON object for the host's own use.
            secret: An existing secret to keep. The default is a random one.
            rate_limit: Attempts per second, over all workers together.
            id: An existing id to keep. One that is or was in use is a `ConflictError`.
            filter: Only the events that match it are queued.
            format: A name from `Dispatcher(formats=…)`.
            auth: A login whose token is sent with every request.
            client_cert: Offered to this receiver alone.
            request_key: For a day, a repeat with this key acts no further, and returns what the
                first call did. `rotate_secret`, `replay`, `ping` and `recover` take one too.
        """
        optional = {
            "headers": headers,
            "metadata": metadata,
            "rate_limit": rate_limit,
            "filter": filter,
            "format": format,
            "auth": auth,
            "client_cert": client_cert,
        }
        given: dict[str, Any] = {"url": url, "events": events, "description": description}
        given |= {name: value for name, value in optional.items() if value is not None}
        self._scope.check_settings(given)
        owner = self._scope.tenant(tenant)
        row, secret = self._engine.manager.create(
            owner,
            given,
            id=None if id is None else ids.parse(id, "id"),
            secret=secret,
            most=self._scope.most_webhooks,
            receipt=receipts.id_for(request_key, "create_webhook", owner, self._scope.callers),
        )
        return self._shown(row), secret

    def get_webhook(self, id: Id) -> Webhook:
        """Return a webhook, or raise `NotFoundError`."""
        found = self._scope.id("webhook", id, "id")
        return self._shown(self._database.read(lambda tx: lookups.webhook(tx, found)))

    def webhooks(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        limit: int | None = None,
        before: Id | None = None,
    ) -> Iterator[Webhook]:
        """List webhooks, newest first. Without `tenant` it lists those of all tenants."""
        span = Span(ids.FIRST, self._cursor(before), listing_limit(limit))
        return pages.to_the_end(partial(self._page, self._scope.filter(tenant), None), span)

    def webhook_page(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        search: str | None = None,
        limit: int = 25,
        before: Id | None = None,
    ) -> Page[Webhook]:
        """One page of `webhooks`, for a bounded amount of work.

        `search` finds part of a tenant, of a URL's host or of a description, in any letter case.
        It also takes a webhook's id, or a URL, which finds the webhooks at that host.
        """
        span = Span(ids.FIRST, self._cursor(before), page_limit(limit))
        page = self._page(self._scope.filter(tenant), search_text(search), span)
        return Page(page.data, page.next and str(UUID(page.next)))

    def update_webhook(
        self,
        id: Id,
        *,
        url: str | Unset = UNSET,
        events: str | Iterable[str] | Unset = UNSET,
        headers: Mapping[str, str] | Unset | None = UNSET,
        description: str | Unset = UNSET,
        metadata: Mapping[str, Any] | Unset | None = UNSET,
        rate_limit: float | Unset | None = UNSET,
        state: WebhookState | str | Unset = UNSET,
        filter: Mapping[str, Any] | Unset | None = UNSET,
        format: str | Unset | None = UNSET,
        auth: OAuth2 | Unset | None = UNSET,
        client_cert: ClientCert | Unset | None = UNSET,
        if_state: WebhookState | str | None = None,
    ) -> Webhook:
        """Change what is given, and return the webhook. `None` removes a setting.

        A move to another origin drops the headers, the URL's credentials, `auth` and
        `client_cert`, unless this call gives them again. Within an origin they stay, and
        `https://@host/` removes the credentials. An `auth` with an empty secret keeps the stored
        secret, unless its `token_url` is new.

        With `if_state`, a webhook in any other state is a `ConflictError`, and stays as it is.
        """
        arguments = {
            "url": url,
            "events": events,
            "headers": headers,
            "description": description,
            "metadata": metadata,
            "rate_limit": rate_limit,
            "state": state,
            "filter": filter,
            "format": format,
            "auth": auth,
            "client_cert": client_cert,
        }
        given = {name: value for name, value in arguments.items() if value is not UNSET}
        found = self._scope.id("webhook", id, "id")
        self._scope.check_settings(given)
        expected = None if if_state is None else checks.choice(if_state, "if_state", WebhookState)

        def check(row: WebhookRow) -> None:
            self._scope.check_change(row)
            if expected not in (None, row.state):
                raise ConflictError(f"the webhook is {row.state} now, and not {expected}")

        if state is not UNSET:
            # What a crash left unended at a closed webhook must not come back to life.
            self._engine.end_work(found)
        row = self._engine.manager.update(found, given, check)
        if states.is_open(row):
            self._engine.worker.wake([found])
        elif state is not UNSET:
            self._engine.end_work(found)
            row = self._database.read(lambda tx: lookups.webhook(tx, found))
        return self._shown(row)

    def delete_webhook(self, id: Id) -> None:
        """End its queued work and erase its secret. Its log stays readable until it is pruned."""
        found = self._scope.id("webhook", id, "id")
        self._engine.manager.delete(found, self._scope.check_change)
        self._engine.end_work(found)
        self._database.storage.scrub(thorough=False)

    def rotate_secret(
        self,
        id: Id,
        *,
        grace: Duration = 0,
        secret: str | None = None,
        request_key: Key | None = None,
    ) -> str:
        """Replace the secret, and return the new one. Every attempt that starts later uses it.

        Args:
            id: The webhook.
            grace: For so long, the secret that is replaced signs too, ahead of the new one.
            secret: The new secret. The default is a random one.
            request_key: As for `create_webhook`.
        """
        found = self._scope.id("webhook", id, "id")
        receipt = receipts.id_for(request_key, "rotate_secret", found)
        span = times.to_span(grace, "grace")
        return self._engine.manager.rotate(found, span, secret, self._scope.check_change, receipt)

    def end_grace(self, id: Id) -> None:
        """Stop signing with the secret that a rotation replaced, without waiting for its grace."""
        self._engine.manager.end_grace(
            self._scope.id("webhook", id, "id"), self._scope.check_change
        )

    def formats(self) -> dict[str, WireFormat]:
        """The formats that a webhook may name."""
        return dict(self._engine.formats.by_key)

    def default_format(self) -> WireFormat:
        """The format of a webhook that names none."""
        return self._engine.formats.default

    acreate_webhook = twin(create_webhook)
    aget_webhook = twin(get_webhook)
    awebhooks = listing_twin(webhooks)
    awebhook_page = twin(webhook_page)
    aupdate_webhook = twin(update_webhook)
    adelete_webhook = twin(delete_webhook)
    arotate_secret = twin(rotate_secret)
    aend_grace = twin(end_grace)

    def _shown(self, row: WebhookRow) -> Webhook:
        vault = self._engine.manager.settings.vault
        return self._scope.shown_webhook(views.webhook(row, vault, self._database.now()))

    def _cursor(self, before: Id | None) -> str:
        return ids.LAST if before is None else self._scope.id("webhook", before, "before")

    def _page(self, tenant: str | None, search: str | None, span: Span) -> Page[Webhook]:
        page = self._database.read(lambda tx: listings.page(tx, tenant, search, span))
        return Page([self._shown(row) for row in page.data], page.next)
