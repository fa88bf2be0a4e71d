"""Tenants on jobs, bodies by format, tags, filters, stored calls, and evidence for disabling.

A column is renamed in each of the three tables that all writes start from. So every statement of
a process that still runs the release before fails, and none can act under the old rules.
"""

SHARED = """
ALTER TABLE hookpost_webhooks RENAME COLUMN held_until TO next_slot_at;
ALTER TABLE hookpost_events RENAME COLUMN format TO format_name;
ALTER TABLE hookpost_jobs RENAME COLUMN replay_key TO idempotency_key;

ALTER TABLE hookpost_webhooks ADD COLUMN after_seq BIGINT NOT NULL DEFAULT 0;
ALTER TABLE hookpost_webhooks ADD COLUMN event_filter TEXT;
ALTER TABLE hookpost_webhooks ADD COLUMN format_key TEXT;
ALTER TABLE hookpost_webhooks ADD COLUMN has_held INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hookpost_webhooks ADD COLUMN is_slow INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hookpost_webhooks ADD COLUMN last_failed_at BIGINT;
ALTER TABLE hookpost_webhooks ADD COLUMN last_answer_seen BIGINT;
ALTER TABLE hookpost_webhooks ADD COLUMN strikes_end_at BIGINT;
ALTER TABLE hookpost_webhooks ADD COLUMN strikes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE hookpost_webhooks ADD COLUMN strikes_since BIGINT;
ALTER TABLE hookpost_webhooks ADD COLUMN last_strike_at BIGINT;
ALTER TABLE hookpost_webhooks ADD COLUMN alerted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE hookpost_webhooks ADD COLUMN missed_since BIGINT;
UPDATE hookpost_webhooks SET
    -- A pause was bit 62 of the time.
    next_slot_at = next_slot_at & 4611686018427387903,
    -- Until its next answer, a failing webhook is taken for one that hangs.
    is_slow = CASE WHEN failures > 0 THEN 1 ELSE 0 END,
    -- Disabling ended the retries of events from up to four days before.
    missed_since = CASE WHEN state = 'disabled'
        THEN coalesce(failing_since, updated_at) - 345600000000 END,
    after_seq = coalesce(
        (SELECT seq FROM hookpost_events e WHERE e.id < stamp ORDER BY e.id DESC LIMIT 1), 0);
CREATE INDEX hookpost_webhooks_held ON hookpost_webhooks (id, next_slot_at, rate_limit)
    WHERE has_held = 1 AND state <> 'paused';

ALTER TABLE hookpost_subscriptions ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
INSERT INTO hookpost_subscriptions (tenant, pattern, webhook_id)
    SELECT DISTINCT w.tenant, lower(CAST(p.value AS TEXT)), w.id
    FROM hookpost_webhooks w, {each_pattern} WHERE w.state = 'disabled';
UPDATE hookpost_subscriptions SET revision = {random_revision};

ALTER TABLE hookpost_events ADD COLUMN tags TEXT;
ALTER TABLE hookpost_events ADD COLUMN deliver_at BIGINT;
ALTER TABLE hookpost_events ADD COLUMN cancelled_at BIGINT;
ALTER TABLE hookpost_events ADD COLUMN is_example INTEGER NOT NULL DEFAULT 0;
CREATE INDEX hookpost_events_type ON hookpost_events ({folded_type}, {sorted_id});
CREATE INDEX hookpost_events_tenant_type ON hookpost_events (tenant, {folded_type}, {sorted_id});
CREATE INDEX hookpost_events_scheduled ON hookpost_events (tenant, deliver_at)
    WHERE deliver_at IS NOT NULL;

CREATE TABLE hookpost_tags (
    tenant {key} NOT NULL,
    folded {key} NOT NULL,
    event_id {key} NOT NULL,
    tag {key} NOT NULL,
    PRIMARY KEY (tenant, folded, event_id, tag)
) {clustered};
CREATE INDEX hookpost_tags_folded ON hookpost_tags (folded, event_id);

CREATE TABLE hookpost_bodies (
    event_id {key} NOT NULL,
    format_name {key} NOT NULL,
    wire_id TEXT NOT NULL,
    body {blob} NOT NULL,
    PRIMARY KEY (event_id, format_name)
);

ALTER TABLE hookpost_jobs ADD COLUMN tenant {key} NOT NULL DEFAULT '';
ALTER TABLE hookpost_jobs ADD COLUMN format_name TEXT;
ALTER TABLE hookpost_jobs ADD COLUMN sent_format TEXT;
ALTER TABLE hookpost_jobs ADD COLUMN excused INTEGER NOT NULL DEFAULT 0;
UPDATE hookpost_jobs SET
    tenant = (SELECT w.tenant FROM hookpost_webhooks w WHERE w.id = webhook_id),
    excused = losses,
    idempotency_key = coalesce(idempotency_key, CASE WHEN began_at IS NOT NULL
        THEN (SELECT wire_id FROM hookpost_events e WHERE e.id = event_id) END);
DROP INDEX hookpost_jobs_due;
CREATE INDEX hookpost_jobs_due ON hookpost_jobs (due_at) WHERE state IN (1, 2, 5, 6);
CREATE INDEX hookpost_jobs_written ON hookpost_jobs (updated_at) WHERE state = 2;
CREATE INDEX hookpost_jobs_tenant ON hookpost_jobs (tenant, {sorted_id}) WHERE lane <> 1;
-- One job in 256 has such an id, so these stand for a backlog that is too long to count.
CREATE INDEX hookpost_jobs_sample ON hookpost_jobs (state, due_at, webhook_id)
    WHERE substr(id, 31) = '00';

ALTER TABLE hookpost_log ADD COLUMN sent_format TEXT;
ALTER TABLE hookpost_log ADD COLUMN cut_short INTEGER NOT NULL DEFAULT 0;
CREATE INDEX hookpost_retried ON hookpost_log (status, {sorted_id}, attempt) WHERE attempt > 1;
CREATE INDEX hookpost_retried_webhook ON hookpost_log (status, webhook_id, {sorted_id}, attempt)
    WHERE attempt > 1;
CREATE INDEX hookpost_retried_tenant ON hookpost_log (status, tenant, {sorted_id}, attempt)
    WHERE attempt > 1;

CREATE TABLE hookpost_activity (
    webhook_id {key} NOT NULL,
    hour BIGINT NOT NULL,
    successes BIGINT NOT NULL,
    failures BIGINT NOT NULL,
    PRIMARY KEY (webhook_id, hour)
) {clustered};
CREATE INDEX hookpost_activity_hour ON hookpost_activity (hour);
INSERT INTO hookpost_activity
    SELECT webhook_id, delivered_at / 3600000000 * 3600000000,
        sum(CASE WHEN status = 'success' THEN 1 ELSE 0 END),
        sum(CASE WHEN status = 'success' THEN 0 ELSE 1 END)
    FROM hookpost_log WHERE duration_ms IS NOT NULL AND webhook_id IN (
        SELECT id FROM hookpost_webhooks WHERE state <> 'deleted')
    GROUP BY 1, 2;

CREATE TABLE hookpost_calls (
    id {key} PRIMARY KEY,
    callback {key} NOT NULL,
    tenant {key} NOT NULL,
    webhook_id {key} NOT NULL,
    event_id {key},
    alert_kind TEXT,
    disabled_reason TEXT,
    delivery TEXT,
    tries INTEGER NOT NULL,
    due_at BIGINT NOT NULL
) {churning};
CREATE INDEX hookpost_calls_due ON hookpost_calls (callback, due_at, {sorted_id});
CREATE INDEX hookpost_calls_event ON hookpost_calls (event_id);

CREATE TABLE hookpost_receipts (
    id {key} PRIMARY KEY,
    created_at BIGINT NOT NULL,
    result TEXT,
    finished INTEGER NOT NULL
);
CREATE INDEX hookpost_receipts_age ON hookpost_receipts (created_at);

CREATE TABLE hookpost_notes (name {key} PRIMARY KEY, value TEXT NOT NULL);

-- Tools that drop the tables they do not know leave views alone, so this one tells of the loss.
CREATE VIEW hookpost_was_here AS SELECT 1 AS yes
"""

