import io

import multidict
import pytest
import starlette.datastructures
import werkzeug.datastructures
from django.http.request import HttpHeaders
from hypothesis import given
from hypothesis import strategies as st

from hookpost import InvalidInputError, VerificationError, receive, sign
from hookpost.formats import Sha256Format, StandardFormat, TimestampedFormat
from hookpost.testing import signed_request
from tests.support.processes import run_python

SECRET = StandardFormat().new_secret()
every_format = pytest.mark.parametrize(
    "format", [TimestampedFormat("Acme", "ac"), Sha256Format(), StandardFormat()], ids=repr
)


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


@every_format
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
def test_each_refusal_has_its_reason(format, change, reason):
    request = signed_request("a", 1, SECRET, format=format, timestamp=1000)._asdict()
    with pytest.raises(VerificationError) as caught:
        receive(**{**request, "now": 1000, **change}, secret=SECRET, format=format)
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
@given(data=st.data())
def test_a_stranger_gets_only_verification_errors(format, data):
    body, headers = signed_request("a", 1, SECRET, format=format)
    anything = st.text(st.characters(exclude_categories=())) | st.binary()
    spoilt = {name: data.draw(anything | st.just(value)) for name, value in headers.items()}
    with pytest.raises(VerificationError):
        receive(body + b" ", spoilt, SECRET, format=format)


@pytest.mark.parametrize(
    "mistake", [{"headers": "t=1"}, {"headers": None}, {"format": Sha256Format}]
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
    heavy = {"httpx", "aiohttp", "sqlite3", "sqlite_utils", "asyncio", "ssl", "tenacity"}
    assert heavy.isdisjoint(run_python(code).split())
