"""What a filter may say, and what it means."""

import json
import operator
from decimal import Decimal

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hookpost import InvalidInputError
from hookpost._webhooks.filters import check_filter, compile_filter

MISSING = object()


def matches(condition, value):
    data = {} if value is MISSING else {"x": value}
    filter = compile_filter(check_filter({"data": {"x": condition}}))
    return filter({"type": "a", "tags": [], "data": data})


# Each row holds a condition, the values that match it, and those that do not.
MEANINGS = [
    ("eu", ["eu", ["us", "eu"], [["eu"]]], ["EU", None, {"eu": 1}, [], MISSING]),
    (1, [1, 1.0, "1", "1.00", "1E+0"], [True, "01", " 1", "1_0", "\u0661", "NaN"]),
    (True, [True, [True]], [1, "true"]),
    (None, [None], [0, False, "", MISSING]),
    (19.99, ["19.99", "19.990"], ["19.991"]),
    ("19.99", [19.99, "19.99"], ["19.990"]),
    (2**64 + 1, [2**64 + 1, str(2**64 + 1)], [2**64, float(2**64)]),
    (
        {"a": 1, "b": 2},
        [{"a": 1, "b": 2, "c": 3}, [0, {"a": 1, "b": 2}]],
        [[{"a": 1}, {"b": 2}], 1],
    ),
    ([1, {"a": 2}], [[{"a": 2, "b": 0}, 3, 1]], [[1], 1]),
    ({"$eq": [1, {"a": 2}]}, [[1, {"a": "2"}]], [[{"a": 2}, 1], [True, {"a": 2}], [1]]),
    ({"$eq": {"$ref": 1}}, [{"$ref": 1}], [{"$ref": 1, "b": 2}, [{"$ref": 1}]]),
    ({"$neq": 1}, [2, True, [1], None], [1, "1", MISSING]),
    ({"$gte": 100}, [100, "100.00", [1, 200]], [99.9, "99.99", "a", True, None, [], {}]),
    ({"$gte": Decimal("100.00")}, ["100", 100], ["99.00"]),
    ({"$gt": 0, "$lt": 2}, [1, [-1, 5]], [0, 2, True]),
    ({"$lte": "2027-01"}, ["2026-12-31", "2027-01"], ["2027-01-01", 5]),
    ({"$in": ["a", 1, None, {"b": 1}]}, ["a", "1.0", None, {"b": 1}, [0, 1]], [True, [], MISSING]),
    ({"$nin": ["a", False]}, ["b", 0, [], ["b", "c"]], ["a", False, ["b", "a"], MISSING]),
    ({"$startsWith": ["a", "b"]}, ["bc", ["x", "ab"]], ["ca", 1]),
    ({"$endsWith": "1"}, ["a1"], ["1a", 1]),
    ({"$exist": True}, [None, [], 0], [MISSING]),
    ({"$exist": False}, [MISSING], [None, []]),
    ({"a": {"$exist": False}}, [{}], [{"a": None}, 1, MISSING]),
    ({"$or": [1, {"$exist": False}]}, [1, MISSING], [2]),
    ({"$and": [{"$gt": 1}, {"$not": 3}]}, [2], [1, 3, [2, 3], MISSING]),
    ({"$not": 1}, [2, []], [1, [1, 2], MISSING]),
    ({"a": 1, "$or": [{"b": 1}, {"c": 1}]}, [{"a": 1, "c": 1}], [{"a": 1}, [{"a": 1}, {"b": 1}]]),
]


@pytest.mark.parametrize(("condition", "good", "bad"), MEANINGS, ids=[str(m[0]) for m in MEANINGS])
def test_a_condition_matches_what_the_manual_says(condition, good, bad):
    assert [value for value in good if not matches(condition, value)] == []
    assert [value for value in bad if matches(condition, value)] == []


def test_the_top_level_sees_the_type_the_tags_and_the_data():
    text = check_filter({"$not": {"tags": "test"}, "$or": [{"type": "a"}, {"data": 1}]})
    assert text == '{"$not":{"tags":"test"},"$or":[{"type":"a"},{"data":1}]}'
    events = [("a", [], 0), ("b", ["x"], 1), ("b", [], 0), ("a", ["test"], 1)]
    verdicts = [compile_filter(text)({"type": a, "tags": b, "data": c}) for a, b, c in events]
    assert verdicts == [True, True, False, False]


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


cycle = {}
cycle["data"] = cycle


