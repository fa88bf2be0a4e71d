import hashlib
import hmac
import pickle
from datetime import UTC, datetime, timedelta, timezone

import pytest
import stripe
from hypothesis import given
from hypothesis import strategies as st

from hookpost import InvalidInputError, VerificationError, sign, verify

SECRET, BODY, NOW = "whsec_0123456789abcdef", b'{"a":1}', 1_800_000_000
GOOD = hmac.new(SECRET.encode(), b"%d.%b" % (NOW, BODY), hashlib.sha256).hexdigest()
ZEROS = "0" * 64


def reason(header, body=BODY, now=NOW, **options):
    with pytest.raises(VerificationError) as caught:
        verify(body, header, SECRET, now=now, **options)
    return caught.value.reason


def test_the_signature_is_the_hmac_of_time_and_body():
    assert sign(BODY, SECRET, timestamp=NOW) == f"t={NOW},v1={GOOD}"


def test_stripe_accepts_our_signature():
    assert stripe.WebhookSignature.verify_header("ü🙂", sign("ü🙂", SECRET), SECRET, 300)


@pytest.mark.parametrize(
    "header",
    [
        f"t={NOW},v1={GOOD},v1={ZEROS}",
        f"t={NOW},v1={ZEROS},v1=é,v1={GOOD}",
        f" t = {NOW} , v0=x, junk,, v1 = {GOOD.upper()} \r\n",
        f"v1={GOOD},t={NOW}".encode(),
    ],
)
def test_any_matching_v1_passes(header):
    assert verify(BODY, header, SECRET, now=NOW) is True


@pytest.mark.parametrize("body", [b"\xff\xfe", b"", "\ud800", bytearray(b"a"), memoryview(b"a")])
def test_any_signed_body_passes(body):
    assert verify(body, sign(body, SECRET), ["another", SECRET])


@pytest.mark.parametrize(
    "header",
    [
        *(None, "", "junk", 7, f"t={NOW}", f"v1={GOOD}", f"t={NOW},t=1,v1={GOOD}"),
        *(f"t={t},v1={GOOD}" for t in ("nan", "9" * 5000, "-1", "1e9", "1_0", "²", "", "\u0661")),
        f"t={NOW},v1={GOOD}" + "," * 8192,
    ],
    ids=lambda header: ascii(header)[:30],
)
def test_a_header_that_does_not_parse_is_malformed(header):
    assert reason(header) == "malformed"


@pytest.mark.parametrize("digest", ["é", "\ud800", ZEROS, "", GOOD[:-1]], ids=ascii)
def test_a_wrong_signature_is_a_mismatch_whatever_its_age(digest):
    assert reason(f"t={NOW},v1={digest}") == reason(f"t=1,v1={digest}") == "mismatch"


def test_exactly_the_tolerance_is_allowed_either_way():
    header = sign(BODY, SECRET, timestamp=NOW)
    assert verify(BODY, header, SECRET, now=NOW + 300) and verify(
        BODY, header, SECRET, now=NOW - 300
    )
    assert (reason(header, now=NOW + 301), reason(header, now=NOW - 301)) == ("too_old", "too_new")
    assert reason(header, now=NOW + 61, tolerance=timedelta(minutes=1)) == "too_old"


def test_a_time_in_any_zone_signs_as_its_instant():
    moment = datetime.fromtimestamp(NOW, UTC).astimezone(timezone(timedelta(hours=7)))
    assert sign(BODY, SECRET, timestamp=moment) == f"t={NOW},v1={GOOD}"


@pytest.mark.parametrize(
    "mistake",
    [
        *(
            {"secret": secret}
            for secret in ("", None, [], "whsec_", SECRET + "\n", [SECRET, ""], 1)
        ),
        {"body": {"a": 1}},
        {"tolerance": -1},
        {"tolerance": float("nan")},
        {"now": datetime(2027, 1, 1)},  # noqa: DTZ001
        {"now": NOW * 1000},
    ],
)
def test_a_callers_mistake_is_named_without_the_secret(mistake):
    with pytest.raises(InvalidInputError, match=f"^{next(iter(mistake))} ") as caught:
        verify(**{"body": BODY, "header": None, "secret": SECRET, **mistake})
    assert SECRET not in repr(caught.value)


def test_errors_cross_process_boundaries():
    assert pickle.loads(pickle.dumps(VerificationError("too_old", "x"))).reason == "too_old"
    assert pickle.loads(pickle.dumps(InvalidInputError("url", "is bad"))).field == "url"


pieces = st.sampled_from(["t=", "v1=", ",", "=", " ", str(NOW), ZEROS]) | st.text(max_size=4)


@given(st.lists(pieces).map("".join) | st.binary(), st.binary())
def test_no_header_passes_without_the_signature(header, body):
    assert reason(header, body) in ("malformed", "mismatch")


@given(st.binary(), st.lists(st.from_regex(r"(v1|v0|x)=[^,]*", fullmatch=True), max_size=5))
def test_unknown_parts_never_spoil_a_signature(body, parts):
    assert verify(body, ",".join([*parts, sign(body, SECRET)]), SECRET)


def test_all_headers_in_place_of_one_are_named_as_the_mistake():
    with pytest.raises(VerificationError, match="must be its value, not a dict"):
        verify(b"{}", {"Hookpost-Signature": sign(b"{}", "secret")}, "secret")
