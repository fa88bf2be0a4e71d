from contextlib import contextmanager
from datetime import timedelta

import pytest
from tenacity import stop_after_attempt

from hookpost import ConflictError, InvalidInputError, NewEvent, RetryPolicy
from tests.support.fakes import WrongClock
from tests.support.hooks import URL, history, keys, rows, sent

ONCE = RetryPolicy(stop=stop_after_attempt(1))


def test_a_pause_holds_everything_and_a_replay_is_first_in_line(fake, receiver):
    hooks = fake(concurrency=1)
    webhook, _ = hooks.create_webhook(URL)
    [old] = hooks.send("a", "old")
    hooks.update_webhook(webhook.id, state="paused")
    assert [row.status for row in hooks.send("a", "new")] == ["pending"]
    hooks.replay(old.id)
    assert hooks.drain() == 0
    hooks.update_webhook(webhook.id, state="active")
    assert (hooks.drain(), sent(receiver)) == (2, ["old", "old", "new"])


def test_a_410_disables_once_and_ends_all_work(fake, receiver, clock):
    told = []
    hooks = fake(on_disabled=told.append)
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500, 410)
    [failed] = hooks.send("a", 0)
    hooks.publish_many(NewEvent("a", n) for n in range(1200))
    made = hooks.drain()
    assert told == [hooks.get_webhook(webhook.id)]
    assert (told[0].state, "410" in told[0].disabled_reason) == ("disabled", True)
    assert (
        sum((row.error or "").startswith("cancelled") for row in hooks.deliveries()) == 1200 - made
    )
    assert not any(row.next_retry_at for row in hooks.deliveries())
    assert (hooks.send("a", 1), hooks.stats().backlog) == ([], 0)
    for call in (
        lambda: hooks.replay(failed.id),
        lambda: hooks.ping(webhook.id),
        lambda: hooks.recover(webhook.id, since=clock()),
    ):
        with pytest.raises(ConflictError, match="disabled"):
            call()


@pytest.mark.parametrize(
    ("failures", "days", "state"), [(20, 5, "disabled"), (19, 9, "active"), (40, 4.9, "active")]
)
def test_long_failure_disables_only_with_twenty_in_a_row(
    fake, receiver, clock, failures, days, state
):
    hooks, began = fake(retry=ONCE), clock()
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.publish_many(NewEvent("a", n) for n in range(failures - 10))
    hooks.drain()
    for _ in range(10):
        clock.advance(timedelta(days=days / 10))
        hooks.send("a", 1)
    webhook = hooks.get_webhook(webhook.id)
    assert (webhook.state, webhook.consecutive_failures, webhook.failing_since) == (
        state,
        failures,
        began,
    )
    receiver.respond(200)
    hooks.update_webhook(webhook.id, state="active")
    if state == "active":
        hooks.send("a", 1)
    webhook = hooks.get_webhook(webhook.id)
    assert (webhook.consecutive_failures, webhook.failing_since, webhook.disabled_reason) == (
        0,
        None,
        None,
    )


def test_recover_sends_what_was_missed_and_nothing_else(fake, receiver, clock):
    hooks, since = fake(retry=RetryPolicy(final_statuses=[400])), clock()
    hooks.publish("a", "older than the webhook")
    webhook, _ = hooks.create_webhook(URL, events=["a", "test.*"])
    hooks.update_webhook(webhook.id, state="disabled")
    missed = hooks.publish("a", "while disabled")
    hooks.update_webhook(webhook.id, state="active")
    receiver.respond(200, 400, 500, 400, 200)
    hooks.send("a", "succeeded"), hooks.send("a", "given up"), hooks.send("a", "scheduled")
    hooks.ping(webhook.id)
    hooks.drain()
    hooks.publish("b", "another type"), hooks.publish("a", "another tenant", tenant="t")
    hooks.publish("a", "already due")
    receiver.requests.clear()
    assert hooks.recover(webhook.id, since=since, until=since) == 0
    assert hooks.recover(webhook.id, since=since) == 3
    assert hooks.recover(webhook.id, since=since) == 0
    hooks.drain()
    assert sorted(sent(receiver)) == ["already due", "given up", "scheduled", "while disabled"]
    assert f"evt_{missed.id.hex}" in keys(receiver)
    with pytest.raises(InvalidInputError, match="until"):
        hooks.recover(webhook.id, since=since, until=since - timedelta(seconds=1))


def test_one_missed_event_is_recovered_alone_and_only_where_it_belongs(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL, events="a")
    hooks.update_webhook(webhook.id, state="disabled")
    wanted, _, *strangers = hooks.publish_many(
        [NewEvent("a", "wanted"), NewEvent("a", 2), NewEvent("b", 3), NewEvent("a", 4, tenant="t")]
    )
    hooks.update_webhook(webhook.id, state="active")
    assert [hooks.recover_event(webhook.id, one.id) for one in strangers] == [False, False]
    assert hooks.recover_event(webhook.id, wanted.id, request_key="click")
    hooks.drain()
    assert hooks.recover_event(webhook.id, wanted.id, request_key="click")
    assert not hooks.recover_event(webhook.id, wanted.id)
    assert (hooks.drain(), sent(receiver)) == (0, ["wanted"])
    assert hooks.get_webhook(webhook.id).missed_since == hooks.now() == clock()


def test_recover_works_through_a_long_span(hooks, clock):
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish_many(NewEvent("a", n) for n in range(800))
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=clock()) == hooks.drain() == 800


