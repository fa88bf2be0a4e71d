"""Random histories on each backend, checked against the delivery rules after every step."""

import contextlib
import itertools
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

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

from hookpost import (
    ConflictError,
    Dispatcher,
    MemoryStorage,
    NotFoundError,
    RetryPolicy,
    StorageError,
    verify,
)
from hookpost.testing import FakeClock
from tests.support.fakes import DAY, HOUR, MINUTE, WrongClock
from tests.support.processes import until

LONG_AGO = datetime(2030, 1, 1, tzinfo=UTC)
POLICY = RetryPolicy(wait=wait_fixed(100), stop=stop_after_attempt(3))
DISABLE_AFTER, SILENCE = timedelta(hours=1), timedelta(hours=29)
OPEN, TAGS = ("active", "paused"), ("red", "blue")
NO_ANSWER, OWN_BUG = httpx.ConnectError, ZeroDivisionError
picks = st.integers(0, 50)


class Heard(NamedTuple):
    """One request, as the receivers saw it."""

    delivery_id: str
    answer: object
    at: datetime


class DiesAfterCommit:
    """A storage on which a worker gets as far as its claim, so that only the lease is left."""

    def __init__(self, storage):
        self.name, self.read, self.scrub = storage.name, storage.read, storage.scrub
        self._storage = storage

    def write(self, *arguments, **options):
        self._storage.write(*arguments, **options)
        raise StorageError("the worker died")

    def close(self):
        pass


