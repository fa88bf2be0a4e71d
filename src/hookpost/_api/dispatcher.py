"""`Dispatcher`: its options, its views of one tenant, and its upkeep."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import partial

import httpx

from hookpost._api import options
from hookpost._api.base import twin
from hookpost._api.deliveries import DeliveryMethods
from hookpost._api.engine import Engine
from hookpost._api.publishing import PublishingMethods
from hookpost._api.running import RunningMethods
from hookpost._api.scope import AllTenants, Customer, OneTenant
from hookpost._api.webhooks import WebhookMethods
from hookpost._events import erasing, pruning
from hookpost._events.catalogue import Catalogue
from hookpost._events.publishing import Publisher
from hookpost._http.options import HttpOptions
from hookpost._queue import calls, ending
from hookpost._queue.retries import RetryPolicy
from hookpost._queue.rules import Rules
from hookpost._queue.signing import Signer
from hookpost._stored.database import Database, then_rest
from hookpost._values import checks, limits, times
from hookpost._values.checks import Key
from hookpost._values.process import PerProcess
from hookpost._values.times import Duration
from hookpost._webhooks.addresses import AddressPolicy, Network
from hookpost._webhooks.credentials import Vault
from hookpost._webhooks.formats import Formats
from hookpost._webhooks.managing import Manager
from hookpost._webhooks.settings import Settings
from hookpost._worker.worker import Worker, WorkerOptions
from hookpost.errors import DeletedError
from hookpost.formats import TimestampedFormat, WireFormat
from hookpost.records import Alert, ClientCert, EventType, Webhook, WebhookDelivery
from hookpost.storage import EventMatch, Storage

_FORMAT = TimestampedFormat()
_RETRY = RetryPolicy()


class TenantView(WebhookMethods, PublishingMethods, DeliveryMethods):
    """The webhook, event and delivery methods of a `Dispatcher`, for one tenant.

    Another tenant's record is a `NotFoundError`.
    """


class Dispatcher(WebhookMethods, PublishingMethods, DeliveryMethods, RunningMethods):
    """Stores, signs, sends, retries and logs webhooks. Threads and forked children may share it.

    Every duration is seconds or a `timedelta`. Every method that touches the storage has a twin
    for async hosts, with an `a` in front. A listing's twin is an async iterator.

    Args:
        storage: Where webhooks, events and the log are kept.
        format: The envelope and headers on the wire.
        formats: More formats, by the names that a webhook may choose them with.
        event_types: The catalogue. With one, an unknown type or pattern is refused.
        retry: When a failed attempt is tried again.
        timeout: One deadline over a whole attempt, from name look-up to the last byte.
        concurrency: Requests in flight, per worker.
        allow_http: Admit `http` URLs.
        allow_networks: Non-public ranges to admit, such as `["127.0.0.0/8"]`.
        max_payload_bytes: The largest request body.
        max_response_body_bytes: How much of a response's body the log keeps.
        max_response_header_bytes: How much of its headers the log keeps.
        ca_file: A PEM file of authorities to trust beside the usual ones.
        client_cert: Offered to every receiver that asks for one, and has none of its own.
        proxy: An egress proxy's URL. Proxy variables in the environment are ignored.
        transport: Any async httpx transport. It then owns the dialling, and so the address check.
        clock: Returns an aware datetime, which rules every stored and signed time.
        retention: The age at which a worker deletes finished events. The default is never.
        disable_after: How long a webhook may fail before it is disabled. `None` is for ever.
        encryption_keys: Fernet keys for secrets at rest. The first encrypts, and any decrypts.
        on_delivery: Gets each finished `WebhookDelivery`. It may be async.
        on_disabled: Gets the `Webhook` that a worker has disabled. It may be async.
        on_alert: Gets each `Alert`, and gets it again later if it raises. It may be async.
    """

    def __init__(
        self,
        storage: Storage,
        *,
        format: WireFormat = _FORMAT,
        formats: Mapping[str, WireFormat] | None = None,
        event_types: Iterable[EventType] | None = None,
        retry: RetryPolicy = _RETRY,
        timeout: Duration = 15,
        concurrency: int = 250,
        allow_http: bool = False,
        allow_networks: str | Iterable[str | Network] = (),
        max_payload_bytes: int = limits.PAYLOAD_BYTES,
        max_response_body_bytes: int = 16 * 1024,
        max_response_header_bytes: int = 4 * 1024,
        ca_file: str | os.PathLike[str] | None = None,
        client_cert: ClientCert | None = None,
        proxy: str | None = None,
        transport: httpx.AsyncBaseTransport | None = None,
        clock: Callable[[], datetime] | None = None,
        retention: Duration | None = None,
        disable_after: Duration | None = timedelta(days=5),
        encryption_keys: str | bytes | Iterable[str | bytes] = (),
        on_delivery: Callable[[WebhookDelivery], object] | None = None,
        on_disabled: Callable[[Webhook], object] | None = None,
        on_alert: Callable[[Alert], object] | None = None,
    ) -> None:
        options.instance(storage, "storage", Storage, 'like SQLiteStorage("hooks.db")')
        database = Database(storage, options.clock_in_micros(clock))
        all_formats, catalogue = Formats(format, formats), Catalogue(event_types)
        vault, addresses = Vault(encryption_keys), AddressPolicy(allow_http, allow_networks)
        callbacks = options.callbacks(
            {
                calls.ON_DELIVERY: on_delivery,
                calls.ON_DISABLED: on_disabled,
                calls.ON_ALERT: on_alert,
            }
        )
        rules = Rules(
            signer=Signer(all_formats, vault),
            retry=options.instance(retry, "retry", RetryPolicy, "a RetryPolicy"),
            timeout=times.to_span(timeout, "timeout", zero=False),
            disable_after=options.optional_span(disable_after, "disable_after"),
            callbacks=frozenset(callbacks),
        )
        http = HttpOptions.of(
            addresses=addresses,
            timeout=rules.timeout / times.SECOND,
            concurrency=checks.whole(concurrency, "concurrency", 1, 100_000),
            max_body_bytes=checks.whole(
                max_response_body_bytes, "max_response_body_bytes", 0, 2**24
            ),
            max_header_bytes=checks.whole(
                max_response_header_bytes, "max_response_header_bytes", 2, 2**24
            ),
            transport=transport,
            ca_file=ca_file,
            client_cert=client_cert,
            proxy=proxy,
        )
        worker_options = WorkerOptions(
            database=database.for_worker,
            rules=rules,
            http=http,
            vault=vault,
            retention=options.optional_span(retention, "retention"),
            callbacks=callbacks,
        )
        max_bytes = checks.whole(max_payload_bytes, "max_payload_bytes", 1, limits.BATCH_BYTES)
        settings = Settings(
            vault, addresses, all_formats, catalogue.check_patterns, catalogue.check_filtered_types
        )
        engine = Engine(
            database=database,
            rules=rules,
            formats=all_formats,
            catalogue=catalogue,
            manager=Manager(database, settings, ending.reopen),
            publisher=Publisher(database, all_formats.default, catalogue, max_bytes),
            workers=PerProcess(partial(Worker, worker_options)),
        )
        super().__init__(engine, AllTenants())

    def for_tenant(self, tenant: Key | None) -> TenantView:
        """The host's view of one tenant's webhooks, events and deliveries."""
        return TenantView(self._engine, OneTenant(self._database, tenant))

    def for_customer(self, tenant: Key, *, max_webhooks: int = 100) -> TenantView:
        """The same under the rules for that tenant's own people, as the REST API applies them.

        They can neither see nor set `metadata`, nor set or lift `suspended`, nor change a
        suspended webhook, nor create one past `max_webhooks`. They see no event before its
        `deliver_at`, not the data of a cancelled event that was never sent, no `dedupe_key` or
        `order_key`, and nothing of the sender's own set-up in an attempt's `error`.
        """
        owner = checks.named_tenant(tenant)
        most = checks.whole(max_webhooks, "max_webhooks", 0)
        return TenantView(self._engine, Customer(self._database, owner, most))

    def prune(self, *, before: datetime) -> int:
        """Delete older events with their log rows, but none with work left. Returns the count."""
        batches = pruning.batches(self._database, times.to_micros(before, "before"))
        count = 0
        while True:
            with then_rest():
                if (deleted := next(batches, None)) is None:
                    return count
                count += deleted

    def erase_tenant(self, tenant: Key) -> int:
        """Delete a tenant's webhooks, secrets, events and rows. Returns the count of events."""
        owner = checks.named_tenant(tenant)
        for webhook in self.webhooks(tenant=owner):
            with contextlib.suppress(DeletedError), then_rest():
                self._engine.manager.delete(webhook.id.hex, self._scope.check_change)
        count = erasing.erase_matching(self._database, EventMatch(owner))
        self._database.write(partial(erasing.forget_tenant, owner))
        self._database.storage.scrub(thorough=False)
        return count

    def reencrypt(self) -> int:
        """Rewrite every stored secret under the first key. Returns the number of webhooks."""
        return self._engine.manager.reencrypt()

    aprune = twin(prune)
    aerase_tenant = twin(erase_tenant)
    areencrypt = twin(reencrypt)
