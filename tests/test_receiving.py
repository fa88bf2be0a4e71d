import hmac
import io
import json
from datetime import UTC, datetime

import multidict
import pytest
import standardwebhooks
import starlette.datastructures
import werkzeug.datastructures
from django.http.request import HttpHeaders
from hypothesis import given
from hypothesis import strategies as st

from hookpost import InvalidInputError, ReceivedEvent, VerificationError, receive, sign
from hookpost.formats import (
    CloudEventsFormat,
    Outgoing,
    Sha256Format,
    SlackFormat,
    StandardFormat,
    TimestampedFormat,
    WireFormat,
)
from hookpost.testing import signed_request
from tests.support.processes import run_python

SECRET = StandardFormat().new_secret()
WITH_DATA = [
    TimestampedFormat("Acme", "ac"),
    Sha256Format(),
    StandardFormat(),
    CloudEventsFormat("/a"),
]
every_format = pytest.mark.parametrize("format", [*WITH_DATA, SlackFormat()], ids=repr)


def wsgi(headers):
    environ = {"HTTP_" + name.upper().replace("-", "_"): value for name, value in headers.items()}
    return {**environ, "wsgi.input": io.BytesIO(), "wsgi.version": (1, 0)}


def asgi(headers):
    return [(name.lower().encode(), value.encode()) for name, value in headers.items()]


STYLES = {
    "plain": dict,
    "shouting": lambda headers: {name.upper(): f" {value} " for name, value in headers.items()},
    "wsgi": wsgi,
    "asgi": asgi,
    "flask": lambda headers: werkzeug.datastructures.EnvironHeaders(wsgi(headers)),
    "django": lambda headers: HttpHeaders(wsgi(headers)),
    "starlette": lambda headers: starlette.datastructures.Headers(raw=asgi(headers)),
    "aiohttp": lambda headers: multidict.CIMultiDictProxy(multidict.CIMultiDict(headers)),
}


@pytest.mark.parametrize("format", WITH_DATA, ids=repr)
@pytest.mark.parametrize("style", STYLES)
def test_headers_are_found_as_any_framework_gives_them(format, style):
    body, headers = signed_request("a.b", {"n": None}, SECRET, format=format, idempotency_key="k")
    event = receive(body, STYLES[style](headers), SECRET, format=format)
    assert (event.type, event.data, event.idempotency_key) == ("a.b", {"n": None}, "k")


@every_format
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"body": b"{}"}, "mismatch"),
        ({"headers": {}}, "malformed"),
        ({"now": 1301}, "too_old"),
        ({"now": 699}, "too_new"),
    ],
)
@pytest.mark.parametrize("parse", [True, False])
def test_each_refusal_has_its_reason(format, change, reason, parse):
    request = signed_request("a", 1, SECRET, format=format, timestamp=1000)._asdict()
    with pytest.raises(VerificationError) as caught:
        receive(**{**request, "now": 1000, **change}, secret=SECRET, format=format, parse=parse)
    assert caught.value.reason == reason


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b"{}", b"[" * 100_000, b"9" * 100_000, b'{"id":"","type":"","data":NaN}'],
    ids=lambda body: repr(body[:12]),
)
def test_a_signed_body_that_is_not_the_envelope_is_malformed(body):
    with pytest.raises(VerificationError, match="malformed"):
        receive(body, {"Hookpost-Signature": sign(body, SECRET)}, SECRET)


@every_format
def test_a_stranger_gets_only_verification_errors(format):
    body, headers = signed_request("a", 1, SECRET, format=format)
    anything = st.text(st.characters(exclude_categories=())) | st.binary()

    @given(st.fixed_dictionaries({name: anything | st.just(one) for name, one in headers.items()}))
    def refused(spoilt):
        with pytest.raises(VerificationError):
            receive(body + b" ", spoilt, SECRET, format=format)

    refused()


