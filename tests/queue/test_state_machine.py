"""Random histories on each backend, checked against the delivery rules after every step."""

from collections import Counter, defaultdict
from datetime import timedelta

import httpx
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from tenacity import stop_after_attempt, wait_fixed

from hookpost import ConflictError, Dispatcher, NotFoundError, RetryPolicy, verify
from hookpost._worker.scheduler import Scheduler
from hookpost.testing import FakeClock
from tests.support.hooks import rows

POLICY = RetryPolicy(wait=wait_fixed(100), stop=stop_after_attempt(3))
picks = st.integers(0, 50)


class Machine(RuleBasedStateMachine):
    def __init__(self, storage):
        super().__init__()
        self.clock, self.began = (clock := FakeClock()), clock()
        transport = httpx.MockTransport(self.answer)
        self.hooks = Dispatcher(storage, clock=clock, transport=transport, retry=POLICY)
        self.secrets, self.ids, self.statuses = {}, [], [200]
        self.requests, self.finished, self.published, self.owed = [], {}, {}, set()
        self.wrongly_signed = []

    def answer(self, request):
        self.requests.append(request.headers["Hookpost-Delivery-Id"][4:])
        try:
            signature = request.headers["Hookpost-Signature"]
            verify(request.content, signature, self.secrets[request.url.path], now=self.clock())
        except Exception as error:
            self.wrongly_signed.append(error)
        return httpx.Response(self.statuses[len(self.requests) % len(self.statuses)])

    def teardown(self):
        self.hooks.close()

    def webhook(self, pick):
        return self.ids[pick % len(self.ids)]

    def states(self):
        return {webhook.id: webhook.state for webhook in self.hooks.webhooks()}

    @initialize()
    def two_webhooks(self):
        self.create(), self.create()

    @precondition(lambda self: len(self.states()) < 2)
    @rule()
    def create(self):
        path = f"/{len(self.ids)}"
        webhook, self.secrets[path] = self.hooks.create_webhook(f"https://example.com{path}")
        self.ids.append(webhook.id)

    @rule(keys=st.lists(st.sampled_from([None, "k", "k", "other"]), min_size=1, max_size=3))
    def publish(self, keys):
        for key in keys:
            event = self.hooks.publish("a", 1, order_key=key)
            self.published[event.id] = key
            self.owed |= {(event.id, id) for id, s in self.states().items() if s != "disabled"}

    @rule(
        seconds=st.sampled_from([0, 50, 100]),
        statuses=st.lists(st.sampled_from([200] * 4 + [500] * 8 + [410]), min_size=1, max_size=3),
    )
    def work(self, seconds, statuses):
        self.clock.advance(seconds)
        self.statuses, before, known = statuses, len(self.requests), set(self.finished)
        succeeded = {pair(row) for row in self.finished.values() if row.status == "success"}
        states = self.states()
        assert self.hooks.drain() == len(self.requests) - before
        made = [self.hooks.get_delivery(id) for id in self.requests[before:]]
        assert not any(row.attempt > 1 and pair(row) in succeeded for row in made)
        assert all(states[row.webhook_id] == "active" and row.id not in known for row in made)
        self.check_order(made)

    def check_order(self, made):
        """No attempt in a line starts while an earlier event there still has work."""
        latest = {}
        live = [row for row in last_of_chains(rows(self.hooks)) if has_work(row)]
        for row in made:
            if (key := self.published[row.system_event_id]) and not row.metadata:
                line = row.webhook_id, key
                assert row.system_event_id >= latest.get(line, row.system_event_id)
                latest[line] = row.system_event_id
        for row in live:
            line = row.webhook_id, self.published[row.system_event_id]
            assert row.metadata or row.system_event_id >= latest.get(line, row.system_event_id)

    @rule()
    def claim_and_die(self):
        # A worker's first half, with nobody to send or record: only the lease is left.
        Scheduler(self.hooks._database, self.hooks._engine.rules, 250).step(set(), any_job=True)

    @rule(pick=picks)
    def replay(self, pick):
        if log := rows(self.hooks):
            row = log[pick % len(log)]
            state = self.states().get(row.webhook_id)
            refusal = {None: NotFoundError, "disabled": ConflictError}.get(state)
            assert outcome(self.hooks.replay, row.id) is refusal

    @rule(pick=picks)
    def rotate(self, pick):
        if (id := self.webhook(pick)) in self.states():
            self.secrets[f"/{self.ids.index(id)}"] = self.hooks.rotate_secret(id)

    @rule(pick=picks, state=st.sampled_from(["active"] * 4 + ["paused", "disabled", "deleted"]))
    def move(self, pick, state):
        if state == "deleted":
            outcome(self.hooks.delete_webhook, self.webhook(pick))
        else:
            outcome(self.hooks.update_webhook, self.webhook(pick), state=state)

    @rule(pick=picks)
    def recover(self, pick):
        if self.states().get(id := self.webhook(pick)) in ("active", "paused"):
            self.hooks.recover(id, since=self.began)
            log = rows(self.hooks, id)
            covered = {row.system_event_id for row in log if row.status == "success"}
            covered |= {row.system_event_id for row in last_of_chains(log) if has_work(row)}
            assert {event for event in self.published if event > id} <= covered

    @rule()
    def prune(self):
        working = {row.system_event_id for row in last_of_chains(rows(self.hooks)) if has_work(row)}
        count = self.hooks.prune(before=self.clock() + timedelta(seconds=1))
        assert {event.id for event in self.hooks.events()} == working
        assert count == len(self.published) - len(working)
        self.published = {id: key for id, key in self.published.items() if id in working}
        self.owed = {one for one in self.owed if one[0] in working}
        self.finished = {i: r for i, r in self.finished.items() if r.system_event_id in working}

    @invariant()
    def the_rules_hold(self):
        log, states, stats = rows(self.hooks), self.states(), self.hooks.stats()
        assert (self.wrongly_signed, stats.problems) == ([], ())
        assert len(self.requests) == len(set(self.requests))
        assert self.owed <= set(map(pair, log))
        current = {row.id: row for row in log}
        for id, row in self.finished.items():
            assert (current[id].status, current[id].error) == (row.status, row.error)
        self.finished = {row.id: row for row in log if row.status != "pending"}

        succeeded = {pair(row) for row in log if row.status == "success"}
        assert not any(row.next_retry_at for row in log if pair(row) in succeeded)
        live = [row for row in last_of_chains(log) if has_work(row)]
        assert len(live) == stats.backlog + stats.in_flight
        scheduled = [row for row in live if row.next_retry_at and row.next_retry_at > self.clock()]
        assert max(Counter(map(pair, scheduled)).values(), default=0) <= 1
        for row in live:
            in_flight = row.status == "pending" and row.request_headers
            assert in_flight or states.get(row.webhook_id) in ("active", "paused")


def pair(row):
    return row.system_event_id, row.webhook_id


def has_work(row):
    return row.status == "pending" or row.next_retry_at is not None


def last_of_chains(log):
    """A chain's attempts share a key. One that has not started has no headers, and so its own."""
    chains = defaultdict(list)
    for row in log:
        chains[row.webhook_id, row.request_headers.get("X-Idempotency-Key", row.id)].append(row)
    return [chain[-1] for chain in chains.values()]


def outcome(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except (ConflictError, NotFoundError) as error:
        return type(error)
    return None


def test_the_delivery_rules_hold_after_every_step(make_storage):
    run_state_machine_as_test(
        lambda: Machine(make_storage()), settings=settings(max_examples=25, stateful_step_count=25)
    )
