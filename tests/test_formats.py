import json
from datetime import UTC, datetime

import pytest
import standardwebhooks
import stripe
from cloudevents.core.bindings.http import HTTPMessage, from_http_event

from hookpost import InvalidInputError, VerificationError, receive, sign, verify
from hookpost.formats import (
    CloudEventsFormat,
    Sha256Format,
    SlackFormat,
    StandardFormat,
    TimestampedFormat,
)
from hookpost.testing import signed_request
from tests.support.hooks import URL, history
from tests.support.processes import ROOT, missing, output, program


@pytest.fixture
def deliver(dispatcher, receiver, clock):
    def deliver(format, summary="Paid"):
        hooks = dispatcher(format=format, transport=receiver, clock=clock)
        _, secret = hooks.create_webhook(URL)
        [row] = hooks.send("order.paid", {"s": "ü"}, summary=summary)
        return row, receiver.requests[-1], secret

    return deliver


def test_the_default_format_on_the_wire(deliver, clock):
    row, request, secret = deliver(TimestampedFormat(brand="Acme", id_prefix="ac"))
    id, created = f"acevt_{row.system_event_id.hex}", row.to_dict()["created_at"]
    assert request.content.decode() == (
        f'{{"id":"{id}","type":"order.paid","created":"{created}","summary":"Paid","data":{{"s":"ü"}}}}'
    )
    assert secret.startswith("acwhsec_")
    assert request.headers["Acme-Event-Id"] == request.headers["X-Idempotency-Key"] == id
    assert request.headers["Acme-Delivery-Id"] == f"acwhd_{row.id.hex}"
    assert request.headers["Content-Type"] == "application/json"
    signature = request.headers["Acme-Signature"]
    assert signature.startswith(f"t={int(clock().timestamp())},")
    assert stripe.WebhookSignature.verify_header(request.content.decode(), signature, secret, 300)


def test_the_sha256_format_on_the_wire(deliver):
    row, request, secret = deliver(Sha256Format())
    headers = request.headers
    assert request.content.decode() == '{"event":"order.paid","data":{"s":"ü"}}'
    assert headers["X-Hookpost-Event"] == "order.paid"
    assert headers["X-Idempotency-Key"] == str(row.system_event_id)
    expected = sign(request.content, secret, timestamp=int(headers["X-Hookpost-Timestamp"]))
    assert headers["X-Hookpost-Signature"] == "sha256=" + expected.partition("v1=")[2]


def test_the_standard_format_agrees_with_the_official_python_library(deliver):
    _, request, secret = deliver(StandardFormat())
    official = standardwebhooks.Webhook(secret)
    assert official.verify(request.content, dict(request.headers))["data"] == {"s": "ü"}
    assert request.headers["webhook-id"] == request.headers["X-Idempotency-Key"]
    now = datetime.now(UTC)
    headers = {
        "webhook-id": "x",
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": official.sign("x", now, '{"type":"a","data":"ü"}'),
    }
    assert receive('{"type":"a","data":"ü"}', headers, secret, format=StandardFormat()).data == "ü"


def test_the_standard_format_agrees_with_the_official_javascript_library(deliver):
    node, folder = program("node"), ROOT / "tests" / "javascript"
    if not (folder / "node_modules").exists():
        missing("standardwebhooks for JavaScript (npm ci in tests/javascript)")
    _, request, secret = deliver(StandardFormat())
    given = {"secret": secret, "body": request.content.decode(), "headers": dict(request.headers)}
    answer = json.loads(output(node, "standard.mjs", cwd=folder, input=json.dumps(given)))
    assert answer["verified"]["data"] == {"s": "ü"}
    assert receive(answer["body"], answer["headers"], secret, format=StandardFormat()).data == "é"


def test_the_specifications_own_vector_is_received():
    headers = {
        "webhook-id": "msg_p5jXN8AQM9LWM0D4loKWxJek",
        "webhook-timestamp": "1614265330",
        "webhook-signature": "v1a,other v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=",
    }
    secret, options = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", {"format": StandardFormat()}
    event = receive('{"test": 2432232314}', headers, secret, now=1614265330, **options)
    assert (event.id, event.type, event.data) == (headers["webhook-id"], None, {"test": 2432232314})
    with pytest.raises(VerificationError, match="mismatch"):
        receive('{"test": 2432232314}', {**headers, "webhook-id": "x"}, secret, **options)


