import dataclasses
import enum
import io
import sys
from collections import OrderedDict, namedtuple
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import attrs
import pydantic
import pytest
import tenacity
from hypothesis import given
from hypothesis import strategies as st

from hookpost import Dispatcher, InvalidInputError, MemoryStorage, NewEvent, RetryPolicy, receive
from tests.support.hooks import URL, sent
from tests.support.processes import run_python


@pytest.fixture
def hooks(hookpost_dispatcher):
    return hookpost_dispatcher


def cases(**values):
    return pytest.mark.parametrize(
        ("field", "value"),
        [(field, value) for field, listed in values.items() for value in listed],
        ids=lambda value: ascii(value)[:30] if isinstance(value, str) else type(value).__name__,
    )


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value


class Anything(pydantic.BaseModel):
    value: object


cycle = []
cycle.append(cycle)
NAIVE = datetime(2027, 1, 1)  # noqa: DTZ001


@cases(
    url=[
        *("", None, "example.com", "ftp://example.com", "http://example.com", "https://"),
        *("https://a..b/", "https://a b/", "https://a:70000/", "https://a:0/", "https://a:x/"),
        *("https://a/\r\nb", "https://[::1", "https://xn--/", "https://u:[REDACTED]@a.b/"),
        *("https://127.0.0.1", "https://2130706433", "https://127.1", "https://0x7f.0.0.1"),
        *("https://LOCALHOST.", "https://a.localhost", "https://[::ffff:10.0.0.1]/"),
        *("https://134744072", "https://a.b/" + "x" * 4096, "https://a.b/" + "ü" * 1000),
        *("https://u:12/ss@a.b/", "https://u:#ss@a.b/", "https://u:p@s?s@a.b/"),
        *("https://https://a.b", "https://a.b/ https://c.d/", "https://a.b/i\u200bn"),
    ],
    events=[
        [],
        "",
        ["a.*.b"],
        ["a*"],
        ["/*"],
        ["a/*/b"],
        ["a b"],
        "a,b",
        '["a"]',
        "a;b",
        "a|b",
        [1],
        None,
        ["a"] * 1001,
    ],
    headers=[
        *({name: "x"} for name in ("Host", "content-type", "Hookpost_Signature", "a b", "", 1)),
        *({"A": value} for value in ("a\r\nB: c", "a\n", "é", None, "Bearer [REDACTED]")),
        *({"A": "1", "a": "2"}, [("A", "1")], {"A": "x" * 20_000}),
        {f"H{n}": "x" for n in range(51)},
    ],
    tenant=["", " ", " acme", True, 1.5, "a\0", "x" * 513],
    description=[None, "\0", "\ud800", "x" * 4097],
    metadata=[[], {"a": float("inf")}, {"a": "x" * 70_000}],
    secret=["", "whsec_", "my_whsec_", " padded", "[REDACTED]", "x" * 1025],
    rate_limit=[0, -1, float("nan"), float("inf"), "10", True],
    id=["", "17", 17],
)
def test_a_bad_webhook_is_refused_by_name_and_not_stored(hooks, field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        hooks.create_webhook(**{"url": URL, field: value})
    assert list(hooks.webhooks()) == []


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (" https://example.com/in\n", URL),
        ("HTTPS://Example.COM:443/in#part", URL),
        ("https://u:p%40ss@example.com/in", URL),
        ("https://intranet/", "https://intranet/"),
        ("https://my_host.example/a@b?c=d", "https://my_host.example/a@b?c=d"),
        ("https://example.com:8443/@team", "https://example.com:8443/@team"),
        ("https://u:p@example.com/?to=a@b.com", "https://example.com/?to=a@b.com"),
        ("\ufeffhttps://example.com/in\u200b", URL),
        ("https://bücher.example/ü", "https://xn--bcher-kva.example/%C3%BC"),
    ],
)
def test_a_url_as_people_type_it_is_accepted(hooks, typed, stored):
    assert hooks.create_webhook(typed)[0].url == stored


@pytest.mark.parametrize(
    ("url", "option"),
    [("http://example.com", "allow_http"), ("https://10.0.0.1", "allow_networks")],
)
def test_a_refused_url_names_the_option_that_admits_it(hooks, url, option):
    with pytest.raises(InvalidInputError, match=option):
        hooks.create_webhook(url)


