"""Mistakes that a backend's author could make, for each method of the protocols.

A fault is called in the method's place, with the real method and then the method's arguments.
"""

import contextlib
from collections import defaultdict
from functools import partial

import pytest
from msgspec.structs import replace

from hookpost.storage import DELETED, JobState, Lock, Storage, Transaction

FOREVER = 2**62


class Faulty:
    """Wraps a storage or a transaction. It notes which methods are called, and replaces one."""

    def __init__(self, real, method=None, fault=None, called=None):
        self._real, self._method, self._fault = real, method, fault
        self.called = set() if called is None else called

    def __getattr__(self, name):
        self.called.add(name)
        real = getattr(self._real, name)
        return partial(self._fault, real) if name == self._method else real


class FaultyStorage(Faulty):
    def __init__(self, real, method=None, fault=None):
        super().__init__(real, method, fault)
        self.name = fault(real.name) if method == "name" else real.name

    def read(self, work):
        return self.__getattr__("read")(partial(self._run, work))

    def write(self, work, host=None, **options):
        return self.__getattr__("write")(partial(self._run, work), host, **options)

    def scrub(self, **options):
        self.__getattr__("scrub")(**options)

    def close(self):
        self.__getattr__("close")()

    def _run(self, work, tx):
        return work(Faulty(tx, self._method, self._fault, self.called))


def methods():
    names = [*vars(Transaction), *vars(Storage), *Storage.__annotations__]
    return {name for name in names if not name.startswith("_")}


def given(place, change):
    """The method gets one argument changed."""

    def fault(real, *arguments, **options):
        arguments = list(arguments)
        arguments[place] = change(arguments[place])
        return real(*arguments, **options)

    return fault


def gives(change):
    return lambda real, *arguments, **options: change(real(*arguments, **options))


def sql(old, new):
    """The method's statements are changed."""

    def run_changed(run, text, params):
        return run(text.replace(old, new), params)

    def fault(real, *arguments, **options):
        tx = real.__self__
        with pytest.MonkeyPatch.context() as patch:
            for name in {"run", "run_often"}.intersection(dir(tx)):
                patch.setattr(tx, name, partial(run_changed, getattr(tx, name)))
            return real(*arguments, **options)

    return fault


def changed(**fields):
    return lambda row: replace(row, **fields)


def each(**fields):
    return lambda rows: [replace(row, **fields) for row in rows]


def to(value):
    return lambda _: value


def plus(amount):
    return lambda number: number + amount


def first(some):
    return list(some)[:1]


def backwards(rows):
    return rows[::-1]


def nothing(real, *arguments, **options):
    return None


def events_without(**fields):
    return lambda match: replace(match, events=replace(match.events, **fields))


def wipe(real, **options):
    real.__self__.write(lambda tx: tx.run("DELETE FROM hookpost_webhooks", ()))


def commit_anyway(real, work, host, **options):
    errors = []

    def catching(tx):
        try:
            return work(tx)
        except Exception as error:
            errors.append(error)

    result = real(catching, host, **options)
    if errors:
        raise errors[0]
    return result


def swallow_errors(real, work):
    with contextlib.suppress(Exception):
        return real(work)


