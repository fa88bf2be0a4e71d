from uuid import UUID, uuid4

import attrs
import pytest
from cryptography.fernet import Fernet

from hookpost import (
    ConflictError,
    InvalidInputError,
    NewEvent,
    NotFoundError,
    SQLiteStorage,
    StorageError,
    receive,
)
from tests.support.hooks import URL, history, rows


def test_update_changes_only_what_is_given(hooks, clock):
    before, _ = hooks.create_webhook(URL, headers={"A": "1"}, metadata={"a": 1}, rate_limit=5)
    now = clock.advance(1)
    after = hooks.update_webhook(before.id, description="new", rate_limit=None, state=" Paused")
    changes = {"description": "new", "rate_limit": None, "state": "paused", "updated_at": now}
    assert after == hooks.get_webhook(before.id) == attrs.evolve(before, **changes)


def test_a_refused_update_changes_nothing(hooks):
    webhook, _ = hooks.create_webhook("https://u:p@example.com/")
    for bad in ({"state": "on"}, {"rate_limit": 0}, {"headers": {"Authorization": "x"}}):
        with pytest.raises(InvalidInputError, match=next(iter(bad))):
            hooks.update_webhook(webhook.id, description="new", **bad)
    assert hooks.get_webhook(webhook.id) == webhook


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"url": "https://example.com/other"}, {"x-key", "authorization"}),
        ({"url": "https://@example.com/"}, {"x-key"}),
        ({"url": "https://example.com:8443/"}, set()),
        (
            {"url": "https://u:p@other.example/", "headers": {"X-Key": "2"}},
            {"x-key", "authorization"},
        ),
    ],
)
def test_headers_and_credentials_stay_with_their_origin(hooks, receiver, change, kept):
    webhook, _ = hooks.create_webhook("https://u:p@example.com/", headers={"X-Key": "1"})
    hooks.publish("a", 1)
    hooks.update_webhook(webhook.id, **change)
    hooks.drain()
    assert {"x-key", "authorization"} & set(receiver.requests[0].headers) == kept


def test_no_record_or_log_line_holds_a_secret(hooks, receiver, caplog):
    caplog.set_level("DEBUG")
    webhook, secret = hooks.create_webhook("https://u:pass-1@a.b/path-3", headers={"K": "value 2"})
    receiver.respond(RuntimeError(f"{secret} https://u:pass-1@a.b/path-3"), 410)
    hooks.send("a", 1), hooks.send("a", 2)
    logged = f"{[row.to_dict() for row in hooks.deliveries()]} {[vars(r) for r in caplog.records]}"
    assert "path-3" not in logged
    assert not any(word in f"{logged} {webhook}" for word in (secret, "pass-1", "value"))


def test_rotation_applies_to_work_that_is_already_queued(fake, receiver):
    worker, other = fake(), fake()
    webhook, _ = worker.create_webhook(URL)
    worker.send("a", 1)
    worker.publish("a", 2)
    secret = other.rotate_secret(webhook.id)
    worker.drain()
    request = receiver.requests[-1]
    assert request.headers["Hookpost-Signature"].count("v1=") == 1
    assert receive(request.content, request.headers, secret).data == 2


def test_a_grace_can_be_ended_early(hooks, receiver):
    webhook, _ = hooks.create_webhook(URL)
    secret = hooks.rotate_secret(webhook.id, grace=3600)
    hooks.end_grace(webhook.id)
    hooks.send("a", 1)
    [request] = receiver.requests
    assert request.headers["Hookpost-Signature"].count("v1=") == 1
    assert receive(request.content, request.headers, secret).data == 1
    assert hooks.get_webhook(webhook.id).grace_until is None


def test_an_existing_id_and_secret_can_be_kept(hooks, receiver):
    id = uuid4()
    webhook, secret = hooks.create_webhook(URL, id=f" {str(id).upper()} ", secret="old secret")
    assert (webhook.id, secret) == (id, "old secret")
    newer, _ = hooks.create_webhook(URL, id=UUID(int=1), events="other")
    assert list(hooks.webhooks()) == [newer, webhook]
    assert list(hooks.webhooks(before=newer.id)) == [webhook]
    hooks.send("a", 1)
    assert (
        receive(receiver.requests[0].content, receiver.requests[0].headers, "old secret").data == 1
    )


def test_deleting_ends_the_work_and_keeps_the_log(hooks, receiver, clock):
    webhook, _ = hooks.create_webhook(URL)
    receiver.respond(500)
    hooks.send("a", 0)
    hooks.publish_many(NewEvent("a", n) for n in range(600))
    hooks.delete_webhook(webhook.id)
    failed, *cancelled = rows(hooks.for_tenant(None), webhook.id)
    assert failed.next_retry_at is None
    assert [row.error[:9] for row in cancelled] == ["cancelled"] * 600
    clock.advance(60)
    assert (hooks.drain(), hooks.stats().backlog) == (0, 0)
    for call in (hooks.get_webhook, hooks.delete_webhook, hooks.rotate_secret, hooks.ping):
        with pytest.raises(NotFoundError):
            call(webhook.id)
    with pytest.raises(ConflictError):
        hooks.create_webhook(URL, id=webhook.id, tenant="another")


