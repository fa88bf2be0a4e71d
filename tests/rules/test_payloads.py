"""What the host's object says is what is sent."""

import dataclasses
import enum
import json
import struct
from collections import OrderedDict, deque, namedtuple
from datetime import UTC, date, time, timedelta
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import attrs
import pydantic
import pydantic.v1
import pytest
import sqlmodel
from django.core.serializers.json import DjangoJSONEncoder
from django.utils.datastructures import MultiValueDict
from django.utils.functional import SimpleLazyObject, lazystr
from django.utils.safestring import mark_safe
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hookpost import InvalidInputError
from hookpost._values.payload import parse, serialise


@pytest.fixture
def sent(hookpost_dispatcher):
    return lambda data: hookpost_dispatcher.publish("a", data).data


class Model(pydantic.BaseModel):
    order_id: int = pydantic.Field(alias="orderId")
    password_hash: str = pydantic.Field("hash", exclude=True)


class OwnDump(Model):
    def model_dump(self, **options):
        return super().model_dump(by_alias=True, **options)


@pydantic.dataclasses.dataclass
class PydanticDataclass:
    order_id: int = pydantic.Field(alias="orderId")
    password_hash: str = pydantic.Field("hash", exclude=True)


@dataclasses.dataclass
class StandardDataclass:
    order_id: Annotated[int, pydantic.Field(serialization_alias="orderId")]
    password_hash: Annotated[str, pydantic.Field(exclude=True)] = "hash"


class OldModel(pydantic.v1.BaseModel):
    order_id: int = pydantic.v1.Field(alias="orderId")
    password_hash: str = pydantic.v1.Field("hash", exclude=True)


@pydantic.v1.dataclasses.dataclass
class OldDataclass:
    orderId: int
    password_hash: str = pydantic.v1.Field("hash", exclude=True)


class Holder(pydantic.BaseModel):
    inner: Any


class Computed(pydantic.BaseModel):
    hidden: Any = pydantic.Field(exclude=True)

    @pydantic.computed_field(alias="inner")
    def shown(self) -> Any:
        return self.hidden


HOLDERS = {
    "dict": lambda inner: {"inner": inner},
    "dataclass": dataclasses.make_dataclass("D", ["inner"]),
    "attrs": attrs.make_class("A", ["inner"]),
    "lazy object": lambda inner: {"inner": SimpleLazyObject(lambda: inner)},
    "model": lambda inner: Holder(inner=inner),
    "computed field": lambda inner: Computed(hidden=inner),
}
ORDERS = [
    Model(orderId=17),
    OwnDump(orderId=17),
    PydanticDataclass(orderId=17),
    StandardDataclass(17),
    OldModel(orderId=17),
    OldDataclass(17, "hash"),
]


@pytest.mark.parametrize("holder", ["dict", "dataclass", "attrs", "lazy object"])
@pytest.mark.parametrize("order", ORDERS, ids=lambda order: type(order).__name__)
def test_a_pydantic_object_goes_by_alias_and_without_its_excluded_fields(sent, order, holder):
    assert sent(order) == {"orderId": 17}
    assert sent(HOLDERS[holder](order)) == {"inner": {"orderId": 17}}


@pytest.mark.parametrize("holder", ["model", "computed field"])
def test_a_pydantic_object_inside_a_model_does_too(sent, holder):
    orders = [Model(orderId=17), PydanticDataclass(orderId=17)]
    assert sent(HOLDERS[holder](orders)) == {"inner": [{"orderId": 17}] * 2}


def test_pydantics_own_values_go_as_pydantic_writes_them(sent):
    values = [pydantic.RootModel([1]), pydantic.HttpUrl("https://a.b"), pydantic.SecretStr("pw")]
    assert sent(values) == [[1], "https://a.b/", "**********"]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("number", [float("nan"), -float("nan"), -float("inf"), Decimal("NaN")])