def test_prune_deletes_old_finished_events_in_batches(hooks, clock):
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(1100))
    hooks.drain()
    queued = hooks.publish("a", "queued")
    boundary = clock.advance(1)
    new = hooks.publish("a", "new", tenant="nobody")
    assert hooks.prune(before=boundary) == 1100
    assert (list(hooks.events()), history(hooks)) == ([new, queued], [(1, "pending")])


def test_retention_prunes_as_the_worker_runs(fake, clock):
    hooks = fake(retention=timedelta(days=30))
    hooks.create_webhook(URL)
    hooks.send("a", "old")
    clock.advance(timedelta(days=29))
    hooks.send("a", "young")
    hooks.drain()
    assert len(rows(hooks)) == 2
    clock.advance(timedelta(days=2))
    hooks.drain()
    assert [row.request_body["data"] for row in rows(hooks)] == ["young"]


def test_a_dedupe_key_returns_the_first_event_or_conflicts(hooks):
    hooks.create_webhook(URL)
    first = hooks.publish("a", {"x": 1, "y": 2}, dedupe_key="k")
    assert hooks.publish("a", {"y": 2, "x": 1}, dedupe_key="k", summary="other") == first
    assert (
        len({event.id for event in hooks.publish_many([NewEvent("a", 1, dedupe_key=7)] * 2)}) == 1
    )
    for type, data in (("b", {"x": 1, "y": 2}), ("a", {"x": True, "y": 2})):
        with pytest.raises(ConflictError, match="dedupe_key"):
            hooks.publish(type, data, dedupe_key="k")
    assert hooks.drain() == 2


def test_a_410_met_by_send_cancels_the_whole_backlog(hooks, receiver):
    hooks.create_webhook(URL)
    hooks.publish_many(NewEvent("a", n) for n in range(1300))
    receiver.respond(410)
    hooks.send("a", "gone")
    assert (hooks.stats().backlog, len(receiver.requests)) == (0, 1)


@pytest.mark.parametrize("worker_runs", [False, True])
def test_missed_since_covers_an_event_that_is_dated_before_the_disabling(fake, clock, worker_runs):
    hooks, behind = fake(), fake(clock=WrongClock(clock, -5))
    webhook, _ = hooks.create_webhook(URL)
    clock.advance(60)
    hooks.update_webhook(webhook.id, state="disabled")
    behind.publish("a", 1)
    if worker_runs:
        hooks.drain()
    since = hooks.update_webhook(webhook.id, state="active").missed_since
    assert hooks.recover(webhook.id, since=since) == hooks.drain() == 1


def test_missed_since_covers_a_scheduled_event_that_was_due_before_the_disabling(hooks, clock):
    webhook, _ = hooks.create_webhook(URL)
    hooks.publish("a", "due", deliver_at=clock() + timedelta(seconds=30))
    hooks.publish("a", "later", deliver_at=clock() + timedelta(days=1))
    clock.advance(60)
    hooks.update_webhook(webhook.id, state="disabled")
    since = hooks.update_webhook(webhook.id, state="active").missed_since
    assert hooks.recover(webhook.id, since=since) == hooks.drain() == 1
    assert sorted(row.status for row in rows(hooks)) == ["failed", "pending", "success"]


def test_missed_since_outlasts_a_recover_during_which_an_event_fails_for_good(
    fake, receiver, monkeypatch
):
    hooks = fake(retry=RetryPolicy(final_statuses=[400]))
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    event = hooks.publish("a", 1)
    since = hooks.update_webhook(webhook.id, state="active").missed_since
    receiver.respond(400, 200)

    @contextmanager
    def then_send():
        yield
        hooks.drain()

    with monkeypatch.context() as patch:
        patch.setattr("hookpost._queue.recovering.then_rest", then_send)
        assert hooks.recover(webhook.id, since=since) == 1
    assert hooks.outcomes(event.id)[0].state == "failed"
    assert hooks.get_webhook(webhook.id).missed_since == since
    assert (hooks.recover(webhook.id, since=since), hooks.drain()) == (1, 1)
    assert hooks.get_webhook(webhook.id).missed_since is None


@pytest.mark.parametrize("ending", ["410", "disabling"])
@pytest.mark.parametrize("first_answer", [400, 200])
def test_missed_since_covers_an_undelivered_event_whose_replay_is_ended(
    fake, receiver, clock, ending, first_answer
):
    hooks, began = fake(retry=RetryPolicy(final_statuses=[400])), clock()
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(first_answer, 410)
    [row] = hooks.send("a", 1)
    hooks.replay(row.id)
    assert hooks.recover(webhook.id, since=began) == 0
    clock.advance(60)
    if ending == "410":
        hooks.drain()
    else:
        hooks.update_webhook(webhook.id, state="disabled")
    assert hooks.get_webhook(webhook.id).missed_since == (began if first_answer == 400 else clock())


def test_a_recover_until_this_instant_leaves_its_events_owed(hooks, clock):
    webhook, _ = hooks.create_webhook(URL)
    hooks.update_webhook(webhook.id, state="disabled")
    hooks.publish("a", 1)
    hooks.update_webhook(webhook.id, state="active")
    assert hooks.recover(webhook.id, since=clock(), until=clock()) == 0
    assert hooks.get_webhook(webhook.id).missed_since == clock()


@pytest.mark.parametrize("ending", ["410", "disabling"])
def test_the_replay_of_an_old_ping_is_never_owed(hooks, receiver, clock, ending):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500, 410)
    row = hooks.ping(webhook.id)
    hooks.drain()
    clock.advance(60)
    hooks.replay(row.id)
    if ending == "410":
        hooks.drain()
    else:
        hooks.update_webhook(webhook.id, state="disabled")
    assert hooks.get_webhook(webhook.id).missed_since == clock()
