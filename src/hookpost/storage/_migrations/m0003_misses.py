"""A count of each webhook's misses."""

SHARED = "ALTER TABLE hookpost_webhooks ADD COLUMN misses BIGINT NOT NULL DEFAULT 0"

OWN: dict[str, list[str]] = {}