def test_nan_is_refused_wherever_it_is(sent, holder, number):
    with pytest.raises(InvalidInputError, match=r"^data .*NaN"):
        sent(HOLDERS[holder]([None, {"n": number}]))


def test_nan_is_refused_in_every_kind_of_pydantic_object(sent):
    nan = float("nan")
    dataclass = pydantic.dataclasses.dataclass(dataclasses.make_dataclass("D", [("n", float)]))
    old_model = pydantic.v1.create_model("M", n=(float, ...))
    for data in (dataclass(nan), old_model(n=nan), Holder(inner=deque([nan]))):
        with pytest.raises(InvalidInputError, match="NaN"):
            sent(data)


class Row(sqlmodel.SQLModel, table=True):
    __tablename__ = "payload_rows"
    id: int | None = sqlmodel.Field(None, primary_key=True)
    name: str
    password_hash: str = sqlmodel.Field("hash", exclude=True)


@pytest.fixture
def session():
    engine = sqlmodel.create_engine("sqlite://")
    Row.__table__.create(engine)
    with sqlmodel.Session(engine) as session:
        yield session
    engine.dispose()


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_row_that_a_commit_expired_is_loaded_or_refused(sent, session, holder):
    session.add(row := Row(name="Ann"))
    session.commit()
    assert sent(HOLDERS[holder]([row])) == {"inner": [{"id": 1, "name": "Ann"}]}
    session.commit()
    session.close()
    with pytest.raises(InvalidInputError, match=r"^data .*Row has expired.*refresh it"):
        sent(HOLDERS[holder]([row]))


def test_djangos_lazy_strings_go_as_their_text(sent):
    assert sent({lazystr("key"): [lazystr("ü"), mark_safe("<b>")]}) == {"key": ["ü", "<b>"]}


@given(st.timedeltas(timedelta(days=-(10**8)), timedelta(days=10**8)))
def test_a_duration_goes_as_django_writes_it(duration):
    assert serialise(duration, "data", 100).decode() == DjangoJSONEncoder().encode(duration)


@given(st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False))
def test_a_key_is_spelled_as_django_spells_it(key):
    encoder = DjangoJSONEncoder(separators=(",", ":"))
    assert serialise({key: 1}, "data", 100).decode() == encoder.encode({key: 1})


def reordered(items):
    ordered = OrderedDict(items)
    for key in list(ordered)[:1]:
        ordered.move_to_end(key)
    return ordered


def as_text(value):
    if isinstance(value, enum.Enum):
        return value.value
    return value.isoformat() if isinstance(value, (date, time)) else str(value)


def by_the_standard_library(value):
    options = {"ensure_ascii": False, "allow_nan": False, "separators": (",", ":")}
    return json.dumps(value, default=as_text, **options).encode()


any_float = st.floats() | st.binary(min_size=8, max_size=8).map(lambda b: struct.unpack("d", b)[0])
scaled = st.builds(
    lambda digits, power: digits * 10.0**power, st.floats(-9, 9), st.integers(-12, 24)
)
edges = st.sampled_from([2**63 - 1, 2**63, 2**64, -(2**63), -(2**63) - 1, 1e-4, 1e-9, 1e16, -0.0])
scalars = st.none() | st.booleans() | st.integers() | any_float | scaled | edges | st.text()
members = [
    enum.Enum("Plain", {"A": [1]}).A,
    enum.IntEnum("Whole", {"A": 7}).A,
    enum.StrEnum("Text", {"A": "x"}).A,
    type("Float", (float,), {})(1.5),
]
rich = st.one_of(
    st.datetimes(timezones=st.sampled_from([None, UTC])),
    st.dates(),
    st.times(),
    st.integers(0, 2**128 - 1).map(lambda number: UUID(int=number)),
    st.decimals(allow_nan=False, allow_infinity=False),
    st.sampled_from(members),
)
Pair = namedtuple("Pair", "left right")
plain_values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
)
rich_values = st.recursive(
    scalars | rich,
    lambda inner: st.one_of(
        st.tuples(inner),
        st.builds(Pair, inner, inner),
        st.dictionaries(st.integers(), inner),
        st.dictionaries(st.text(), inner).map(reordered),
    ),
    max_leaves=6,
)