class Machine(RuleBasedStateMachine):
    def __init__(self, storage):
        super().__init__()
        self.storage, self.true_clock = storage, FakeClock(LONG_AGO + timedelta(days=1))
        self.clock, self.latest_time = WrongClock(self.true_clock), LONG_AGO
        self.alerts, self.heard, self.answers, self.wrongly_signed = [], [], [200], []
        self.hooks = self.dispatcher(storage, on_alert=self.alerts.append)
        self.secrets, self.ids = {}, []
        # A wrong clock spoils the order of ids, so records are numbered as they appear.
        self.place = {}
        self.events, self.pings, self.cancelled = {}, set(), set()
        self.finished, self.owed, self.may_miss = {}, set(), set()
        self.failures, self.disablings = defaultdict(list), Counter()

    def dispatcher(self, storage, **options):
        transport = httpx.MockTransport(self.answer)
        options |= {"retry": POLICY, "disable_after": DISABLE_AFTER}
        return Dispatcher(storage, clock=self.clock, transport=transport, **options)

    def answer(self, request):
        answer = self.answers[len(self.heard) % len(self.answers)]
        self.heard.append(Heard(request.headers["Hookpost-Delivery-Id"], answer, self.clock()))
        try:
            signature = request.headers["Hookpost-Signature"]
            verify(request.content, signature, self.secrets[request.url.path], now=self.clock())
        except Exception as error:
            self.wrongly_signed.append(error)
        if not isinstance(answer, int):
            raise answer("scripted")
        return httpx.Response(answer)

    def teardown(self):
        with contextlib.closing(self.hooks):
            if sys.exception() is None:
                self.check_that_all_work_ends_or_is_sent()

    def webhook(self, pick):
        return self.ids[pick % len(self.ids)]

    def event(self, pick):
        return list(self.events)[pick % len(self.events)]

    def states(self):
        return {webhook.id: webhook.state for webhook in self.hooks.webhooks()}

    def log(self, *arguments):
        rows = list(self.hooks.deliveries(*arguments))[::-1]
        return sorted(rows, key=self.number)

    def number(self, record):
        return self.place.setdefault(record.id, len(self.place))

    def is_early(self, event_id):
        return (self.events[event_id].deliver_at or LONG_AGO) > self.clock()

    def forget(self, event_ids):
        self.events = {id: event for id, event in self.events.items() if id not in event_ids}
        self.owed = {one for one in self.owed if one[0] in self.events}
        self.finished = {
            id: row for id, row in self.finished.items() if row.system_event_id in self.events
        }

    def note_closed_webhooks(self):
        closed = [id for id, state in self.states().items() if state not in OPEN]
        self.may_miss.update(itertools.product(self.events, closed))

    @initialize()
    def two_webhooks(self):
        self.create(), self.create()

    @precondition(lambda self: len(self.states()) < 2)
    @rule()
    def create(self):
        path = f"/{len(self.ids)}"
        webhook, self.secrets[path] = self.hooks.create_webhook(f"https://example.com{path}")
        self.ids.append(webhook.id)
        self.number(webhook)

    @rule(
        keys=st.lists(st.sampled_from([None, "k", "k", "other"]), min_size=1, max_size=3),
        tags=st.sets(st.sampled_from(TAGS)),
    )
    def publish(self, keys, tags=()):
        takers = [id for id, state in self.states().items() if state in OPEN]
        for key in keys:
            event = self.keep(self.hooks.publish("a", 1, order_key=key, tags=sorted(tags)))
            self.owed.update((event.id, id) for id in takers)

    @rule(seconds=st.sampled_from([75, 2 * HOUR]), tag=st.sampled_from(TAGS))
    def schedule(self, seconds, tag):
        when = self.clock() + timedelta(seconds=seconds)
        self.keep(self.hooks.publish("a", 1, deliver_at=when, tags=[tag]))

    @rule(pick=picks)
    def ping(self, pick):
        if self.states().get(id := self.webhook(pick)) in OPEN:
            self.pings.add(self.keep(self.hooks.get_event(self.hooks.ping(id).system_event_id)).id)

    def keep(self, event):
        self.events[event.id] = event
        self.number(event)
        return event

    @rule(error=st.sampled_from([0, 0, -5, 12 * HOUR]))
    def set_clock(self, error):
        self.clock.error = error

    @rule(
        seconds=st.sampled_from([0, 50, 100, 100, HOUR]),
        answers=st.lists(
            st.sampled_from([200] * 4 + [500] * 8 + [410, NO_ANSWER, OWN_BUG]),
            min_size=1,
            max_size=3,
        ),
    )
    def work(self, seconds, answers):
        self.true_clock.advance(seconds)
        self.latest_time = max(self.clock(), self.latest_time)
        self.answers, before, alerts_before = answers, len(self.heard), len(self.alerts)
        states, earlier = self.states(), self.log()
        assert self.hooks.drain() == len(self.heard) - before
        log = self.log()
        by_id = {f"whd_{row.id.hex}": row for row in log}
        made = {one: by_id[one.delivery_id] for one in self.heard[before:]}
        succeeded = {pair(row) for row in earlier if row.status == "success"}
        for row in made.values():
            assert states[row.webhook_id] == "active" and row.id not in self.finished
            assert row.attempt == 1 or pair(row) not in succeeded
            assert row.system_event_id not in self.cancelled
            # A correction of the clock may put back an event that was already due.
            assert (self.events[row.system_event_id].deliver_at or LONG_AGO) <= self.latest_time
        self.check_order(made.values(), log)
        self.check_evidence(made, states)
        self.check_alerts(made.values(), alerts_before)
        self.note_closed_webhooks()

    @rule(
        seconds=st.sampled_from([25 * MINUTE] * 3 + [30 * HOUR]),
        answer=st.sampled_from([500, NO_ANSWER, OWN_BUG]),
        backlog=st.sampled_from([1, 6]),
    )
    def long_outage(self, seconds, answer, backlog):
        self.publish([None] * backlog)
        for _ in range(4):
            self.publish([None])
            self.work(seconds, [answer])

    def check_order(self, made, log):
        """No attempt in a line starts while an earlier event there still has work."""
        latest = {}
        for row in made:
            if line := self.line_of(row):
                assert self.place[row.system_event_id] >= latest.get(line, 0)
                latest[line] = self.place[row.system_event_id]
        for row in live(log):
            assert self.place[row.system_event_id] >= latest.get(self.line_of(row), 0)

    def line_of(self, row):
        key = self.events[row.system_event_id].order_key
        return key and not row.metadata and (row.webhook_id, key)

    def check_evidence(self, made, states_before):
        """No webhook is disabled without a 410, or a long run of its receiver's own failures."""
        for id, state in self.states().items():
            heard = {one: row for one, row in made.items() if row.webhook_id == id}
            answers = {one.answer for one in heard}
            new = [
                one
                for one, row in heard.items()
                if one.answer in (500, NO_ANSWER) and row.system_event_id not in self.pings
            ]
            self.failures[id] += new
            if state != states_before[id]:
                assert state == "disabled"
                assert 410 in answers or self.is_evidence(self.failures[id])
                self.disablings[id] += 1
            if 200 in answers:
                self.failures[id] = new

    def is_evidence(self, failures):
        run = failures[:1]
        for failure in failures[1:]:
            run = [*run, failure] if failure.at - run[-1].at <= SILENCE else [failure]
        answered = [one.at for one in self.heard if isinstance(one.answer, int)]
        since = min(one.at for one in run) - timedelta(minutes=2)
        if not any(at >= since for at in answered):
            return False
        return len(run) >= 20 and run[-1].at - min(one.at for one in run) >= DISABLE_AFTER

    def check_alerts(self, made, before):
        """Each cause gives one alert, and nothing else gives any."""

        def told(kind, alerts):
            return [alert for alert in alerts if alert.kind == kind]

        def exhausted():
            return [
                (one.event_id, one.webhook.id) for one in told("exhausted", self.alerts[before:])
            ]

        failed = {
            (event_id, outcome.webhook_id)
            for event_id in {row.system_event_id for row in made} - self.pings
            for outcome in self.hooks.outcomes(event_id)
            if outcome.state == "failed"
        } & set(map(pair, made))
        states = self.states()
        certain = {one for one in failed if states[one[1]] == "active"}
        until(lambda: certain <= set(exhausted()), timeout=5)
        until(lambda: len(told("disabled", self.alerts)) >= self.disablings.total(), timeout=5)
        assert set(exhausted()) <= failed and len(set(exhausted())) == len(exhausted())
        assert Counter(one.webhook.id for one in told("disabled", self.alerts)) == self.disablings
        for id in self.ids:
            kinds = [one.kind for one in self.alerts if one.webhook.id == id]
            swings = [kind for kind in kinds if kind in ("failing", "recovered")]
            assert swings == (["failing", "recovered"] * len(swings))[: len(swings)]

    @rule()
    def claim_and_die(self):
        with contextlib.closing(self.dispatcher(DiesAfterCommit(self.storage))) as doomed:  # noqa: SIM117
            with contextlib.suppress(StorageError):
                doomed.drain()

    @rule(pick=picks)
    def replay(self, pick):
        if log := self.log():
            row = log[pick % len(log)]
            state, event_id = self.states().get(row.webhook_id), row.system_event_id
            is_withheld = event_id in self.cancelled or self.is_early(event_id)
            expected = ConflictError if is_withheld or state not in OPEN else None
            assert refusal(self.hooks.replay, row.id) is (expected if state else NotFoundError)

    @rule(answer=st.sampled_from([200, 500]))
    def replay_beside_a_retry(self, answer):
        """Random picks seldom replay a row whose retry is still waiting."""
        self.publish([None])
        self.work(0, [500])
        for pick, row in enumerate(self.log()):
            if row.next_retry_at:
                self.replay(pick)
                self.work(0, [answer])
                break

    @rule(pick=picks)
    def rotate(self, pick):
        if (id := self.webhook(pick)) in self.states():
            self.secrets[f"/{self.ids.index(id)}"] = self.hooks.rotate_secret(id)

    @rule(
        pick=picks,
        state=st.sampled_from(["active"] * 5 + ["paused", "disabled", "suspended", "deleted"]),
    )
    def move(self, pick, state):
        id = self.webhook(pick)
        if self.states().get(id) not in OPEN:
            self.failures[id] = []
        if state == "deleted":
            refusal(self.hooks.delete_webhook, id)
        else:
            refusal(self.hooks.update_webhook, id, state=state)

    @rule(pick=picks)
    def recover(self, pick):
        if self.states().get(id := self.webhook(pick)) in OPEN:
            self.hooks.recover(id, since=LONG_AGO)
            log = self.log(id)
            covered = {row.system_event_id for row in log if row.status == "success"}
            covered |= {row.system_event_id for row in live(log)}
            for event_id in self.events.keys() - self.pings - self.cancelled:
                if self.place[event_id] < self.place[id]:
                    assert event_id not in covered
                elif not self.is_early(event_id):
                    assert event_id in covered

    @precondition(lambda self: self.events)
    @rule(pick=picks)
    def cancel(self, pick):
        id = self.event(pick)
        self.events[id] = self.hooks.cancel(id)
        self.cancelled.add(id)

    @precondition(lambda self: self.events)
    @rule(pick=picks, tag=st.sampled_from([None, *TAGS]))
    def erase(self, pick, tag):
        if tag:
            erased = {id for id, event in self.events.items() if tag in event.tags}
            assert self.hooks.erase(tag=tag, tenant=None) == len(erased)
        else:
            erased = {self.event(pick)}
            assert self.hooks.erase(event_id=self.event(pick)) == 1
        self.forget(erased)

    @rule()
    def prune(self):
        before = self.clock() + timedelta(seconds=1)
        old = set()
        for id, event in self.events.items():
            counts_from = event.deliver_at or LONG_AGO
            if event.cancelled_at:
                counts_from = min(counts_from, event.cancelled_at)
            elif counts_from > self.clock():
                continue
            if max(event.created_at, counts_from) < before:
                old.add(id)
        old -= {row.system_event_id for row in live(self.log())}
        assert self.hooks.prune(before=before) == len(old)
        self.forget(old)

    @invariant()
    def the_rules_hold(self):
        log, states, stats = self.log(), self.states(), self.hooks.stats()
        self.note_closed_webhooks()
        self.latest_time = max(self.clock(), self.latest_time)
        assert self.wrongly_signed == []
        assert stats.healthy or {OWN_BUG, NO_ANSWER} & {one.answer for one in self.heard}
        assert len({one.delivery_id for one in self.heard}) == len(self.heard)
        assert len({alert.id for alert in self.alerts}) == len(self.alerts)
        assert {event.id for event in self.hooks.events()} == self.events.keys()
        assert {row.system_event_id for row in log} <= self.events.keys()
        for tag in TAGS:
            tagged = {id for id, event in self.events.items() if tag in event.tags}
            assert {event.id for event in self.hooks.events(tag=tag)} == tagged

        assert self.owed <= set(map(pair, log))
        current = {row.id: row for row in log}
        for id, row in self.finished.items():
            assert (current[id].status, current[id].error) == (row.status, row.error)
        self.finished = {row.id: row for row in log if row.status != "pending"}

        succeeded = {pair(row) for row in log if row.status == "success"}
        assert not any(row.next_retry_at for row in log if pair(row) in succeeded)
        working = live(log)
        assert len(working) == stats.backlog + stats.in_flight
        waiting = [row for row in working if (row.next_retry_at or LONG_AGO) > self.latest_time]
        assert max(Counter(map(pair, waiting)).values(), default=0) <= 1
        for row in working:
            may_go = (
                states.get(row.webhook_id) in OPEN and row.system_event_id not in self.cancelled
            )
            assert may_go or (row.status == "pending" and row.request_headers)

    def check_that_all_work_ends_or_is_sent(self):
        """Once all is well, only a schedule holds work for longer than a lease and a retry."""
        self.set_clock(0)
        for id, state in self.states().items():
            if state == "paused":
                self.hooks.update_webhook(id, state="active")
        # The waits after a fault of the sender's own are those of the policy too.
        for seconds in (0, 110, 110):
            self.work(seconds, [200])
        assert all(self.is_early(row.system_event_id) for row in live(self.log()))
        self.work(DAY, [200])
        self.the_rules_hold()
        assert live(self.log()) == []
        for event_id in self.events:
            for outcome in self.hooks.outcomes(event_id):
                id = outcome.webhook_id
                fates = {
                    "delivered": True,
                    "failed": outcome.attempts >= 3 or event_id in self.pings,
                    "cancelled": event_id in self.cancelled,
                    "missed": (event_id, id) in self.may_miss,
                    "not_subscribed": self.place[event_id] < self.place[id]
                    or event_id in self.pings,
                }
                assert fates.get(outcome.state), outcome


def pair(row):
    return row.system_event_id, row.webhook_id


def live(log):
    """The last row of each chain that still has work.

    A chain's attempts share a key. One that has not started has no headers, and so its own.
    """
    last = {}
    for row in log:
        last[row.webhook_id, row.request_headers.get("X-Idempotency-Key", row.id)] = row
    return [row for row in last.values() if row.status == "pending" or row.next_retry_at]


def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except ConflictError:
        return ConflictError
    except NotFoundError:
        return NotFoundError
    return None


def test_the_delivery_rules_hold_after_every_step(make_storage):
    # The rules are shared, so the quickest backend tries the most histories.
    histories = 60 if isinstance(make_storage(), MemoryStorage) else 12
    run_state_machine_as_test(
        lambda: Machine(make_storage()),
        settings=settings(max_examples=histories, stateful_step_count=25),
    )