FAULTS = defaultdict(dict)
for method, mistake, fault in [
    ("name", "is empty", to("")),
    ("read", "swallows errors", swallow_errors),
    ("write", "commits after an error", commit_anyway),
    ("write", "ignores the host", given(1, to(None))),
    ("scrub", "erases live rows", wipe),
    ("close", "loses the data", wipe),
    ("add_webhook", "always says yes", gives(to(True))),
    ("add_webhook", "drops a field", given(0, changed(missed_since=None))),
    ("save_webhooks", "saves only one", given(0, first)),
    ("save_webhooks", "drops a field", given(0, each(strikes_end_at=None))),
    ("webhooks", "hides the deleted", gives(lambda rows: [r for r in rows if r.state != DELETED])),
    ("webhooks", "rounds the rate", gives(each(rate_limit=0.333333))),
    ("list_webhooks", "ignores the tenant", given(0, to(None))),
    ("list_webhooks", "takes no tenant for any", given(0, lambda tenant: tenant or None)),
    ("list_webhooks", "shows the deleted", sql("state <> 'deleted'", "1")),
    ("list_webhooks", "goes by id", sql("ORDER BY stamp", "ORDER BY id")),
    ("count_webhooks", "counts the deleted", sql("state <> 'deleted'", "1")),
    ("count_webhooks", "ignores the tenant", sql("tenant = ?", "? IS NOT NULL")),
    ("has_tenants", "counts the deleted", sql("state <> 'deleted'", "1")),
    ("has_tenants", "counts only the active", sql("<> 'deleted'", "= 'active'")),
    ("has_tenants", "asks of all webhooks", sql("max(", "min(")),
    ("disown_webhooks", "takes live ones", sql("state = 'deleted'", "1")),
    ("disown_webhooks", "ignores the tenant", sql("WHERE tenant = ?", "WHERE ? IS NOT NULL")),
    ("subscribe", "keeps old patterns", sql("WHERE webhook_id", "WHERE 0 AND webhook_id")),
    ("subscribe", "cuts the revision", given(2, lambda revision: revision % 2**31)),
    ("subscriptions", "ignores the tenant", sql("s.tenant = column1", "1")),
    ("subscriptions", "forgets the filter", gives(each(event_filter=None))),
    ("add_events", "skips the checksum", given(0, changed(topics=(), checksum=0))),
    ("add_events", "drops the tags", given(0, changed(tags=()))),
    ("add_events", "numbers no job", sql("RETURNING id, seq", "RETURNING id, 0")),
    ("add_events", "names all as added", lambda real, b: real(b) and {e.id for e in b.events}),
    ("last_seq", "is one short", gives(plus(-1))),
    ("last_seq", "is one ahead", gives(plus(1))),
    ("events", "gives no content", lambda real, ids, **options: real(ids, content=False)),
    ("events", "reads only some", given(0, lambda ids: list(ids)[:500])),
    ("events_by_key", "ignores the tenant", sql("tenant = column1", "1")),
    ("list_summaries", "ignores the tenant", given(0, changed(tenant=None))),
    ("list_summaries", "ignores the type", given(0, changed(type=None))),
    ("list_summaries", "ignores a tag's case", given(0, changed(tag=None))),
    ("list_summaries", "ignores the tag", given(0, changed(tag=None, folded_tag=None))),
    ("list_summaries", "shows the scheduled", given(0, changed(due_by=None))),
    ("list_summaries", "hides what is just due", sql("deliver_at <= ?", "deliver_at < ?")),
    ("list_summaries", "minds a type's case", sql("type COLLATE NOCASE", "type")),
    ("list_summaries", "lists an event twice", sql("tag = (SELECT min(tag)", "1 = (SELECT 1")),
    ("scheduled_events", "takes in the end", given(2, plus(1))),
    ("scheduled_events", "ignores the tenant", sql("tenant = ?", "? IS NOT NULL")),
    ("cancel_events", "sets the time anew", sql("cancelled_at IS NULL", "1")),
    ("event_sizes", "counts no rows", gives(lambda rows: [(id, n, 0) for id, n, _ in rows])),
    ("event_sizes", "ignores the direction", given(0, changed(oldest_first=False))),
    ("delete_events", "keeps the tags", given(1, to([]))),
    ("delete_events", "keeps the log", sql("hookpost_log WHERE", "hookpost_log WHERE 0 AND")),
    ("delete_events", "keeps bodies", sql("hookpost_bodies WHERE", "hookpost_bodies WHERE 0 AND")),
    ("delete_events", "counts the missing", lambda real, ids, tags: real(ids, tags) and len(ids)),
    ("delete_events", "reuses numbers", sql("WHERE after_seq >", "WHERE 0 AND after_seq >")),
    ("add_bodies", "adds only one", given(0, first)),
    ("bodies", "ignores the format", sql("format_name = column2", "1")),
    ("save_jobs", "drops a field", given(0, each(excused=0))),
    ("save_jobs", "never replaces", sql("= excluded.", "= ")),
    ("move_jobs", "ignores the limit", given(3, to(FOREVER))),
    ("move_jobs", "ignores the webhook", sql("webhook_id = ?", "? IS NOT NULL")),
    ("delete_jobs", "deletes only one", given(0, first)),
    ("drop_tentative", "drops early", given(1, plus(1))),
    ("drop_tentative", "drops any state", sql(f"state = {JobState.TENTATIVE}", "1")),
    ("finish_jobs", "takes any state", sql(f"+state = {JobState.RUNNING}", "1")),
    ("finish_jobs", "names them all", lambda real, ids: real(ids) | set(ids)),
    ("jobs", "drops a field", gives(each(began_at=None))),
    ("jobs_of", "ignores the webhook", sql("webhook_id = column2", "1")),
    ("jobs_of_events", "hides some", gives(lambda rows: [r for r in rows if r.is_listed])),
    ("next_jobs", "ignores the lane", sql("ORDER BY lane, id", "ORDER BY id")),
    ("next_jobs", "goes by time", sql("ORDER BY lane, id", "ORDER BY lane, due_at")),
    ("next_jobs", "ignores the state", given(0, to(JobState.READY))),
    ("ready_webhooks", "starts over", given(0, to(""))),
    ("ready_webhooks", "comes early", given(1, plus(1))),
    ("ready_webhooks", "ignores the limit", given(2, to(FOREVER))),
    ("ready_webhooks", "trusts a wrong clock", sql("OR next_slot_at", "OR 0 AND next_slot_at")),
    ("overdue_jobs", "comes late", given(0, plus(-1))),
    ("overdue_jobs", "puts the latest first", gives(backwards)),
    ("jobs_written_after", "takes in the time", given(0, plus(-1))),
    ("jobs_written_after", "ignores the limit", given(1, to(FOREVER))),
    ("line_heads", "goes by id", sql("ORDER BY seq", "ORDER BY id")),
    ("line_heads", "ignores the webhook", sql("webhook_id = column1", "1")),
    ("park", "parks the head", given(1, plus(-1))),
    ("park", "ignores the limit", given(2, plus(1))),
    ("park", "parks any state", sql("+state IN (0, 4)", "1")),
    ("list_jobs", "shows the tentative", sql("lane <> 1 AND +state <> 6", "lane <> 1")),
    ("list_jobs", "shows the scheduled", given(0, events_without(due_by=None))),
    ("list_log", "shows the scheduled", given(0, events_without(due_by=None))),
    ("list_log", "ignores the status", given(1, to(None))),
    ("count_jobs", "omits empty states", gives(lambda n: {s: n[s] for s in n if n[s]})),
    ("count_jobs", "misses the parked", gives(lambda counts: counts | {JobState.PARKED: 0})),
    ("oldest_due", "counts paused webhooks", sql("= 'active'", "<> ''")),
    ("oldest_due", "counts later retries", given(0, plus(1))),
    ("add_log", "drops a field", given(0, each(body_cut=0))),
    ("log", "reads only one", given(0, first)),
    ("log_of", "ignores the webhook", sql("webhook_id = column2", "1")),
    ("set_next_retry", "does nothing", nothing),
    ("set_next_retry", "never cuts short", lambda real, *arguments, **options: real(*arguments)),
    ("add_activity", "overwrites", sql("hookpost_activity.failures + ", "")),
    ("activity", "misses the first hour", given(1, plus(1))),
    ("activity", "puts the newest first", gives(backwards)),
    ("delete_activity", "ignores the webhook", given(0, to(None))),
    ("delete_activity", "takes in the end", given(1, plus(1))),
    ("add_calls", "drops a field", given(0, each(delivery=None))),
    ("due_calls", "ignores the horizon", given(2, to(FOREVER))),
    ("due_calls", "ignores the callback", sql("callback = ?", "? IS NOT NULL")),
    ("postpone_calls", "overwrites the tries", sql("tries + ?", "?")),
    ("delete_calls", "does nothing", nothing),
    ("delete_calls_of_events", "goes by id", sql("WHERE event_id", "WHERE id")),
    ("delete_calls_of_tenant", "ignores the tenant", sql("tenant = ?", "? IS NOT NULL")),
    ("receipt", "never expires", given(1, to(0))),
    ("receipt", "expires early", given(1, plus(1))),
    ("save_receipt", "drops the result", given(0, changed(result=None))),
    ("note", "takes empty for missing", gives(lambda value: value or None)),
    ("set_note", "keeps the first", sql("excluded.value", "value")),
]:
    FAULTS[method][mistake] = fault