@settings(max_examples=600)
@given(plain_values | rich_values)
@example(MultiValueDict({"a": [1, 2]}))
@example([0.0] * 40_000)
@example([*range(40_000), float("inf")])
def test_the_bytes_and_the_limit_are_those_of_the_standard_librarys_encoder(value):
    try:
        expected = by_the_standard_library(value)
    except ValueError:
        with pytest.raises(InvalidInputError, match="NaN"):
            serialise(value, "data", 2**20)
        return
    assert serialise(value, "data", 2**20) == serialise(value, "data", len(expected)) == expected
    assert repr(parse(expected)) == repr(json.loads(expected))
    with pytest.raises(InvalidInputError, match="size limit"):
        serialise(value, "data", len(expected) - 1)


@pytest.mark.parametrize("leaf", [1, date(2027, 1, 1)])
@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: (x,), lambda x: {"k": x}])
def test_data_may_be_nested_exactly_a_hundred_deep(sent, wrap, leaf):
    for _ in range(100):
        leaf = wrap(leaf)
    assert sent(leaf) == json.loads(by_the_standard_library(leaf))
    with pytest.raises(InvalidInputError, match="nested over 100"):
        sent(wrap(leaf))


def test_an_object_that_holds_itself_is_refused(sent):
    for kind in ("dataclass", "attrs", "model"):
        holder = HOLDERS[kind](None)
        holder.inner = holder
        with pytest.raises(InvalidInputError, match=r"^data "):
            sent(holder)


def test_data_that_repeats_one_large_value_is_refused_before_it_is_written(sent):
    large = "x" * 500_000
    for data in ([large] * 10**5, [{large: 1}] * 10**5, [[[0] * 1000] * 1000] * 10**5):
        for one in (data, [date(2027, 1, 1), data]):
            with pytest.raises(InvalidInputError, match="size limit"):
                sent(one)


def test_a_standard_dataclass_that_extends_a_pydantic_one_keeps_its_exclusions(sent):
    extended = dataclasses.make_dataclass("E", [("note", str, "new")], bases=(PydanticDataclass,))
    assert sent(extended(17, "hash")) == {"orderId": 17, "note": "new"}


@pytest.mark.parametrize("error", [KeyError, TypeError])
def test_an_object_that_raises_as_it_is_read_is_refused_with_the_cause(sent, error):
    class Broken(pydantic.BaseModel):
        @pydantic.computed_field
        def total(self) -> int:
            raise error("price")

    with pytest.raises(InvalidInputError, match=r"^data .*price"):
        sent(Broken())


def test_a_set_of_frozen_models_is_sent_as_pydantic_writes_it(dispatcher):
    class Label(pydantic.BaseModel, frozen=True):
        name: str

    class Labelled(pydantic.BaseModel):
        labels: set[Label]

    event = dispatcher().publish("a", Labelled(labels={Label(name="x")}))
    assert event.data == {"labels": [{"name": "x"}]}


@pytest.mark.parametrize(
    "bad", [float("nan"), {1: 1, "1": 2}, iter([1])], ids=["nan", "keys", "iter"]
)
@pytest.mark.parametrize("place", ["field", "extra", "computed"])
def test_a_model_with_a_set_of_models_is_checked_like_any_other(dispatcher, bad, place):
    class Label(pydantic.BaseModel, frozen=True):
        name: str

    class Labelled(pydantic.BaseModel, extra="allow"):
        labels: set[Label]
        field: Any = None

        @pydantic.computed_field
        @property
        def computed(self) -> Any:
            return bad if place == "computed" else None

    given = {} if place == "computed" else {place: bad}
    with pytest.raises(InvalidInputError, match=r"NaN|same as text|an iterator"):
        dispatcher().publish("a", Labelled(labels={Label(name="x")}, **given))