@cases(
    type=["", None, "a b", "a.*", "a..b", "a\r\nb", "x" * 201],
    data=[
        *(float("nan"), Decimal("NaN"), "\ud800", {"\ud800": 1}, cycle, sys.stdin, b"a", {1}),
        *({(1,): 1}, {1e999: 1}, {1: 1, "1": 2}, 10**5000, nested(101), "x" * 2**20, NewEvent),
        *(Anything(value=one) for one in ([float("nan")], io.StringIO("a"), {1: 1, "1": 2})),
        dataclasses.make_dataclass("D", [("a", int, dataclasses.field(init=False))])(),
    ],
    summary=[1, "\ud800", "x" * 100_001],
    dedupe_key=["", "\0", "é" * 300, 1.5],
    order_key=["", []],
    connection=[object(), "hooks.db"],
)
def test_a_bad_event_is_refused_by_name_and_not_stored(hooks, field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        hooks.publish(**{"type": "a", "data": 1, field: value})
    assert list(hooks.events()) == []


@pytest.mark.parametrize(
    ("pattern", "selected"),
    [
        ("orders/*", ["orders/create", "Orders/a/b.c"]),
        ("orders/a/*", ["Orders/a/b.c"]),
        (" JIRA:* ", ["jira:issue_created"]),
        ("orders.*", ["orders.paid"]),
        ("orders", ["orders"]),
    ],
)
def test_a_prefix_selects_the_types_under_its_own_separator(hooks, pattern, selected):
    hooks.create_webhook(URL, events=pattern)
    types = "orders orders/create Orders/a/b.c orders.paid ordersx/a jira:issue_created jira.a"
    assert [type for type in types.split() if hooks.send(type, 1)] == selected


def test_an_enum_as_a_tenant_is_its_value(hooks):
    for kind in (int, str):
        member = enum.Enum("Tenant", {"ACME": kind(7)}, type=kind).ACME
        assert hooks.publish("a", 1, tenant=member).tenant == "7"


def test_a_bad_item_refuses_its_whole_batch(hooks):
    with pytest.raises(InvalidInputError, match="item 1"):
        hooks.publish_many([NewEvent("a", 1), NewEvent("a", float("nan"))])
    with pytest.raises(InvalidInputError, match="NewEvent"):
        hooks.publish_many([("a", 1)])
    assert list(hooks.events()) == []


@cases(
    webhook_id=["x", 1],
    status=["done", 1],
    attempt_gte=[-1, "2", 2**64],
    created_at_gte=[NAIVE, date(2027, 1, 1), 0],
    limit=[-1, 1.5],
    before=["x"],
)
def test_a_bad_filter_is_refused_before_the_listing_is_read(hooks, field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        hooks.deliveries(**{field: value})


@cases(
    storage=["hooks.db", MemoryStorage],
    format=["standard", None],
    retry=[3],
    timeout=[0, -1, "15", None, float("inf")],
    concurrency=[0, 1.5],
    allow_http=["false"],
    allow_networks=[["nonsense"], "10.0.0.1/8", True],
    max_payload_bytes=[0],
    ca_file=[False],
    proxy=["proxy:3128", "socks5://proxy", "http://proxy/path"],
    transport=[object()],
    clock=[lambda: NAIVE, 5],
    retention=[0, "30d"],
    disable_after=[-1],
    encryption_keys=[["short"], [None]],
    on_delivery=["print"],
)
def test_a_bad_option_is_refused_by_name(field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        Dispatcher(**{"storage": MemoryStorage(), field: value})


@cases(
    wait=[5, tenacity.wait_fixed, tenacity.stop_after_attempt(1)],
    stop=[tenacity.wait_fixed(1)],
    final_statuses=[[200], ["404"]],
)
def test_a_bad_retry_policy_is_refused_by_name(field, value):
    with pytest.raises(InvalidInputError, match=f"^{field} "):
        RetryPolicy(**{field: value})


def test_rich_data_arrives_exact_and_verifies(hooks, receiver):
    class Model(pydantic.BaseModel):
        price: Decimal

    colour = enum.Enum("Colour", {"RED": "red"}).RED
    data = {
        "plain": {"p": Decimal("1.10"), "n": 2**64 + 1, "s": "ü🙂", "external_ref": None},
        "times": [date(2027, 1, 2), datetime(2027, 1, 2, 3, tzinfo=UTC)],
        "others": (UUID(int=1), colour, OrderedDict({7: namedtuple("P", "x")(1)})),
        "objects": [
            dataclasses.make_dataclass("D", ["a"])(colour),
            attrs.make_class("A", ["a"])(1),
            Model(price=Decimal("2.50")),
        ],
        "deep": nested(99),
    }
    _, secret = hooks.create_webhook(URL)
    event = hooks.publish("a", data)
    data["plain"].clear()
    hooks.drain()
    request = receiver.requests[0]
    assert receive(request.content, request.headers, secret).data == event.data
    assert event.data == {
        "plain": {"p": "1.10", "n": 2**64 + 1, "s": "ü🙂", "external_ref": None},
        "times": ["2027-01-02", "2027-01-02T03:00:00+00:00"],
        "others": [str(UUID(int=1)), "red", {"7": [1]}],
        "objects": [{"a": "red"}, {"a": 1}, {"price": "2.50"}],
        "deep": nested(99),
    }


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(value=json_values)
def test_any_json_value_arrives_unchanged(hooks, receiver, value):
    if not receiver.requests:
        hooks.create_webhook(URL)
    [row] = hooks.send("a", value)
    assert sent(receiver)[-1] == hooks.get_event(row.system_event_id).data == value


@pytest.mark.parametrize(
    ("summary", "stored"),
    [
        (None, "a.b"),
        (" ", "a.b"),
        ("one\r\n two\0", "one two"),
        ("To <j.o'neil+x@mail.example.co.uk>.", "To <[REDACTED]>."),
        ('"j doe"@example.com, ü@bücher.example', "[REDACTED], [REDACTED]"),
        ("请联系user@example.com获取发票。用户@例子.中国", "请联系[REDACTED]"),
        ("请联系user@example.com获取发票", "请联系[REDACTED]获取发票"),
        ("a@cafe\u0301s.example, अजय@डाटामेल.भारत", "[REDACTED], [REDACTED]"),
        ("3 @ 5, pkg@1.2.3, @team, a.b/@c", "3 @ 5, pkg@1.2.3, @team, a.b/@c"),
        ("x" * 230 + " someone@example.com", "x" * 230 + " [REDACTED"),
    ],
)
def test_a_summary_is_one_redacted_line(hooks, summary, stored):
    assert hooks.publish("a.b", 1, summary=summary).summary == stored


@given(before=st.text(max_size=260), address=st.emails(), after=st.text())
def test_no_address_survives_in_a_summary(hooks, before, address, after):
    summary = hooks.publish("a", 1, summary=f"{before} {address} {after}").summary
    assert address not in summary
    assert len(summary) <= 240
    assert len(summary.splitlines()) == 1


def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time():
    code = """
        import itertools, resource
        from hookpost import *
        hooks, huge, bomb, loop = Dispatcher(MemoryStorage()), "x" * 150_000_000, [1], []
        for _ in range(90):
            bomb = [bomb, bomb]
        loop += [loop, loop]
        resource.setrlimit(resource.RLIMIT_DATA, (350_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        url = "https://example.com"
        calls = [lambda one=one: hooks.publish("a", one) for one in (huge, bomb, loop, {huge: 1})]
        for name in ("type", "tenant", "summary", "dedupe_key", "order_key"):
            calls.append(lambda name=name: hooks.publish(**{"type": "a", "data": 1, name: huge}))
        for name, value in dict(
            url=huge, events=itertools.repeat("a"), headers={"A": huge}, description=huge,
            metadata={"a": bomb}, secret=huge, id=huge,
        ).items():
            calls.append(lambda given={name: value}: hooks.create_webhook(**{"url": url, **given}))
        calls.append(lambda: hooks.publish_many(itertools.repeat(NewEvent("a", 1))))
        calls.append(lambda: verify(b"", huge, "secret"))
        for call in calls:
            try:
                call()
            except (InvalidInputError, VerificationError) as error:
                print(len(str(error)) < 200)
        for text in ("a" * 99_999 + "@", "@" * 100_000, '"' * 99_999 + "@", "a@" + "1." * 49_000):
            print(len(hooks.publish("a", 1, summary=text).summary) <= 240)
    """
    assert run_python(code).split() == ["True"] * 22