for method in ("list_jobs", "list_log"):
    for field in ("tenant", "type", "tag"):
        FAULTS[method][f"ignores the {field}"] = given(0, events_without(**{field: None}))
    for field in ("webhook_id", "event_id", "attempt_gte", "attempt_lt"):
        FAULTS[method][f"ignores {field}"] = given(0, changed(**{field: None}))

for method in ("list_webhooks", "list_summaries", "list_jobs", "list_log"):
    FAULTS[method]["ignores the limit"] = given(-1, changed(limit=10_000))
    FAULTS[method]["ignores the direction"] = given(-1, changed(oldest_first=False))
    FAULTS[method]["takes in after"] = given(-1, lambda s: replace(s, after=s.after[:-1]))
    FAULTS[method]["takes in before"] = given(-1, lambda s: replace(s, before=s.before + "0"))


def read_committed(real, work):
    return real.__self__.write(work)


def unlocked_events(real, ids, *, content, lock=Lock.NONE):
    return real(ids, content=content)


# These show only where transactions overlap. Each comes with the check that should find it.
OVERLAP_FAULTS = [
    ("read", read_committed, "a_read_sees_one_snapshot"),
    ("webhooks", sql("FOR UPDATE", ""), "a_locked_webhook_is_changed_by_one_at_a_time"),
    ("events", unlocked_events, "a_locked_event_is_changed_by_one_at_a_time"),
    (
        "count_webhooks",
        sql("xact_lock(", "xact_lock_shared("),
        "a_count_of_webhooks_holds_until_its_transaction_ends",
    ),
    ("receipt", sql("FOR UPDATE", ""), "a_receipt_is_held_by_one_at_a_time"),
    (
        "due_calls",
        sql("FOR UPDATE SKIP LOCKED", ""),
        "skipping_leaves_out_locked_rows_and_does_not_wait",
    ),
]
