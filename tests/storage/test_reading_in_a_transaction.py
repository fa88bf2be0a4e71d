"""Inside a host's READ COMMITTED transaction, each statement sees the workers' newest commits."""

import itertools

import psycopg
import pytest

from hookpost.storage.postgres import PostgresStorage
from hookpost.testing import storage_on
from tests.support.hooks import URL


def by_outcomes(hooks, event):
    [outcome] = hooks.outcomes(event.id)
    return (outcome.state, outcome.attempts) in (("pending", 0), ("delivered", 1))


def by_deliveries(hooks, event):
    return len(list(hooks.deliveries(event_id=event.id))) == 1


@pytest.mark.parametrize("is_seen_once", [by_outcomes, by_deliveries])
def test_an_attempt_that_ends_during_a_read_is_seen_once(
    dispatcher, postgres_url, receiver, monkeypatch, is_seen_once
):
    def execute(cursor, *arguments, **options):
        if cursor.connection is connection and next(statements) == moment:
            worker.drain()
        return plain_execute(cursor, *arguments, **options)

    worker = dispatcher(PostgresStorage(postgres_url), transport=receiver)
    worker.create_webhook(URL)
    with psycopg.connect(postgres_url) as connection:
        host, plain_execute = dispatcher(storage_on(connection)), psycopg.Cursor.execute
        monkeypatch.setattr(psycopg.Cursor, "execute", execute)
        for moment in itertools.count():
            event, statements = worker.publish("a", 1), itertools.count()
            assert is_seen_once(host, event)
            if next(statements) <= moment:
                break
        assert moment > 2
        host.close()
