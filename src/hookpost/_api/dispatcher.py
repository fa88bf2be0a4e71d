"""`Dispatcher`: its options, its worker, and its upkeep."""

import os
import time
import weakref
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Self

import httpx

from hookpost._api import options
from hookpost._api.deliveries import DeliveryMethods
from hookpost._api.engine import Engine
from hookpost._api.events import EventMethods
from hookpost._api.scope import AllTenants, OneTenant
from hookpost._api.webhooks import WebhookMethods
from hookpost._http.options import HttpOptions
from hookpost._queue import pruning, webhooks
from hookpost._queue.context import Context, then_rest
from hookpost._queue.retries import RetryPolicy
from hookpost._values import checks, limits, times
from hookpost._values.checks import Key
from hookpost._values.times import Duration
from hookpost._webhooks.addresses import AddressPolicy, Network
from hookpost._webhooks.credentials import Vault
from hookpost._webhooks.headers import names_signed_by
from hookpost._worker import signals
from hookpost._worker.worker import Worker
from hookpost.formats import TimestampedFormat, WireFormat
from hookpost.formats._protocol import check_format
from hookpost.records import ClientCert, Stats, Webhook, WebhookDelivery
from hookpost.storage import Storage

_FORMAT = TimestampedFormat()
_RETRY = RetryPolicy()


class TenantView(WebhookMethods, EventMethods, DeliveryMethods):
    """The webhook, event and delivery methods of a `Dispatcher`, for one tenant.

    Another tenant's record is a `NotFoundError`.
    """

    def __init__(self, dispatcher: "Dispatcher", tenant: Key | None) -> None:
        super().__init__(dispatcher._engine, OneTenant(dispatcher._context, tenant))
        # The worker's threads end when the dispatcher is collected.
        self._dispatcher = dispatcher


class Dispatcher(WebhookMethods, EventMethods, DeliveryMethods):
    """Stores, signs, sends, retries and logs webhooks. Threads and forked children may share it.

    Every duration is seconds or a `timedelta`.

    Args:
        storage: Where webhooks, events and the log are kept.
        format: The envelope and headers on the wire.
        retry: When a failed attempt is tried again.
        timeout: One deadline over a whole attempt, from name look-up to the last byte.
        concurrency: Requests in flight, per worker.
        allow_http: Admit `http` URLs.
        allow_networks: Non-public ranges to admit, such as `["127.0.0.0/8"]`.
        max_payload_bytes: The largest request body.
        max_response_body_bytes: How much of a response's body the log keeps.
        max_response_header_bytes: How much of its headers the log keeps.
        ca_file: A PEM file of further authorities to trust.
        client_cert: Offered to every receiver that asks for one.
        proxy: An egress proxy's URL. Proxy variables in the environment are ignored.
        transport: Any async httpx transport. It then owns the dialling, and so the address check.
        clock: Returns an aware datetime, which rules every stored and signed time.
        retention: How long a worker keeps finished events. The default is for ever.
        disable_after: How long a webhook may fail before it is disabled. `None` is for ever.
        encryption_keys: Fernet keys for secrets at rest. The first encrypts, and any decrypts.
        on_delivery: Gets each finished `WebhookDelivery`. It may be async.
        on_disabled: Gets the `Webhook` that a worker has disabled. It may be async.
    """

    def __init__(
        self,
        storage: Storage,
        *,
        format: WireFormat = _FORMAT,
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
    ) -> None:
        context = Context(
            storage=options.instance(storage, "storage", Storage, 'like SQLiteStorage("hooks.db")'),
            now=options.clock_in_micros(clock),
            format=check_format(format),
            signed_names=names_signed_by(format),
            vault=Vault(encryption_keys),
            addresses=AddressPolicy(allow_http, allow_networks),
            retry=options.instance(retry, "retry", RetryPolicy, "a RetryPolicy"),
            timeout=times.to_span(timeout, "timeout", zero=False),
            concurrency=checks.whole(concurrency, "concurrency", 1, 100_000),
            max_payload_bytes=checks.whole(
                max_payload_bytes, "max_payload_bytes", 1, limits.BATCH_BYTES
            ),
            retention=options.optional_span(retention, "retention"),
            disable_after=options.optional_span(disable_after, "disable_after"),
        )
        http = HttpOptions.of(
            addresses=context.addresses,
            timeout=context.timeout / times.SECOND,
            concurrency=concurrency,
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
        callbacks = (
            options.function(on_delivery, "on_delivery"),
            options.function(on_disabled, "on_disabled"),
        )

        engine = Engine(context, lambda: Worker(context, http, *callbacks))
        super().__init__(engine, AllTenants())
        weakref.finalize(self, lambda: engine.worker.orphan()).atexit = False

    def for_tenant(self, tenant: Key | None) -> TenantView:
        """A view that reaches only this tenant's webhooks, events and deliveries."""
        return TenantView(self, tenant)

    def start(self) -> None:
        """Start this process's worker in the background."""
        self._engine.worker.start()

    def stop(self, timeout: Duration | None = None) -> None:
        """Claim no more, and wait for what is in flight.

        By default every attempt gets its full time. What `timeout` cuts short is recorded as
        `lost`, and the next worker sends it again at once.
        """
        self._engine.worker.stop(_optional_seconds(timeout))

    def run(self) -> None:
        """Run the worker in the foreground. It returns on SIGINT, SIGTERM or `stop`."""
        with signals.caught() as signalled:
            self.start()
            try:
                while self._engine.worker.running and not signalled():
                    time.sleep(0.1)
            finally:
                self.stop()

    def drain(self, timeout: Duration | None = None) -> int:
        """Send until nothing is due, and return the number of attempts made.

        It never waits for a later time. Attempts still in flight at `timeout` finish in the
        background.
        """
        return self._engine.worker.drain(_optional_seconds(timeout))

    async def adrain(self, timeout: Duration | None = None) -> int:
        """`drain` for async hosts."""
        return await self._engine.off_loop(lambda: self.drain(timeout))

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """A clean exit first sends what is due, for up to `timeout`."""
        if kind is None:
            self._engine.worker.finish()
        else:
            self.stop()

    async def __aenter__(self) -> Self:
        return await self._engine.off_loop(self.__enter__)

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._engine.off_loop(lambda: self.__exit__(kind))

    def close(self) -> None:
        """Stop the worker and release the storage. It is safe to call again."""
        if self._context.closed:
            return
        self._engine.worker.retire()
        if threads := self._engine.threads.take():
            threads.shutdown()
        self._context.closed = True
        self._context.storage.close()

    def stats(self) -> Stats:
        """The backlog over all workers, and whether this process's worker is healthy."""
        return self._engine.worker.stats()

    def prune(self, *, before: datetime) -> int:
        """Delete older events with their log rows, but none with work left. Returns the count."""
        batches = pruning.batches(self._context, times.to_micros(before, "before"))
        count = 0
        while True:
            with then_rest():
                if (deleted := next(batches, None)) is None:
                    return count
                count += deleted

    def reencrypt(self) -> int:
        """Rewrite every stored secret under the first key. Returns the number of webhooks."""
        return webhooks.reencrypt(self._context)


def _optional_seconds(timeout: Duration | None) -> float | None:
    return None if timeout is None else times.to_seconds(timeout, "timeout")
