"""The rules of a catalogue of event types."""

from decimal import Decimal

import jsonschema
import pydantic
import pytest

from hookpost import EventType, InvalidInputError
from hookpost._events.catalogue import Catalogue


class OrderPaid(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="orderId")
    total: Decimal
    password_hash: str = pydantic.Field("hash", exclude=True)


CATALOGUE = Catalogue(
    [
        EventType("Order.Paid", schema=OrderPaid, example=OrderPaid(orderId=17, total="9.50")),
        EventType(" order.refunded ", schema={"type": "string", "pattern": r"^\p{L}+$"}),
        EventType("order.old", deprecated=True),
        EventType("legacy/created", deprecated=True, example=False),
    ]
)


def test_a_pydantic_schema_describes_what_is_sent():
    paid = CATALOGUE.types[0]
    assert paid.example == {"orderId": 17, "total": "9.50"}
    assert list(paid.schema["properties"]) == ["orderId", "total"]
    assert paid.schema["properties"]["total"]["type"] == "string"
    jsonschema.validate(paid.example, paid.schema)


@pytest.mark.parametrize("type", ["ORDER.paid", "order.refunded", "order.old", "test.ping"])
def test_a_declared_type_is_known_in_any_letter_case_and_a_typo_names_it(type):
    CATALOGUE.check_type(type)
    with pytest.raises(InvalidInputError, match=r"^type .*the nearest is") as caught:
        CATALOGUE.check_type(type + "d")
    assert type == "test.ping" or f"'{type.lower()}'" in str(caught.value).lower()


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("order.payed", "no event type; the nearest is 'Order.Paid'"),
        ("orders.*", "no event type; the nearest is 'order.*'"),
        ("order/*", "no event type; the nearest is 'order.*'"),
        ("order.old", "only deprecated"),
        ("legacy/*", "only deprecated"),
    ],
)
def test_a_pattern_that_selects_nothing_current_is_refused_unless_it_is_kept(pattern, cause):
    good = ["*", "Test.Ping", "ORDER.*", "order.paid"]
    CATALOGUE.check_patterns([*good, pattern], kept=[pattern.upper()])
    with pytest.raises(InvalidInputError, match=r"^events ") as caught:
        CATALOGUE.check_patterns([*good, pattern])
    assert cause in str(caught.value)


def test_an_example_comes_with_the_declared_name():
    assert CATALOGUE.example(" order.PAID") == ("Order.Paid", {"orderId": 17, "total": "9.50"})
    assert CATALOGUE.example("legacy/created") == ("legacy/created", False)
    for type, cause in [("order.old", "no example"), ("order.pai", "nearest"), (1, "string")]:
        with pytest.raises(InvalidInputError, match=f"^type .*{cause}"):
            CATALOGUE.example(type)


@pytest.mark.parametrize("given", [None, []])
def test_without_a_catalogue_everything_passes_and_nothing_has_an_example(given):
    catalogue = Catalogue(given)
    catalogue.check_type("any")
    catalogue.check_patterns(["any.*"])
    with pytest.raises(InvalidInputError, match="no event types are declared"):
        catalogue.example("any")


class Opaque(pydantic.BaseModel, arbitrary_types_allowed=True):
    value: Catalogue


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"a": EventType("a")}, "must be a list"),
        (["a"], "EventType objects"),
        ([EventType("a.*")], "'a.*': type"),
        ([EventType("a"), EventType("A ")], "twice"),
        ([EventType("a", description=None)], "description must be a string"),
        ([EventType("a", deprecated="no")], "deprecated must be True or False"),
        ([EventType("a", example={1})], "example cannot be sent"),
        ([EventType("a", schema=dict)], "schema must be"),
        ([EventType("a", schema=OrderPaid(orderId=1, total=1))], "schema must be"),
        ([EventType("a", schema=Opaque)], "cannot be made by pydantic"),
        ([EventType("a", schema={"properties": {"id": {"type": "int"}}})], "$.properties.id.type"),
        ([EventType("a", schema={"$schema": []})], "$schema"),
        ([EventType("a", schema={"$schema": "https://[draft]/schema"})], "$schema"),
        ([EventType("a", schema=pydantic.BaseModel)], "cannot be made by pydantic"),
        ([EventType("a")] * 5001, "5000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_catalogue_is_refused_with_its_cause(given, cause):
    with pytest.raises(InvalidInputError, match=r"^event_types ") as caught:
        Catalogue(given)
    assert cause in str(caught.value)
