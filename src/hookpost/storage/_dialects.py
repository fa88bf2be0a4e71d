"""The words in which SQLite and PostgreSQL differ."""

from typing import NamedTuple


class Dialect(NamedTuple):
    name: str
    key: str
    """The type of text that compares as plain bytes."""
    blob: str
    serial: str
    sorted_id: str
    """`id`, as it stands in an index behind other columns."""
    folded_type: str
    clustered: str
    churning: str
    use_index: str
    """What makes a query use the index named by `{}`, where the planner needs telling."""
    among: str
    """The test that a value is one of those that the query `{}` gives."""
    keyed_rows: str
    """The rows of `{table}` that meet `{condition}`, for the keys that `{{}}` stands for."""
    wait_for_lock: str
    skip_locked: str
    each_pattern: str
    """A table `p` with a `value` for each pattern of the webhook `w`."""
    random_revision: str
    tables_and_views: str
    """A query for the names of the tables and views in the schema `?`."""
    migrations_table: str
    record_migration: str


SQLITE = Dialect(
    name="sqlite",
    key="TEXT",
    blob="BLOB",
    serial="INTEGER PRIMARY KEY",
    sorted_id="id",
    # An index on `lower(type)` would make SQLAlchemy warn whenever a host reflects its database.
    folded_type="type COLLATE NOCASE",
    clustered="WITHOUT ROWID",
    churning="",
    use_index="INDEXED BY {}",
    among="IN ({})",
    keyed_rows="(VALUES {{}}) v CROSS JOIN {table} WHERE {condition}",
    wait_for_lock="",
    skip_locked="",
    each_pattern="json_each(w.patterns) p",
    random_revision="(random() & 1099511627775)",
    tables_and_views="SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND ? = ''",
    migrations_table="id INTEGER PRIMARY KEY, migration_set TEXT, name TEXT, applied_at TEXT",
    record_migration="(migration_set, name, applied_at) VALUES ('hookpost', ?, datetime())",
)

POSTGRESQL = Dialect(
    name="postgresql",
    key='TEXT COLLATE "C"',
    blob="BYTEA",
    serial="BIGINT GENERATED ALWAYS AS IDENTITY",
    # It is the same order under another name. The planner then cannot walk the primary key in
    # search of one webhook's rows, which is slow when they are all old.
    sorted_id='id COLLATE "POSIX"',
    folded_type='lower(type COLLATE "C")',
    clustered="",
    churning=(
        "WITH (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_cost_delay = 0, "
        "vacuum_index_cleanup = on, vacuum_truncate = off)"
    ),
    use_index="",
    # These two make the planner seek each key. Given a join, it would read the whole of a table
    # that was nearly empty when its statistics were taken, as a queue's mostly is.
    among="= ANY (ARRAY({}))",
    keyed_rows="(VALUES {{}}) v, LATERAL (SELECT * FROM {table} WHERE {condition} OFFSET 0) found",
    wait_for_lock="FOR UPDATE",
    skip_locked="FOR UPDATE SKIP LOCKED",
    each_pattern="json_array_elements_text(w.patterns::json) p",
    random_revision="floor(random() * 1099511627775)",
    tables_and_views=(
        "SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind IN ('r', 'p', 'v') AND nspname = ? AND starts_with(relname, 'hookpost')"
    ),
    migrations_table="name TEXT PRIMARY KEY, token TEXT NOT NULL DEFAULT gen_random_uuid()",
    record_migration="(name) VALUES (?)",
)
