"""Webhooks and their subscriptions."""

from collections.abc import Collection, Sequence
from itertools import starmap

from msgspec.structs import astuple

from hookpost.storage._protocol import Lock
from hookpost.storage._rows import Span, SubscriptionRow, Topic, WebhookRow
from hookpost.storage._sql.base import Sql, Where, columns, replacing

_REPLACING = replacing(WebhookRow, but=("stamp", "tenant"))


class Webhooks(Sql):
    def add_webhook(self, row: WebhookRow) -> bool:
        sql = (
            f"INSERT INTO hookpost_webhooks ({columns(WebhookRow)}) VALUES {{}} "
            "ON CONFLICT DO NOTHING RETURNING id"
        )
        return bool(self.for_each(sql, [astuple(row)]))

    def save_webhooks(self, rows: Sequence[WebhookRow]) -> None:
        self.insert("hookpost_webhooks", rows, _REPLACING)

    def webhooks(self, ids: Collection[str], lock: Lock = Lock.NONE) -> list[WebhookRow]:
        return self.by_id(WebhookRow, "hookpost_webhooks", ids, lock)

    def list_webhooks(self, tenant: str | None, span: Span) -> list[WebhookRow]:
        where = Where()
        where.add("state <> 'deleted'")
        where.given("tenant = ?", tenant)
        order = where.within("stamp", span)
        sql = f"SELECT {columns(WebhookRow)} FROM hookpost_webhooks WHERE {where} {order}"
        return list(starmap(WebhookRow, self.run(sql, where.params)))

    def count_webhooks(self, tenant: str) -> int:
        sql = "SELECT count(*) FROM hookpost_webhooks WHERE tenant = ? AND state <> 'deleted'"
        [(count,)] = self.run(sql, [tenant])
        return int(count)

    def has_tenants(self) -> bool:
        sql = "SELECT max(tenant) FROM hookpost_webhooks WHERE state <> 'deleted'"
        [(last,)] = self.run(sql, ())
        return bool(last)

    def disown_webhooks(self, tenant: str, nobody: str) -> None:
        sql = "UPDATE hookpost_webhooks SET tenant = ? WHERE tenant = ? AND state = 'deleted'"
        self.run(sql, [nobody, tenant])

    def lower_after_seq(self, last: int) -> None:
        """Call it when the event numbers past `last` will be given out again."""
        self.run("UPDATE hookpost_webhooks SET after_seq = ? WHERE after_seq > ?", [last, last])

    def subscribe(self, webhook: WebhookRow, patterns: Collection[str], revision: int) -> None:
        self.run("DELETE FROM hookpost_subscriptions WHERE webhook_id = ?", [webhook.id])
        self.for_each(
            "INSERT INTO hookpost_subscriptions (tenant, pattern, webhook_id, revision) VALUES {}",
            [(webhook.tenant, pattern, webhook.id, revision) for pattern in patterns],
        )

    def subscriptions(self, topics: Collection[Topic]) -> list[SubscriptionRow]:
        sql = (
            f"SELECT {columns(SubscriptionRow, tenant='s.tenant')} FROM (VALUES {{}}) v "
            "CROSS JOIN hookpost_subscriptions s CROSS JOIN hookpost_webhooks w "
            "WHERE s.tenant = column1 AND pattern = column2 AND w.id = webhook_id"
        )
        return list(starmap(SubscriptionRow, self.for_each(sql, topics)))
