"""What `publish(connection=…)` adds to the host's transaction on PostgreSQL."""

import psycopg
import pytest

from hookpost import ConflictError, InvalidInputError
from tests.support.hooks import URL, open_storage, sent
from tests.support.trips import CountingRelay


@pytest.fixture
def hooks(dispatcher, postgres_url, receiver):
    return dispatcher(open_storage(postgres_url), transport=receiver)


def test_a_publish_adds_one_trip_and_at_most_three_the_first_time(hooks, postgres_url, receiver):
    hooks.create_webhook(URL)
    hooks.create_webhook(URL, filter={"data": {"$gte": 2}})
    relay = CountingRelay(postgres_url)
    with psycopg.connect(relay.url) as host:
        host.execute("SELECT 1")

        def trips(n):
            options = {"dedupe_key": n, "order_key": "o", "tags": "t", "connection": host}
            return relay.trips_of(lambda: hooks.publish("a", n, **options))

        assert [trips(n) for n in range(3)] == [3, 1, 1]
    hooks.drain()
    assert sorted(sent(receiver)) == [0, 1, 2, 2]


@pytest.mark.parametrize(
    ("change", "queued"),
    [
        (lambda other, id: other.create_webhook(URL), 2),
        (lambda other, id: other.delete_webhook(id), 0),
        (lambda other, id: other.update_webhook(id, events="b"), 0),
        (lambda other, id: other.update_webhook(id, filter={"data": 1}), 0),
        (lambda other, id: other.update_webhook(id, state="disabled"), 0),
    ],
)
def test_a_publisher_sees_at_once_what_another_process_has_changed(fake, change, queued):
    publisher, other = fake(), fake()
    webhook, _ = other.create_webhook(URL)
    assert len(publisher.send("a", 1)) == 1
    change(other, webhook.id)
    assert len(publisher.send("a", 2)) == queued


def test_a_refusal_or_a_conflict_leaves_the_hosts_transaction_usable(hooks, postgres_url, postgres):
    hooks.publish("a", 1, dedupe_key="k")
    for url, error in (
        (postgres_url, ConflictError),
        (postgres.url("template1"), InvalidInputError),
    ):
        with psycopg.connect(url) as host:
            with pytest.raises(error):
                hooks.publish("a", 2, dedupe_key="k", connection=host)
            assert host.execute("SELECT 1").fetchall() == [(1,)]