def test_cloudevents_are_read_by_the_official_parser_and_verified_as_standard_webhooks(deliver):
    format = CloudEventsFormat(source=" https://shop.example/orders ")
    row, request, secret = deliver(format)
    assert request.headers.get_list("Content-Type") == ["application/cloudevents+json"]
    event = from_http_event(HTTPMessage(dict(request.headers), request.content))
    assert (event.get_type(), event.get_data()) == ("order.paid", {"s": "ü"})
    assert (event.get_specversion(), event.get_source()) == ("1.0", "https://shop.example/orders")
    assert event.get_id() == f"msg_{row.system_event_id.hex}"
    assert standardwebhooks.Webhook(secret).verify(request.content, dict(request.headers))
    ours = receive(request.content, request.headers, secret, format=format)
    assert (ours.id, ours.created) == (event.get_id(), event.get_time())
    assert format.name not in (CloudEventsFormat("/other").name, StandardFormat().name)


@pytest.mark.parametrize("source", ["", "my shop", "/ü", "/%zz", None, "/" * 513])
def test_a_source_that_is_no_uri_is_refused(source):
    with pytest.raises(InvalidInputError, match=r"^source "):
        CloudEventsFormat(source=source)


def test_a_summary_reaches_slack_as_text(deliver):
    _, request, secret = deliver(SlackFormat(), '<!channel> *"Tom"* &amp; <https://a.b|ü>')
    message = {"text": '&lt;!channel&gt; *"Tom"* &amp;amp; &lt;https://a.b|ü&gt;', "mrkdwn": False}
    assert json.loads(request.content) == message
    assert receive(request.content, request.headers, secret, format=SlackFormat()).data == message


@pytest.mark.parametrize("format", [StandardFormat(), CloudEventsFormat("/a")], ids=repr)
@pytest.mark.parametrize("secret", ["whsec_c2VjcmV0cw", "whsec_c2VjcmV0cw=", "whsec_c2VjcmV0="])
def test_badly_padded_base64_is_refused_for_a_new_webhook_but_still_signs(format, secret):
    with pytest.raises(InvalidInputError, match=r"^secret .*padding"):
        format.check_secret(secret)
    assert receive(*signed_request("a", 1, secret, format=format), secret, format=format).data == 1


@pytest.mark.parametrize("options", [{"brand": "A b"}, {"brand": ""}, {"id_prefix": "a\n-"}])
def test_a_brand_or_prefix_that_cannot_go_on_the_wire_is_refused(options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        TimestampedFormat(**options)


def test_a_secret_that_the_format_cannot_use_is_refused(fake):
    with pytest.raises(InvalidInputError, match="base64"):
        fake(format=StandardFormat()).create_webhook(URL, secret="not base64!")


def test_both_secrets_sign_during_grace_with_the_new_one_last(hooks, receiver, clock):
    webhook, old = hooks.create_webhook(URL)
    new = hooks.rotate_secret(webhook.id, grace=60)
    for secrets in ([old, new], [new]):
        hooks.send("a", 1)
        request = receiver.requests[-1]
        signature = request.headers["Hookpost-Signature"]
        assert signature == sign(request.content, secrets, timestamp=clock())
        assert verify(request.content, signature, secrets[0], now=clock())
        clock.advance(60)


def test_a_format_with_one_signature_refuses_grace(fake):
    hooks = fake(format=Sha256Format())
    with pytest.raises(InvalidInputError, match="grace"):
        hooks.rotate_secret(hooks.create_webhook(URL)[0].id, grace=1)


def test_a_worker_with_the_wrong_format_sends_and_loses_nothing(fake, clock, receiver, caplog):
    right, wrong = fake(), fake(format=Sha256Format())
    webhook, _ = right.create_webhook(URL)
    for n in range(10):
        right.publish("a", n)
    wrong.publish("a", "its own")
    assert wrong.drain() == 1
    assert not wrong.stats().healthy
    assert "their format is timestamped" in caplog.text
    clock.advance(30)
    assert right.drain() == 10
    assert history(right) == [(1, "success")] * 11
    assert right.get_webhook(webhook.id).consecutive_failures == 0


def test_a_new_event_that_the_wrong_worker_put_back_is_soon_free_for_the_right_one(fake, clock):
    right, wrong = fake(), fake(format=Sha256Format())
    right.create_webhook(URL)
    right.publish("a", 1)
    assert wrong.drain() == 0
    clock.advance(0.25)
    assert right.drain() == 1
