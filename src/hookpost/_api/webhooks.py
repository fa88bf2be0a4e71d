"""The methods that manage webhooks."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hookpost._api.base import Methods, page
from hookpost._queue import history, lookups, views, webhooks
from hookpost._values import ids, times
from hookpost._values.checks import UNSET, Key, Unset
from hookpost._values.ids import Id
from hookpost._values.times import Duration
from hookpost._webhooks import states
from hookpost.records import Webhook, WebhookState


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
        """
        row, secret = webhooks.create(
            self._context,
            self._scope.tenant(tenant),
            None if id is None else ids.parse(id, "id"),
            secret,
            {
                "url": url,
                "events": events,
                "headers": headers,
                "description": description,
                "metadata": metadata,
                "rate_limit": rate_limit,
            },
        )
        return views.webhook(row), secret

    def get_webhook(self, id: Id) -> Webhook:
        """Return a webhook, or raise `NotFoundError`."""
        found = self._scope.id("webhook", id, "id")
        return views.webhook(self._context.read(lambda tx: lookups.webhook(tx, found)))

    def webhooks(
        self,
        *,
        tenant: Key | Unset | None = UNSET,
        limit: int | None = None,
        before: Id | None = None,
    ) -> Iterator[Webhook]:
        """List webhooks, newest first. Without `tenant` it lists those of all tenants."""
        stamp = None
        if before is not None:
            last = self._scope.id("webhook", before, "before")
            stamp = self._context.read(lambda tx: lookups.webhook(tx, last, or_deleted=True)).stamp
        return history.webhooks(self._context, self._scope.filter(tenant), page(limit, stamp))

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
    ) -> Webhook:
        """Change what is given, and return the webhook.

        A move to another origin drops the headers and URL credentials, unless this call gives
        them again. Within an origin they stay; `https://@host/` removes the credentials.
        `state` is `active`, `paused` or `disabled`.
        """
        found = self._scope.id("webhook", id, "id")
        if state is not UNSET:
            # What a crash left uncancelled at a disabled webhook must not come back to life.
            self._engine.end_work(found)
        row = webhooks.update(
            self._context,
            found,
            {
                "url": url,
                "events": events,
                "headers": headers,
                "description": description,
                "metadata": metadata,
                "rate_limit": rate_limit,
                "state": state,
            },
        )
        if states.is_open(row):
            self._engine.worker.wake([row.id])
        else:
            self._engine.end_work(row.id)
        return views.webhook(row)

    def delete_webhook(self, id: Id) -> None:
        """End its queued work and erase its secret. Its log stays readable until it is pruned."""
        found = self._scope.id("webhook", id, "id")
        webhooks.delete(self._context, found)
        self._engine.end_work(found)

    def rotate_secret(self, id: Id, *, grace: Duration = 0, secret: str | None = None) -> str:
        """Replace the secret, and return the new one. Every attempt that starts later uses it.

        Args:
            id: The webhook.
            grace: For so long, the secret that is replaced signs too, ahead of the new one.
            secret: The new secret. The default is a random one.
        """
        found = self._scope.id("webhook", id, "id")
        return webhooks.rotate(self._context, found, times.to_span(grace, "grace"), secret)
