"""Webhooks and their subscriptions."""

from msgspec.structs import replace

from hookpost.storage import DELETED, Storage, SubscriptionRow
from hookpost.testing._contract.samples import ODD_TEXT, A, B, C, filled, ids_of, webhook
from hookpost.testing._contract.tools import bag, read_and_write, unordered


class WebhookChecks:
    def test_a_webhook_keeps_every_field_and_its_id_is_used_once(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        full, deleted = filled(webhook(1, tenant=ODD_TEXT)), webhook(2, state=DELETED)
        assert write.add_webhook(full)
        assert write.add_webhook(deleted)
        assert write.add_webhook(webhook(3))
        assert not write.add_webhook(webhook(1, tenant="other"))
        assert not write.add_webhook(webhook(2))
        assert unordered(read.webhooks(ids_of(1, 2, 9))) == bag(full, deleted)
        assert read.webhooks([]) == []

    def test_saving_webhooks_replaces_those_and_no_others(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        for row in (webhook(1), filled(webhook(2)), webhook(3)):
            write.add_webhook(row)
        changed = [filled(webhook(1, state="paused", updated_at=5)), webhook(2)]
        write.save_webhooks(changed)
        write.save_webhooks([])
        assert unordered(read.webhooks([A, B, C])) == bag(*changed, webhook(3))

    def test_a_count_is_of_one_tenants_webhooks_that_are_not_deleted(
        self, storage: Storage
    ) -> None:
        _, write = read_and_write(storage)
        for number, state in enumerate(("active", "paused", "disabled", "suspended", DELETED)):
            write.add_webhook(webhook(number, state=state))
        write.add_webhook(webhook(9, tenant=""))
        assert [write.count_webhooks(tenant) for tenant in ("t", "", "T")] == [4, 1, 0]

    def test_tenants_are_known_by_their_webhooks_that_are_not_deleted(
        self, storage: Storage
    ) -> None:
        read, write = read_and_write(storage)
        assert not read.has_tenants()
        write.add_webhook(webhook(1, tenant=""))
        write.add_webhook(webhook(2, state=DELETED))
        assert not read.has_tenants()
        write.add_webhook(webhook(3, state="disabled"))
        assert read.has_tenants()

    def test_only_the_tenants_deleted_webhooks_are_disowned(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        gone, *kept = webhook(1, state=DELETED), webhook(2), webhook(3, tenant="u", state=DELETED)
        for row in (gone, *kept):
            write.add_webhook(row)
        write.disown_webhooks("t", "nobody")
        assert unordered(read.webhooks([A, B, C])) == bag(replace(gone, tenant="nobody"), *kept)

    def test_subscriptions_are_found_by_exact_tenant_and_pattern(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        first = webhook(1, state="paused", event_filter='{"type": "a.b"}')
        second, foreign = webhook(2), webhook(3, tenant="T")
        for row in (first, second, foreign):
            write.add_webhook(row)
        write.subscribe(first, ["a.b", "a.*", "c"], 2**40 - 1)
        write.subscribe(second, ["a.b", "a.bc", "a_b"], 7)
        write.subscribe(foreign, ["a.b", "a.*", "c"], 8)
        assert unordered(read.subscriptions([("t", "a.b"), ("t", "a.*"), ("T", "c")])) == bag(
            SubscriptionRow("t", "a.b", A, 2**40 - 1, "paused", first.event_filter),
            SubscriptionRow("t", "a.*", A, 2**40 - 1, "paused", first.event_filter),
            SubscriptionRow("t", "a.b", B, 7, "active", None),
            SubscriptionRow("T", "c", C, 8, "active", None),
        )
        assert read.subscriptions([]) == []

    def test_subscribing_replaces_that_webhooks_patterns(self, storage: Storage) -> None:
        read, write = read_and_write(storage)
        for number in (1, 2, 3):
            write.add_webhook(webhook(number))
            write.subscribe(webhook(number), ["a"], number)
        write.subscribe(webhook(1), ["b"], 9)
        write.subscribe(webhook(2), [], 9)
        assert unordered(read.subscriptions([("t", "a"), ("t", "b")])) == bag(
            SubscriptionRow("t", "b", A, 9, "active", None),
            SubscriptionRow("t", "a", C, 3, "active", None),
        )
