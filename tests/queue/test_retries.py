from datetime import timedelta
from email.utils import format_datetime

import httpx
import pytest
from tenacity import stop_after_attempt, stop_after_delay, wait_exponential, wait_fixed

from hookpost import RetryPolicy
from tests.support.gate import Gate
from tests.support.hooks import URL, history, keys, rows, sent
from tests.support.processes import until


def test_the_log_row_has_exactly_the_documented_fields(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    event = hooks.publish("a", {"n": 1})
    pending = next(hooks.deliveries()).to_dict()
    now = clock().isoformat(timespec="milliseconds").replace("+00:00", "Z")
    assert pending == {
        **dict.fromkeys(["response_status", "response_headers", "response_body", "error"]),
        **dict.fromkeys(["duration_ms", "delivered_at", "next_retry_at"]),
        "id": pending["id"],
        "webhook_id": str(webhook.id),
        "system_event_id": str(event.id),
        "attempt": 1,
        "status": "pending",
        "request_headers": {},
        "request_body": {
            "id": f"evt_{event.id.hex}",
            "type": "a",
            "created": now,
            "summary": "a",
            "data": {"n": 1},
        },
        "metadata": {},
        "created_at": now,
        "updated_at": now,
    }
    later = clock.advance(2)
    hooks.drain()
    done = hooks.get_delivery("whd_" + pending["id"].replace("-", ""))
    assert (done.status, done.response_status, done.response_body) == ("success", 200, "")
    assert (done.created_at, done.delivered_at, done.updated_at) == (event.created_at, later, later)
    assert hooks.get_event(pending["request_body"]["id"]) == event


def test_the_default_schedule_makes_ten_attempts_under_one_key(hooks, receiver, clock):
    hooks.create_webhook(URL)
    receiver.respond(500)
    [row] = hooks.send("a", 1)
    for nominal in (5, 300, 1800, 7200, 18_000, 36_000, 50_400, 72_000, 86_400):
        wait = row.next_retry_at - clock()
        assert wait.total_seconds() == pytest.approx(nominal, rel=0.2)
        clock.advance(wait - timedelta(microseconds=1))
        assert (hooks.drain(), next(hooks.deliveries())) == (0, row)
        clock.advance(timedelta(microseconds=1))
        assert hooks.drain() == 1
        row = next(hooks.deliveries())
        assert row.created_at == clock()
    assert (row.attempt, row.next_retry_at, hooks.stats().backlog) == (10, None, 0)
    assert len(set(keys(receiver))) == len({request.content for request in receiver.requests}) == 1


@pytest.mark.parametrize(
    ("policy", "attempts"),
    [
        (RetryPolicy(wait=wait_fixed(10), stop=stop_after_delay(25)), 4),
        (RetryPolicy(wait=wait_fixed(0), stop=stop_after_attempt(3)), 3),
        (RetryPolicy(wait=wait_exponential(multiplier=1e300)), 1),
        (RetryPolicy(final_statuses=[400, 500]), 1),
    ],
)
def test_tenacitys_strategies_rule_the_schedule(fake, receiver, clock, policy, attempts):
    hooks = fake(retry=policy)
    hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.publish("a", 1)
    for _ in range(6):
        hooks.drain()
        clock.advance(10)
    assert len(receiver.requests) == attempts


def test_a_policy_that_raises_loses_nothing(fake, receiver):
    hooks = fake(retry=RetryPolicy(wait=lambda state: [0][state.attempt_number - 1]))
    hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.publish("a", 1)
    assert hooks.drain() == 2
    assert (hooks.stats().scheduled, hooks.stats().healthy) == (1, False)


def test_retry_after_lengthens_a_wait_up_to_a_day(fake, receiver, clock):
    hooks = fake(retry=RetryPolicy(wait=wait_fixed(10)))
    hooks.create_webhook(URL)
    date = format_datetime(clock() + timedelta(seconds=600), usegmt=True)
    junk = dict.fromkeys(["3", "-1", "nan", "", "1e9", "Thu, 99 Foo 99999 00:00:00 GMT"], 10)
    for header, wait in {
        "120": 120,
        date: 600,
        "9999999999": 86_400,
        "9" * 5000: 86_400,
        **junk,
    }.items():
        receiver.respond(httpx.Response(429, headers={"Retry-After": header}))
        [row] = hooks.send("a", 1)
        assert (row.next_retry_at - clock()).total_seconds() == pytest.approx(wait, abs=1)


def test_a_replay_is_a_new_row_and_key_for_the_same_event(hooks, receiver):
    hooks.create_webhook(URL)
    [original] = hooks.send("a", 1)
    replay = hooks.replay(original.id)
    assert (replay.attempt, replay.status) == (1, "pending")
    assert replay.metadata == {"replay_of": str(original.id)}
    assert replay.system_event_id == original.system_event_id
    receiver.respond(500)
    assert hooks.drain() == 1
    assert len(set(keys(receiver))) == 2
    assert len(list(hooks.events())) == 1
    assert hooks.get_delivery(replay.id).next_retry_at is None


def test_a_replay_goes_ahead_of_the_backlog(fake, receiver):
    hooks = fake(concurrency=1)
    hooks.create_webhook(URL)
    [old] = hooks.send("a", "old")
    hooks.publish("a", 1), hooks.publish("a", 2)
    hooks.replay(old.id)
    hooks.drain()
    assert sent(receiver) == ["old", "old", 1, 2]


def test_a_success_cancels_retries_at_its_own_webhook_only(hooks, receiver, clock):
    one, other = (hooks.create_webhook(URL)[0] for _ in range(2))
    receiver.respond(500, 500, 200)
    hooks.send("a", 1)
    hooks.replay(rows(hooks, one.id)[0].id)
    hooks.drain()
    assert [row.next_retry_at for row in rows(hooks, one.id)] == [None, None]
    clock.advance(10)
    assert hooks.drain() == 1
    assert history(hooks, other.id) == [(1, "failed"), (2, "success")]


def test_a_failed_replay_is_retried_only_when_no_other_work_is_left(fake, receiver, clock):
    hooks = fake(retry=RetryPolicy(wait=wait_fixed(10), stop=stop_after_attempt(2)))
    hooks.create_webhook(URL)
    receiver.respond(500)
    [first] = hooks.send("a", 1)
    yielding = hooks.replay(first.id)
    hooks.drain()
    assert hooks.get_delivery(yielding.id).next_retry_at is None
    clock.advance(10)
    assert hooks.drain() == 1
    hooks.replay(first.id), hooks.replay(first.id)
    assert (hooks.drain(), hooks.stats().scheduled) == (2, 1)
    clock.advance(10)
    assert hooks.drain() == 1
    retry = next(hooks.deliveries())
    assert (retry.attempt, retry.metadata) == (2, {"replay_of": str(first.id)})
    assert keys(receiver)[-1] in keys(receiver)[-3:-1]


def test_an_attempt_that_fails_after_a_replay_succeeded_is_not_retried(fake):
    gate = Gate()
    hooks = fake(transport=gate)
    hooks.create_webhook(URL)
    with hooks:
        hooks.publish("a", 1)
        original = gate.nth(0)
        in_flight = next(hooks.deliveries())
        assert in_flight.request_headers["X-Idempotency-Key"] == in_flight.request_body["id"]
        hooks.replay(in_flight.id)
        gate.nth(1).set_result(200)
        until(lambda: history(hooks, status="success"))
        original.set_result(500)
    assert [(r.status, r.next_retry_at) for r in rows(hooks)] == [
        ("failed", None),
        ("success", None),
    ]


@pytest.mark.parametrize(("replay_status", "scheduled"), [(200, 0), (500, 1)])
def test_two_workers_that_finish_one_event_at_once_agree(fake, replay_status, scheduled):
    gates = Gate(), Gate()
    own, replaying = (fake(transport=gate, concurrency=1) for gate in gates)
    own.create_webhook(URL)
    for round in range(15):
        own.publish("a", round)
        own.start()
        gates[0].nth(round)
        own.replay(next(own.deliveries()).id)
        replaying.start()
        gates[1].nth(round).set_result(replay_status)
        gates[0].nth(round).set_result(500)
        own.stop(), replaying.stop()
        assert own.stats().backlog == scheduled * (round + 1)
    retried = [row for row in own.deliveries() if row.next_retry_at]
    assert len(retried) == 15 * scheduled
    assert not any(row.metadata for row in retried)


def test_a_late_result_from_a_worker_given_up_as_lost_changes_nothing(fake, receiver, clock):
    gate = Gate()
    frozen, other = fake(transport=gate, concurrency=1), fake()
    frozen.create_webhook(URL)
    frozen.publish("a", 1)
    frozen.start()
    late = gate.nth(0)
    clock.advance(44)
    assert other.drain() == 0
    clock.advance(2)
    receiver.respond(500)
    assert other.drain() == 1
    before = rows(other)
    late.set_result(200)
    frozen.stop()
    assert (rows(other), frozen.stats().problems) == (before, ())
    assert [(row.attempt, row.error and row.error[:4]) for row in before] == [
        (1, "lost"),
        (2, None),
    ]
    assert other.stats().scheduled == 1


def test_a_lost_attempt_is_sent_again_ten_times_whatever_the_policy(fake):
    gate = Gate()
    hooks = fake(transport=gate, retry=RetryPolicy(stop=stop_after_attempt(1)))
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("a", 1)
    for attempt in range(11):
        hooks.start()
        gate.nth(attempt)
        hooks.stop(0)
    assert [row.error[:4] for row in hooks.deliveries()] == ["lost"] * 11
    assert (hooks.stats().backlog, hooks.get_webhook(webhook.id).consecutive_failures) == (0, 0)