# PostgreSQL refuses to drop a table that a view depends on.
_GUARD = """
CREATE VIEW hookpost_tables_must_stay AS SELECT 1 AS yes FROM hookpost_migrations,
    hookpost_webhooks, hookpost_subscriptions, hookpost_events, hookpost_tags, hookpost_bodies,
    hookpost_jobs, hookpost_log, hookpost_activity, hookpost_calls, hookpost_receipts,
    hookpost_notes WHERE false
"""

# This is `add_events` for one event, in one round trip. A function keeps its plans for the
# session, as a prepared statement would, but also works behind a pooler. It returns NULL if the
# subscriptions have changed, and otherwise whether it added the event.
_ADD_EVENT = """
CREATE OR REPLACE FUNCTION hookpost_add_event(
    fields json, bytes bytea, jobs json, tag_rows json, patterns text, checksum bigint
) RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT SET enable_seqscan = off
SET jit = off AS $$
DECLARE
    event hookpost_events := json_populate_record(NULL::hookpost_events, fields);
    job hookpost_jobs;
BEGIN
    IF checksum <> (SELECT coalesce(sum(revision), 0) FROM hookpost_subscriptions
            WHERE tenant = event.tenant AND pattern = ANY (string_to_array(patterns, ' '))) THEN
        RETURN NULL;
    END IF;
    event.content := bytes;
    INSERT INTO hookpost_events OVERRIDING USER VALUE SELECT (event).*
        ON CONFLICT DO NOTHING RETURNING seq INTO event.seq;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF event.order_key IS NULL THEN
        INSERT INTO hookpost_jobs SELECT * FROM json_populate_recordset(job, jobs);
    ELSE
        FOR job IN SELECT * FROM json_populate_recordset(job, jobs) LOOP
            job.seq := event.seq;
            INSERT INTO hookpost_jobs SELECT (job).*;
        END LOOP;
    END IF;
    IF event.tags IS NOT NULL THEN
        INSERT INTO hookpost_tags
            SELECT * FROM json_populate_recordset(NULL::hookpost_tags, tag_rows);
    END IF;
    RETURN true;
END $$
"""

# A role that may not change tables was granted the first ones, and must go on working.
_GRANTS = """
DO $$ DECLARE granted record; BEGIN
    FOR granted IN SELECT acl.* FROM pg_class,
            aclexplode(coalesce(relacl, acldefault('r', relowner))) acl
            WHERE oid = 'hookpost_events'::regclass LOOP
        EXECUTE 'GRANT ' || granted.privilege_type || ' ON hookpost_tags, hookpost_bodies, '
            || 'hookpost_activity, hookpost_calls, hookpost_receipts, hookpost_notes TO '
            || CASE granted.grantee WHEN 0 THEN 'PUBLIC' ELSE granted.grantee::regrole::text END;
    END LOOP;
END $$
"""

OWN = {
    # The release before kept its migrations with a library that added this index.
    "sqlite": ["DROP INDEX IF EXISTS idx_hookpost_migrations_migration_set_name"],
    # Logical replication needs a primary key in order to pass on a deletion.
    "postgresql": [
        "ALTER TABLE hookpost_events ADD PRIMARY KEY (seq)",
        _GUARD,
        _ADD_EVENT,
        _GRANTS,
    ],
}
