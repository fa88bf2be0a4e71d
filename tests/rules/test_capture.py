import gzip
import json
import zlib

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hookpost import MemoryStorage

TOKEN, PASSWORD = "a-long-api-token", "a-long-password"


def respond(hooks, receiver, content=b"", headers=()):
    receiver.respond(httpx.Response(200, headers=headers, stream=httpx.ByteStream(content)))
    [row] = hooks.send("a", 1)
    assert row.status == "success"
    return row


@pytest.fixture
def secret(hooks):
    url = f"https://user:{PASSWORD}@example.com/"
    return hooks.create_webhook(
        url, headers={"X-Key": f"Bearer {TOKEN}", "X-Kind": "text/plain; x"}
    )[1]


def test_a_body_that_is_not_text_is_stored_on_every_backend(hooks, receiver, secret):
    row = respond(hooks, receiver, b"\x00\xff", [(b"x-odd", b"\x00\xff")])
    assert (row.response_body, row.response_headers) == ("[not text]", {"x-odd": "\x00ÿ"})


def test_a_character_that_straddles_the_cap_is_dropped_whole(hooks, receiver, secret):
    assert respond(hooks, receiver, b"x" * 16_384).metadata == {}
    row = respond(hooks, receiver, b"x" * 16_383 + "🙂".encode())
    assert (row.response_body, row.metadata) == ("x" * 16_383, {"response_body_truncated": True})


def test_echoed_secrets_and_cookies_are_redacted(hooks, receiver, secret):
    echo = f"{secret} {TOKEN} {PASSWORD}"
    headers = [("X-Echo", echo), ("Set-Cookie", "a=b"), ("Content-Type", "text/plain; x")]
    row = respond(hooks, receiver, echo.encode(), headers)
    assert row.response_body == "[REDACTED] [REDACTED] [REDACTED]"
    assert row.response_headers == {
        "x-echo": row.response_body,
        "set-cookie": "[REDACTED]",
        "content-type": "text/plain; x",
    }
    assert row.request_headers["X-Key"] == "Bearer [REDACTED]"
    assert row.request_headers["Authorization"] == "Basic [REDACTED]"


@pytest.mark.parametrize(
    "echo",
    [
        r"abcd/efgh+ijkl\"mn&op==",
        r"abcd\/efgh+ijkl\"mn&op==",
        r"abcd/efgh+ijkl\"mn\u0026op==",
        r"abcd/efgh+ijkl\"mn\u0026op\u003d\u003d",
        r"abcd/efgh\u002Bijkl\u0022mn\u0026op==",
        "abcd%2Fefgh%2Bijkl%22mn%26op%3D%3D",
        "abcd/efgh+ijkl&quot;mn&amp;op==",
    ],
    ids=["JSON", "PHP", "Go", "Gson", ".NET", "URL", "HTML"],
)
def test_a_secret_that_is_echoed_with_escapes_is_redacted(dispatcher, receiver, echo):
    hooks = dispatcher(transport=receiver)
    hooks.create_webhook("https://example.com/", headers={"X-Key": 'abcd/efgh+ijkl"mn&op=='})
    row = respond(hooks, receiver, f"bad key {echo}".encode(), [("X-Echo", echo)])
    assert row.response_body == "bad key [REDACTED]"
    assert row.response_headers == {"x-echo": "[REDACTED]"}


def test_one_huge_header_does_not_push_out_the_others(hooks, receiver, secret):
    row = respond(hooks, receiver, headers=[("Big", "x" * 5000), ("A", "1"), ("a", "2")])
    assert row.response_headers == {"a": "1, 2"}
    assert row.metadata == {"response_headers_truncated": True}


@pytest.fixture
def tight(dispatcher, receiver):
    caps = {"max_response_body_bytes": 40, "max_response_header_bytes": 60}
    hooks = dispatcher(MemoryStorage(), transport=receiver, **caps)
    hooks.create_webhook(
        "https://example.com", headers={"X-Key": "§ecret-§ecret".replace("§", "Z")}
    )
    return hooks


chunks = st.lists(st.just(b"Zecret-Zecret") | st.binary().filter(lambda b: b"Z" not in b))
mixed = chunks.map(b"".join)


@given(body=mixed, values=st.lists(mixed, max_size=4))
def test_any_response_is_kept_within_the_caps_with_no_part_of_a_secret(
    tight, receiver, body, values
):
    row = respond(tight, receiver, body, [(b"h%d" % n, value) for n, value in enumerate(values)])
    headers = json.dumps(row.response_headers, separators=(",", ":"))
    assert len(row.response_body.encode()) <= 40
    assert len(headers) <= 60
    assert "Z" not in row.response_body + headers


RUSSIAN = "Внутренняя ошибка сервера"


@pytest.mark.parametrize(
    ("content", "header", "logged"),
    [
        (gzip.compress(RUSSIAN.encode()), ("Content-Encoding", "gzip"), RUSSIAN),
        (zlib.compress(b"down"), ("Content-Encoding", "deflate"), "down"),
        (b"plain after all", ("Content-Encoding", "gzip"), "plain after all"),
        (gzip.compress(TOKEN.encode()), ("Content-Encoding", "gzip"), "[REDACTED]"),
        (bytes(range(100, 256)), ("Content-Encoding", "br"), "[not text]"),
        (RUSSIAN.encode("cp1251"), ("Content-Type", 'text/html;Charset="Windows-1251"'), RUSSIAN),
        (RUSSIAN.encode("cp1251"), ("Content-Type", "text/html"), "[not text]"),
        ("障害".encode("shift_jis"), ("Content-Type", "text/html; charset=Shift_JIS"), "障害"),
        (TOKEN.encode("utf-16"), ("Content-Type", "text/xml; charset=utf-16"), "[REDACTED]"),
        (b"caf\xe9 is closed", ("Content-Type", "text/html; charset=idna"), "caf\ufffd is closed"),
    ],
    ids=range(10),
)
def test_a_body_is_readable_or_marked_as_not_text(hooks, receiver, secret, content, header, logged):
    assert respond(hooks, receiver, content, [header]).response_body == logged


def test_a_body_that_breaks_off_within_a_secret_shows_none_of_it(hooks, receiver, secret):
    class BreaksOff(httpx.AsyncByteStream):
        async def __aiter__(self):
            yield f"got {secret[:-1]}".encode()
            raise httpx.ReadError("gone")

    receiver.respond(httpx.Response(200, stream=BreaksOff()))
    assert hooks.send("a", 1)[0].response_body == "got [REDACTED]"
