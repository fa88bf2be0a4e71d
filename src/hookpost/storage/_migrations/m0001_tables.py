"""The first format: webhooks, events, jobs and the log."""

SHARED = """
CREATE TABLE hookpost_webhooks (
    id {key} PRIMARY KEY,
    stamp {key} NOT NULL,
    tenant {key} NOT NULL,
    state TEXT NOT NULL,
    url TEXT NOT NULL,
    patterns TEXT NOT NULL,
    description TEXT NOT NULL,
    metadata TEXT NOT NULL,
    shown_headers TEXT NOT NULL,
    has_login INTEGER NOT NULL,
    sealed TEXT NOT NULL,
    rate_limit DOUBLE PRECISION,
    held_until BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    failing_since BIGINT,
    disabled_reason TEXT,
    updated_at BIGINT NOT NULL
);
CREATE INDEX hookpost_webhooks_all ON hookpost_webhooks (stamp) WHERE state <> 'deleted';
CREATE INDEX hookpost_webhooks_tenant ON hookpost_webhooks (tenant, stamp) WHERE state <> 'deleted';

CREATE TABLE hookpost_subscriptions (
    tenant {key} NOT NULL,
    pattern {key} NOT NULL,
    webhook_id {key} NOT NULL,
    PRIMARY KEY (tenant, pattern, webhook_id)
) {clustered};
CREATE INDEX hookpost_subscriptions_webhook ON hookpost_subscriptions (webhook_id);

CREATE TABLE hookpost_events (
    seq {serial},
    id {key} NOT NULL UNIQUE,
    tenant {key} NOT NULL,
    type TEXT NOT NULL,
    summary TEXT NOT NULL,
    format TEXT NOT NULL,
    wire_id TEXT NOT NULL,
    is_ping INTEGER NOT NULL,
    dedupe_key {key},
    order_key {key},
    trace TEXT,
    size INTEGER NOT NULL,
    data_start INTEGER NOT NULL,
    data_end INTEGER NOT NULL,
    content {blob} NOT NULL
);
CREATE INDEX hookpost_events_tenant ON hookpost_events (tenant, {sorted_id});
CREATE UNIQUE INDEX hookpost_events_dedupe ON hookpost_events (dedupe_key, tenant)
    WHERE dedupe_key IS NOT NULL;

CREATE TABLE hookpost_jobs (
    id {key} PRIMARY KEY,
    webhook_id {key} NOT NULL,
    event_id {key} NOT NULL,
    size INTEGER NOT NULL,
    order_key {key},
    seq BIGINT NOT NULL,
    replay_of TEXT,
    replay_key TEXT,
    attempt INTEGER NOT NULL,
    losses INTEGER NOT NULL,
    state INTEGER NOT NULL,
    lane INTEGER NOT NULL,
    due_at BIGINT NOT NULL,
    began_at BIGINT,
    updated_at BIGINT NOT NULL,
    request_headers TEXT NOT NULL
) {clustered} {churning};
CREATE INDEX hookpost_jobs_next ON hookpost_jobs (state, webhook_id, lane, {sorted_id}, due_at);
CREATE INDEX hookpost_jobs_event ON hookpost_jobs (event_id, webhook_id);
CREATE INDEX hookpost_jobs_due ON hookpost_jobs (due_at) WHERE state IN (1, 2);
CREATE INDEX hookpost_jobs_line ON hookpost_jobs (order_key, webhook_id, seq)
    WHERE order_key IS NOT NULL;

CREATE TABLE hookpost_log (
    id {key} NOT NULL PRIMARY KEY,
    webhook_id {key} NOT NULL,
    event_id {key} NOT NULL,
    tenant {key} NOT NULL,
    attempt INTEGER NOT NULL,
    status {key} NOT NULL,
    replay_of TEXT,
    request_headers TEXT NOT NULL,
    next_retry_at BIGINT,
    updated_at BIGINT NOT NULL,
    delivered_at BIGINT,
    response_status INTEGER,
    error TEXT,
    duration_ms BIGINT,
    response_headers TEXT,
    response_body TEXT,
    headers_cut INTEGER NOT NULL,
    body_cut INTEGER NOT NULL
);
CREATE INDEX hookpost_log_event ON hookpost_log (event_id, webhook_id);
CREATE INDEX hookpost_log_webhook ON hookpost_log (status, webhook_id, {sorted_id});
CREATE INDEX hookpost_log_tenant ON hookpost_log (status, tenant, {sorted_id});
CREATE INDEX hookpost_log_failed ON hookpost_log (id) WHERE status = 'failed'
"""

OWN: dict[str, list[str]] = {}