@pytest.mark.parametrize(
    ("pattern", "matched"),
    [("*", 5), ("order.*", 3), (" Order.Paid ", 2), ("order", 1), ("order.paid.*", 1)],
)
def test_patterns_select_types(hooks, pattern, matched):
    hooks.create_webhook(URL, events=pattern)
    for type in ("order", "order.paid", "ORDER.paid ", "order.paid.late", "orders.paid"):
        hooks.publish(type, 1)
    assert hooks.drain() == matched


def test_an_event_reaches_only_its_own_tenant(hooks):
    made = {tenant: hooks.create_webhook(URL, tenant=tenant)[0] for tenant in (None, 0, "a", "A")}
    for tenant, webhook in made.items():
        assert [row.webhook_id for row in hooks.send("a", 1, tenant=tenant)] == [webhook.id]
        assert list(hooks.webhooks(tenant=tenant)) == [webhook]
    assert list(hooks.webhooks(tenant="0")) == [made[0]]


def test_a_tenants_view_finds_nothing_of_another(hooks, clock):
    theirs, _ = hooks.create_webhook(URL, tenant="them")
    [row] = hooks.send("a", 1, tenant="them")
    hooks.publish("a", 2, tenant="them")
    view = hooks.for_tenant("us")
    of_webhook = "get_webhook update_webhook delete_webhook rotate_secret deliveries ping"
    for call, id in [
        *((getattr(view, name), theirs.id) for name in of_webhook.split()),
        (lambda id: view.recover(id, since=clock()), theirs.id),
        (view.recent_statuses, theirs.id),
        (view.get_event, row.system_event_id),
        (lambda id: view.deliveries(event_id=id), row.system_event_id),
        (view.get_delivery, row.id),
        (view.replay, row.id),
    ]:
        with pytest.raises(NotFoundError):
            call(id)
    assert [*view.webhooks(), *view.events(), *view.deliveries()] == []
    with pytest.raises(InvalidInputError, match="tenant"):
        view.publish("a", 1, tenant="them")
    assert (
        view.publish_many([NewEvent("a", 1)])[0].tenant
        == view.create_webhook(URL)[0].tenant
        == "us"
    )


def test_a_ping_goes_to_one_webhook_once(hooks, receiver):
    webhook, _ = hooks.create_webhook(URL, events="other")
    hooks.create_webhook(URL)
    receiver.respond(500)
    assert hooks.ping(webhook.id, "Hello").status == "pending"
    assert hooks.drain() == 1
    receiver.assert_received("test.ping", {"message": "Hello"})
    assert hooks.stats().backlog == 0


def test_a_missing_or_wrong_key_sends_and_loses_nothing(fake, clock):
    key = Fernet.generate_key()
    right = fake(encryption_keys=key)
    webhook, _ = right.create_webhook(URL)
    right.publish("a", 1)
    for wrong in (fake(), fake(encryption_keys=[Fernet.generate_key().decode()])):
        assert wrong.drain() == 0
        assert "encryption_keys" in wrong.stats().problems[0]
        with pytest.raises(StorageError, match="encryption_keys"):
            wrong.rotate_secret(webhook.id)
        clock.advance(30)
    assert (right.drain(), history(right)) == (1, [(1, "success")])


def test_reencrypt_turns_encryption_on_and_changes_keys(fake, receiver):
    old, new = Fernet.generate_key(), Fernet.generate_key()
    _, secret = fake().create_webhook(URL, headers={"K": "v"})
    assert (
        fake(encryption_keys=[old]).reencrypt() == fake(encryption_keys=[new, old]).reencrypt() == 1
    )
    fake(encryption_keys=[new]).send("a", 1)
    [request] = receiver.requests
    assert (receive(request.content, request.headers, secret).data, request.headers["K"]) == (
        1,
        "v",
    )
    with pytest.raises(InvalidInputError, match="encryption_keys"):
        fake().reencrypt()


def test_reencrypt_leaves_no_plain_secret_in_any_file(dispatcher, tmp_path):
    plain = dispatcher(SQLiteStorage(tmp_path / "hooks.db"))
    for n in range(300):
        url = "https://user:PLAIN-password@example.com/"
        webhook, _ = plain.create_webhook(
            url, headers={"K": "PLAIN" * (n % 7 * 200 + 1)}, id=uuid4()
        )
        plain.rotate_secret(webhook.id, grace=60)
        if n % 5 == 0:
            plain.delete_webhook(webhook.id)

    def leaks():
        files = b"".join(path.read_bytes() for path in tmp_path.iterdir())
        return b"PLAIN" in files or b"whsec_" in files

    assert leaks()
    plain.close()
    keyed = dispatcher(SQLiteStorage(tmp_path / "hooks.db"), encryption_keys=Fernet.generate_key())
    assert keyed.reencrypt() == 240
    assert not leaks()