@pytest.mark.parametrize(
    ("filter", "cause"),
    [
        ('{"data": 1}', "must be a JSON object"),
        ([], "must be a JSON object"),
        ({"region": "eu"}, "top-level key 'region'"),
        ({"Data ": 1}, "did you mean data"),
        ({"$eq": {}}, "top-level key"),
        ({"$or": [{"$not": {"region": 1}}]}, r"at '$or[0].$not' has the unknown top-level key"),
        ({"$and": [1]}, "must be an object"),
        ({"data": [{"$regex": "a"}]}, "at 'data[0]' has the unknown operator '$regex'"),
        ({"data": {"$exists": True}}, "did you mean $exist"),
        ({"data": {"$exist": 1}}, "true or false"),
        ({"data": {"total": {"$gt": True}}}, "at 'data.total.$gt' must be a number or a string"),
        ({"data": {"$in": "ab"}}, "must be a list"),
        ({"data": {"$or": []}}, "one or more"),
        ({"type": {"$endsWith": ["a", 1]}}, "list of strings"),
        ({"type": ["order.paid", "order.sent"]}, "at 'type' is a list"),
        ({"type": "order.*"}, "at 'type' holds a *"),
        ({"$not": {"type": {"$in": ["a", "order.*"]}}}, "at '$not.type' holds a *"),
        ({"type": {"$or": [{"$startsWith": "order.*"}]}}, "holds a *"),
        ({"data": float("nan")}, "NaN"),
        ({"data": "x" * 16384}, "16384 bytes"),
        ({"data": nested(16)}, "nested over 16"),
        ({"data": {"$or": list(range(500))}}, "500 values"),
        (cycle, "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_filter_is_refused_with_its_cause(filter, cause):
    with pytest.raises(InvalidInputError, match=r"^filter ") as caught:
        check_filter(filter)
    assert cause in str(caught.value)


def test_a_long_list_of_ids_fits_and_stays_exact_over_an_array():
    assert not matches({"$in": list(range(2000))}, [-1] * 1000)


@pytest.mark.parametrize(
    "condition", [1, [1], {"a": 1}, {"$gt": 1}, {"$in": [1]}, {"$not": {"$nin": [1]}}], ids=str
)
def test_past_its_bound_a_filter_matches(condition):
    assert not matches(condition, [0] * 1000)
    assert matches(condition, [[0] * 100] * 100)


def test_the_bound_is_for_each_event():
    filter = compile_filter('{"data":1}')
    assert not any(filter({"type": "a", "tags": [], "data": [0] * 4000}) for _ in range(3))


@pytest.mark.parametrize("text", ["", "[]", '{"data":{"$later":1}}'])
def test_a_stored_filter_that_cannot_be_read_loses_no_event(text):
    assert compile_filter(text)({"type": "a", "tags": [], "data": 0})


ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
SPELT = {"1": 1, "1.5": 1.5, "2.0": 2}


def compare(holds, value, operand):
    if isinstance(value, str) and isinstance(operand, str):
        return holds(value, operand)
    pair = [SPELT.get(one) if isinstance(one, str) else one for one in (value, operand)]
    return all(type(one) in (int, float) for one in pair) and holds(*pair)


def equal(value, operand):
    if isinstance(value, dict) and isinstance(operand, dict):
        return value.keys() == operand.keys() and all(equal(value[k], operand[k]) for k in value)
    if isinstance(value, list) and isinstance(operand, list):
        return len(value) == len(operand) and all(map(equal, value, operand))
    if operand is None or isinstance(operand, bool):
        return value is operand
    return compare(operator.eq, value, operand)


def leaves(value):
    return [leaf for one in value for leaf in leaves(one)] if isinstance(value, list) else [value]


def model(condition, value):
    """The manual's rules, read straight off the filter."""
    if isinstance(condition, list):
        return isinstance(value, list) and all(any(model(c, v) for v in value) for c in condition)
    if not isinstance(condition, dict):
        return any(equal(leaf, condition) for leaf in leaves(value))
    if isinstance(value, list) and not (condition and all("$" in key for key in condition)):
        return any(model(condition, element) for element in value)
    if value is MISSING and not condition:
        return False
    return all(model_entry(key, operand, value) for key, operand in condition.items())


def model_entry(key, operand, value):
    if key in ("$or", "$and"):
        return (any if key == "$or" else all)(model(one, value) for one in operand)
    if key == "$exist" or value is MISSING:
        return key == "$exist" and operand is (value is not MISSING)
    if key == "$not":
        return not model(operand, value)
    if key in ("$eq", "$neq"):
        return equal(value, operand) is (key == "$eq")
    if key in ("$in", "$nin"):
        return any(equal(leaf, one) for leaf in leaves(value) for one in operand) is (key == "$in")
    if key in ORDERS:
        return any(compare(ORDERS[key], leaf, operand) for leaf in leaves(value))
    return isinstance(value, dict) and model(operand, value.get(key, MISSING))


keys = st.sampled_from("ab")
ordered = st.sampled_from([0, 1, 1.5, 2, "a", *SPELT])
scalars = ordered | st.sampled_from([None, True, False])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=5
)


def compound(inner):
    entries = st.one_of(
        st.tuples(keys | st.just("$not"), inner),
        st.tuples(st.sampled_from(["$or", "$and"]), st.lists(inner, min_size=1, max_size=2)),
        st.tuples(st.sampled_from(["$eq", "$neq"]), values),
        st.tuples(st.sampled_from(["$in", "$nin"]), st.lists(values, max_size=3)),
        st.tuples(st.sampled_from(list(ORDERS)), ordered),
        st.tuples(st.just("$exist"), st.booleans()),
    )
    return st.lists(inner, max_size=2) | st.lists(entries, max_size=2).map(dict)


@settings(max_examples=400)
@given(st.recursive(scalars, compound, max_leaves=5), st.lists(values, min_size=4, max_size=4))
def test_the_matcher_agrees_with_a_plain_reading_of_the_rules(condition, some):
    assume(json.dumps(condition).count("[") + json.dumps(condition).count("{") < 15)
    for value in (*some, some, MISSING):
        assert matches(condition, value) is model(condition, value)


@given(values)
def test_a_value_matches_itself_as_a_filter(value):
    assert matches(value, value) and matches({"$eq": value}, value)


words = st.sampled_from(["data", "$or", "$not", "$in", "$gt", "$eq", "$endsWith", "$exist", "a"])
anything = st.recursive(
    st.none() | st.integers() | st.floats(-1e308, 1e308) | st.text() | st.just("1e9999"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=6,
)


@given(anything, anything)
def test_any_json_is_refused_by_name_or_gives_a_verdict(condition, value):
    try:
        assert matches(condition, value) in (True, False)
    except InvalidInputError as error:
        assert error.field == "filter"
