"""Publishing: prepare the events, then store them. The caller then wakes the worker."""

from collections.abc import Callable, Sequence
from functools import partial

from hookpost._events import storing
from hookpost._events.audiences import Audiences
from hookpost._events.catalogue import Catalogue
from hookpost._events.drafts import Draft, draft
from hookpost._events.grouping import Grouper
from hookpost._events.storing import Published
from hookpost._queue import chains
from hookpost._stored import lookups, receipts, views
from hookpost._stored.database import Database
from hookpost._telemetry import otel
from hookpost._values import checks, ids, limits, payload
from hookpost._values.process import PerProcess
from hookpost._webhooks import patterns, states
from hookpost.errors import InvalidInputError
from hookpost.formats import WireFormat
from hookpost.records import NewEvent
from hookpost.storage import Batch, HostConnection, Transaction


class Publisher:
    def __init__(
        self, database: Database, format: WireFormat, catalogue: Catalogue, max_bytes: int
    ) -> None:
        self._database = database
        self._format = format
        self._catalogue = catalogue
        self._max_bytes = max_bytes
        self._commit = commit = partial(_commit, database, Audiences())
        self._groups = PerProcess(lambda: Grouper[Draft, Published](commit))

    def prepare(
        self, new_events: Sequence[NewEvent], tenant_of: Callable[[object], str], trace: str | None
    ) -> list[Draft]:
        drafts: list[Draft] = []
        room = limits.BATCH_BYTES
        for id, new in zip(
            ids.many(self._database.now(), len(new_events)), new_events, strict=True
        ):
            try:
                tenant, type = tenant_of(new.tenant), self._catalogue.check_type(new.type)
                one = draft(id, new, tenant, type, self._format, self._max_bytes, trace)
            except InvalidInputError as error:
                if len(new_events) > 1:
                    error.args = (*error.args, f"(in item {len(drafts)} of the batch)")
                raise
            if (room := room - one.row.size) < 0:
                raise payload.too_large("new_events", limits.BATCH_BYTES)
            drafts.append(one)
        return drafts

    def store(self, drafts: Sequence[Draft], host: HostConnection | None = None) -> list[Published]:
        if host is None and self.may_share_commit(drafts):
            return [self._groups.get().run(drafts[0])]
        return self._commit(drafts, host)

    async def astore_shared(self, one: Draft) -> list[Published]:
        return [await self._groups.get().arun(one)]

    def may_share_commit(self, drafts: Sequence[Draft]) -> bool:
        """A key can conflict or wait, a batch can be long, and a host's connection is its own."""
        return len(drafts) == 1 and not drafts[0].row.dedupe_key and not self._database.borrowed

    def ping(
        self, webhook_id: str, message: object, type: str | None, receipt: str | None
    ) -> views.Loaded:
        """Queue an event for one webhook: the example of `type`, or else the message."""
        name, data = (
            patterns.PING,
            {"message": checks.string(message, "message", limits.DESCRIPTION)},
        )
        if type is not None and patterns.check_type(type).lower() != patterns.PING:
            name, data = self._catalogue.example(type)
        # In a list of events, only its summary tells an example from a real one.
        summary = None if name == patterns.PING else f"An example of {name}"
        new = NewEvent(name, data, summary=summary)

        def queue(trace: str | None, tx: Transaction) -> str:
            tenant = states.lock_open(tx, webhook_id).tenant
            id = ids.new(self._database.now())
            row = draft(
                id, new, tenant, name, self._format, self._max_bytes, trace, is_test=True
            ).row
            now = ids.time_of(id)
            job = chains.first_job(ids.new(now), row, webhook_id, now)
            tx.add_events(Batch([row], [job]))
            return job.id

        def work(trace: str | None, tx: Transaction) -> views.Loaded:
            id = receipts.once(tx, receipt, self._database.now(), partial(queue, trace, tx))
            return views.load(tx, [lookups.delivery(tx, id)])[0]

        with otel.publishing(1) as trace:
            return self._database.write(partial(work, trace))


def _commit(
    database: Database,
    audiences: Audiences,
    drafts: Sequence[Draft],
    host: HostConnection | None = None,
) -> list[Published]:
    return database.write(
        partial(storing.store, audiences, drafts), host, one_event=len(drafts) == 1
    )