@pytest.mark.parametrize(
    "mistake", [{"headers": "t=1"}, {"headers": None}, {"format": Sha256Format}, {"parse": "no"}]
)
def test_a_callers_mistake_is_named(mistake):
    with pytest.raises(InvalidInputError, match=f"^{next(iter(mistake))} "):
        receive(**{"body": b"", "headers": {}, "secret": SECRET, **mistake})


def test_receiving_loads_no_http_or_database_library():
    code = """
        import sys
        from hookpost import receive, sign, verify
        body = '{"id":"1","type":"a","data":1}'
        receive(body, {"Hookpost-Signature": sign(body, "s")}, "s")
        print(*sys.modules)
    """
    heavy = {
        "httpx",
        "pycurl",
        "pydantic",
        "jsonschema",
        "sqlite3",
        "sqlite_utils",
        "asyncio",
        "ssl",
        "tenacity",
    }
    assert heavy.isdisjoint(run_python(code).split())


def test_importing_receive_loads_no_other_package():
    code = "import sys; from hookpost import receive, verify; print(*sys.modules)"
    assert {"attrs", "orjson"}.isdisjoint(run_python(code).split())


@every_format
@pytest.mark.parametrize("body", [b"", b"[1]", b"a=1&b=\xff"])
def test_any_signed_body_is_received_unparsed(format, body):
    headers = format.headers(Outgoing(body, [SECRET], 1000, "id", "a.b", "0" * 32, "key"))
    headers["X-Idempotency-Key"] = "key"
    event = receive(body, headers, SECRET, format=format, now=1000, parse=False)
    assert (event.data, event.idempotency_key) == (body, "key")
    assert event.signed_at == datetime.fromtimestamp(1000, UTC)


class ParsesFirst(WireFormat):
    name, body, headers = "parses-first", None, None

    def receive(self, request):
        data = request.json()
        if request.headers["x-mac"] != hmac.new(b"secret", request.body, "sha256").hexdigest():
            raise VerificationError("mismatch", "wrong")
        return ReceivedEvent(id=None, type=None, data=data, idempotency_key=None)


class Duck:
    name = body = headers = supports_grace = event_id = new_secret = key = None
    receive = ParsesFirst.receive


@pytest.mark.parametrize("format", [ParsesFirst(), Duck()])
def test_a_format_with_only_receive_still_verifies_an_unparsed_body(format):
    headers = {"X-Mac": hmac.new(b"secret", b"{}", "sha256").hexdigest()}
    assert receive(b"{}", headers, "secret", format=format, parse=False).data == b"{}"
    with pytest.raises(VerificationError, match="mismatch"):
        receive(b"{ }", headers, "secret", format=format, parse=False)


def test_svix_headers_are_read_as_one_set():
    now, body = datetime.now(UTC), '{"type":"a","data":1}'
    headers = {
        "Svix-Id": "msg_1",
        "Svix-Timestamp": str(int(now.timestamp())),
        "Svix-Signature": standardwebhooks.Webhook(SECRET).sign("msg_1", now, body),
    }
    event = receive(body, headers | {"webhook-id": "other"}, SECRET, format=StandardFormat())
    assert (event.id, event.idempotency_key, event.data) == ("msg_1", "msg_1", 1)
    with pytest.raises(VerificationError, match="svix-id header is missing"):
        receive(body, headers | {"Svix-Id": ""}, SECRET, format=StandardFormat())


@pytest.mark.parametrize("data", [str(2**64), str(-(2**63) - 1), r'"\ud83d"', "0.1", "-0"])
def test_received_data_is_what_the_standard_library_reads(data):
    body = f'{{"id":"1","type":"a","data":{data}}}'
    event = receive(body, {"Hookpost-Signature": sign(body, SECRET)}, SECRET)
    assert repr(event.data) == repr(json.loads(data))


@pytest.mark.parametrize("shape", [lambda v: [v], lambda v: int(v) if v.isdigit() else v])
def test_header_values_may_be_lists_or_numbers(shape):
    format = StandardFormat()
    secret = format.new_secret()
    body, headers = signed_request("a", 1, secret, format=format)
    given = {name: shape(value) for name, value in headers.items()}
    assert receive(body, given, secret, format=format).data == 1
