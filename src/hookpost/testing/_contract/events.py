"""Events, with their tags and their bodies in other formats."""

from msgspec.structs import replace

from hookpost.storage import Batch, BodyRow, EventMatch, EventRow, Span, Storage, TagRow
from hookpost.testing._contract.samples import (
    ALL,
    MANY,
    NOW,
    ODD_TEXT,
    A,
    B,
    C,
    event,
    filled,
    id_of,
    ids_of,
    job,
    logged,
    stocked,
    webhook,
)
from hookpost.testing._contract.tools import bag, read_and_write, unordered

_EVERY_BYTE = bytes(range(256))


def _unnumbered(rows: list[EventRow]) -> list[EventRow]:
    return [replace(row, seq=0) for row in rows]


def _tagged(*events: EventRow) -> Batch:
    """Each event gets the tag `x`, and a job with its own id."""
    return Batch(
        events=[replace(row, tags='["x"]') for row in events],
        jobs=[job(0, id=row.id, event_id=row.id, order_key=row.order_key) for row in events],
        tags=[TagRow(row.tenant, "x", row.id, "x") for row in events],
    )


class EventChecks:
    """A backend may add one event in another way than several, so each check tries both."""

    def test_an_event_keeps_every_field(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        alone, among = (
            filled(event(number, tenant=f"{number}{ODD_TEXT}", content=_EVERY_BYTE), but=("seq",))
            for number in (1, 2)
        )
        assert storage.write(lambda tx: tx.add_events(Batch([alone])), one_event=True) == {A}
        assert write.add_events(Batch([among, event(3), event(4)])) == set(ids_of(2, 3, 4))
        assert write.add_events(Batch([])) == set()
        found = read.events(ids_of(1, 2, 3, 9), content=True)
        assert unordered(_unnumbered(found)) == bag(alone, among, event(3))
        [light] = _unnumbered(read.events([A], content=False))
        assert light in (alone, replace(alone, content=b""))
        assert read.events([], content=True) == []

    def test_events_and_their_ordered_jobs_are_numbered_as_they_are_added(
        self, storage: Storage
    ) -> None:
        read, write = read_and_write(storage)
        write.add_webhook(webhook(1))
        batches, lasts = ([9], [3, 8, 1], [2]), [read.last_seq()]
        for numbers in batches:
            write.add_events(_tagged(*[event(number, order_key="k") for number in numbers]))
            lasts.append(read.last_seq())
        added = ids_of(9, 3, 8, 1, 2)
        seqs = {row.id: row.seq for row in read.events(added, content=False)}
        assert {row.id: row.seq for row in read.jobs(added)} == seqs
        assert len(seqs) == len(added)
        first, second, third, fourth, fifth = [seqs[id] for id in added]
        assert lasts[0] < first <= lasts[1] < second < third < fourth <= lasts[2] < fifth
        assert fifth <= lasts[3]

    def test_a_later_event_is_past_a_webhook_though_the_newest_were_deleted(
        self, storage: Storage
    ) -> None:
        read, write = stocked(storage)
        write.add_webhook(webhook(4, after_seq=read.last_seq()))
        write.delete_events([B, C], [])
        write.add_events(Batch([event(4)]))
        seqs = {row.id: row.seq for row in read.events(ids_of(1, 4), content=False)}
        [stored] = read.webhooks(ids_of(4))
        assert seqs[A] <= stored.after_seq < seqs[id_of(4)]

    def test_an_event_whose_key_is_taken_is_left_out_with_all_that_hangs_on_it(
        self, storage: Storage
    ) -> None:
        read, write = read_and_write(storage)
        write.add_webhook(webhook(1))
        assert write.add_events(_tagged(event(1, dedupe_key="k"))) == {A}
        assert write.add_events(_tagged(event(2, dedupe_key="k"))) == set()
        batch = _tagged(
            *(event(3, dedupe_key="k"), event(4, dedupe_key="K"), event(5, dedupe_key="K")),
            *(event(6), event(7)),
        )
        assert write.add_events(batch) == set(ids_of(4, 6, 7))
        assert write.add_events(Batch([event(8, dedupe_key="k", tenant="u")])) == {id_of(8)}
        every, kept = ids_of(*range(1, 8)), ids_of(1, 4, 6, 7)
        assert sorted(row.id for row in read.events(every, content=False)) == kept
        assert sorted(row.id for row in read.jobs(every)) == kept
        # A tag that was left behind would now lead to these.
        write.add_events(Batch([event(2), event(3)]))
        tagged = read.list_summaries(EventMatch(folded_tag="x"), ALL)
        assert sorted(id for id, _ in tagged) == kept

    def test_nothing_is_added_once_the_subscriptions_have_changed(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        for row, patterns, revision in (
            (webhook(1), ["a", "*"], 2**39),
            (webhook(2), ["a", "b"], 5),
            (webhook(3, tenant="u"), ["a"], 100),
        ):
            write.add_webhook(row)
            write.subscribe(row, patterns, revision)
        topics = [("t", "a"), ("t", "*"), ("t", "none")]
        for batch in (
            replace(_tagged(event(1)), topics=topics, checksum=2**40 + 5),
            replace(
                _tagged(event(2), event(3)), topics=[*topics, ("t", "*")], checksum=3 * 2**39 + 5
            ),
        ):
            wanted = [row.id for row in batch.events]
            for wrong in (0, batch.checksum + 1):
                assert write.add_events(replace(batch, checksum=wrong)) is None
            assert (read.events(wanted, content=False), read.jobs(wanted)) == ([], [])
            assert write.add_events(batch) == set(wanted)

    def test_events_are_found_by_tenant_and_key(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        wanted = [event(1, dedupe_key="k"), event(2, tenant="", dedupe_key=ODD_TEXT)]
        others = [event(3, tenant="", dedupe_key="k"), event(4, dedupe_key=ODD_TEXT), event(5)]
        write.add_events(Batch(wanted + others))
        found = read.events_by_key([("t", "k"), ("", ODD_TEXT), ("", "K")])
        assert unordered(_unnumbered(found)) == bag(*wanted)

    def test_scheduled_events_are_one_tenants_from_the_start_to_before_the_end(
        self, storage: Storage
    ) -> None:
        read, write = read_and_write(storage)
        scheduled = [event(number, deliver_at=NOW + number) for number in (1, 2, 3, 4)]
        write.add_events(Batch([*scheduled, event(5), event(6, tenant="", deliver_at=NOW + 2)]))
        assert sorted(read.scheduled_events("t", NOW + 2, NOW + 4)) == [B, C]
        assert read.scheduled_events("", 0, 2 * NOW) == ids_of(6)

    def test_cancelling_keeps_the_first_time(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.cancel_events([A], NOW)
        write.cancel_events(ids_of(1, 2, 9), NOW + 1)
        found = {row.id: row.cancelled_at for row in read.events([A, B, C], content=False)}
        assert found == {A: NOW, B: NOW + 1, C: None}

    def test_sizes_count_each_events_log_rows_within_a_span(self, storage: Storage) -> None:
        read, write = stocked(storage)
        write.add_events(Batch([event(4, size=2, tenant="u")]))
        write.add_log([logged(1), logged(2, webhook_id=B), logged(3, event_id=C)])
        sizes = [(A, 7, 2), (B, 7, 0), (C, 7, 1), (id_of(4), 2, 0)]
        assert read.event_sizes(ALL) == sizes[::-1]
        assert read.event_sizes(replace(ALL, limit=2, oldest_first=True)) == sizes[:2]
        assert read.event_sizes(Span(A, C, 9)) == [(B, 7, 0)]

    def test_deleting_events_takes_their_bodies_log_tags_and_keys(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        write.add_webhook(webhook(1))
        batch = replace(_tagged(event(1, dedupe_key="k"), event(2)), jobs=[])
        write.add_events(batch)
        write.add_bodies([BodyRow(A, "f", "w", b"{}"), body := BodyRow(B, "f", "w", b"{}")])
        write.add_log([logged(1), logged(2, event_id=B)])
        assert write.delete_events([A, C], batch.tags[:1]) == 1
        assert write.delete_events([], []) == 0
        assert [row.id for row in read.events([A, B], content=False)] == [B]
        assert write.add_events(Batch([event(1, dedupe_key="k")])) == {A}
        assert read.bodies([(A, "f"), (B, "f")]) == [body]
        assert read.log([A, B]) == [logged(2, event_id=B)]
        assert read.list_summaries(EventMatch(folded_tag="x"), ALL) == [(B, "event 2")]

    def test_bodies_are_found_by_event_and_format(self, storage: Storage) -> None:
        read, write = stocked(storage)
        wanted = [BodyRow(A, "one", "w1", _EVERY_BYTE), BodyRow(B, ODD_TEXT, "w2", b"{}")]
        write.add_bodies([*wanted, BodyRow(A, ODD_TEXT, "w3", b"3"), BodyRow(B, "one", "w4", b"4")])
        write.add_bodies([])
        assert unordered(read.bodies([(A, "one"), (B, ODD_TEXT), (C, "one")])) == bag(*wanted)

    def test_large_batches_are_stored_read_and_deleted_whole(self, storage: Storage) -> None:
        read, write = stocked(storage)
        batch, many = _tagged(*map(event, MANY)), ids_of(*MANY)
        assert write.add_events(batch) == set(many)
        write.add_log([logged(number, event_id=id_of(number)) for number in MANY])
        pairs = [(id, A) for id in many]
        for found in (
            *(read.events(many, content=False), read.log(many), read.log_of(pairs)),
            *(read.jobs(many), read.jobs_of(pairs), read.jobs_of_events(many)),
        ):
            assert sorted(row.id for row in found) == many
        write.delete_jobs(many)
        assert write.delete_events(many, batch.tags) == len(many)
        assert (read.jobs(many), read.log(many)) == ([], [])
