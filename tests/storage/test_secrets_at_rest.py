import sqlite3
from contextlib import closing

import pytest
from cryptography.fernet import Fernet

from hookpost import OAuth2, SQLiteStorage
from tests.support.databases import in_files, is_postgres, tables_with
from tests.support.fakes import ONCE, url
from tests.support.hooks import URL, open_storage
from tests.support.processes import until

SECRET_URL = "https://hooks.example.com/services/secret-path?token=secret-query"
SECRET_PARTS = ("secret-path", "secret-query")


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "hooks.db")


def create_and_update(hooks, count):
    """Rows that grow leave earlier copies of themselves in the file's pages."""
    made = [hooks.create_webhook(url(n)) for n in range(count)][::-1]
    for webhook, _ in made:
        hooks.update_webhook(webhook.id, description="x" * 50)
    return {webhook.id: secret for webhook, secret in made}


def test_no_secret_stays_in_the_files_after_many_updates_and_deletions(dispatcher, path):
    hooks = dispatcher(SQLiteStorage(path))
    secrets = create_and_update(hooks, 150)
    for id in secrets:
        hooks.delete_webhook(id)
    until(lambda: not in_files(path, secrets.values()), timeout=10)


@pytest.mark.parametrize("worker", [True, False])
def test_a_secret_that_a_reader_kept_in_the_files_goes_once_it_leaves(dispatcher, path, worker):
    hooks = dispatcher(SQLiteStorage(path, timeout=0.2))
    secrets = create_and_update(hooks, 3)
    if worker:
        hooks.start()
    with closing(sqlite3.connect(path)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM hookpost_webhooks").fetchall()
        for id in secrets:
            hooks.delete_webhook(id)
        assert in_files(path, secrets.values())
    until(lambda: not in_files(path, secrets.values()), timeout=10)


def test_a_url_is_encrypted_wherever_it_is_stored(dispatcher, database, receiver):
    hooks = dispatcher(
        open_storage(database),
        transport=receiver,
        retry=ONCE,
        encryption_keys=Fernet.generate_key(),
        on_alert=lambda alert: 1 / 0,
    )
    webhook, _ = hooks.create_webhook(SECRET_URL, request_key="k")
    receiver.respond(ConnectionError(SECRET_URL), 410)
    hooks.send("a", 1), hooks.send("a", 2)
    assert [str(request.url) for request in receiver.requests] == [SECRET_URL] * 2
    assert hooks.get_webhook(webhook.id).url == SECRET_URL
    assert tables_with(database, *SECRET_PARTS) == []


def test_reencrypt_encrypts_the_urls_of_older_webhooks(dispatcher, database):
    webhook, secret = dispatcher(open_storage(database)).create_webhook(SECRET_URL, request_key="k")
    assert tables_with(database, *SECRET_PARTS)
    hooks = dispatcher(open_storage(database), encryption_keys=Fernet.generate_key())
    assert hooks.reencrypt() == 1
    assert tables_with(database, secret, *SECRET_PARTS) == []
    assert is_postgres(database) or in_files(database, [secret, *SECRET_PARTS]) == []
    assert hooks.get_webhook(webhook.id).url == SECRET_URL


def test_nothing_that_a_request_key_remembers_is_stored_in_clear(dispatcher, database):
    hooks = dispatcher(open_storage(database), encryption_keys=Fernet.generate_key())
    auth = OAuth2("https://example.com/token", "client", "the-client-secret")
    webhook, first = hooks.create_webhook(URL, auth=auth, request_key="create")
    second = hooks.rotate_secret(webhook.id, request_key="rotate")
    assert tables_with(database, first, second, auth.client_secret) == []


def test_deleting_a_webhook_erases_its_url_and_what_request_keys_remember(dispatcher, database):
    hooks = dispatcher(open_storage(database))
    webhook, first = hooks.create_webhook(SECRET_URL, request_key="create")
    second = hooks.rotate_secret(webhook.id, request_key="rotate")
    hooks.delete_webhook(webhook.id)
    assert tables_with(database, first, second, *SECRET_PARTS) == []
