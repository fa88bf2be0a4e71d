"""What a filter means. A checked filter becomes a tree of small tests, built once."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from hookpost._values import limits


class _OutOfStepsError(Exception):
    """The match has done as much work as it may."""


class _Budget:
    """The steps that one match has left. Without arrays, the filter's size bounds the work."""

    steps = limits.FILTER_STEPS

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise _OutOfStepsError


Test = Callable[[Any, _Budget], bool]
"""Tells whether one value of parsed JSON matches."""

# This is JSON's own spelling of a number, which is also that of a `Decimal`.
_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,49})(?:\.\d+)?(?:[eE][+-]?\d{1,4})?", re.ASCII)
# Reading a number from a string takes about as long as this many other steps.
_NUMBER_STEPS = 3
_DIGITS_PER_STEP = 50
_MISSING = object()


def matcher(filter: dict[str, Any]) -> Callable[[dict[str, Any]], bool]:
    """A pure function that tells whether an event matches. Past its budget, it says yes."""
    test = _test(filter)

    def matches(event: dict[str, Any]) -> bool:
        try:
            return test(event, _Budget())
        except (_OutOfStepsError, RecursionError):
            return True

    return matches


def weight(condition: object) -> int:
    """How many values a condition holds, which is the steps that it takes for one element."""
    if isinstance(condition, list):
        return 1 + sum(map(weight, condition))
    if not isinstance(condition, dict):
        return 1
    total = 1
    for key, operand in condition.items():
        if key in ("$in", "$nin") and isinstance(operand, list):
            # One look-up in a set covers all of the scalars.
            operand = [item for item in operand if isinstance(item, (dict, list))]
        total += weight(operand)
    return total


def _test(condition: Any) -> Test:
    if isinstance(condition, list):
        return _contains_each(condition)
    if not isinstance(condition, dict):
        return _or_any_element(_equals(condition), 1)
    fields = {key: operand for key, operand in condition.items() if key not in OPERATORS}
    tests = [OPERATORS[key](operand) for key, operand in condition.items() if key in OPERATORS]
    if tests and not fields:
        return _all(tests)
    # Plain keys describe one object, so in an array one element must pass all of the tests.
    return _or_any_element(_all([_has_fields(fields), *tests]), weight(condition))


def _or_any_element(test: Test, steps: int) -> Test:
    """Extend a test of one value to arrays, at a price of `steps` for each element."""

    def extended(value: Any, budget: _Budget) -> bool:
        if type(value) is not list:
            return test(value, budget)
        for element in value:
            budget.spend(steps)
            if (extended if type(element) is list else test)(element, budget):
                return True
        return False

    return extended


def _contains_each(conditions: list[Any]) -> Test:
    wanted = [(_test(condition), weight(condition)) for condition in conditions]

    def test(value: Any, budget: _Budget) -> bool:
        if type(value) is not list:
            return False
        for matches, steps in wanted:
            for element in value:
                budget.spend(steps)
                if matches(element, budget):
                    break
            else:
                return False
        return True

    return test


def _has_fields(conditions: dict[str, Any]) -> Test:
    fields = [(key, _test(one), _allows_missing(one)) for key, one in conditions.items()]

    def test(value: Any, budget: _Budget) -> bool:
        if type(value) is not dict:
            return not fields
        for key, matches, allows_missing in fields:
            found = value.get(key, _MISSING)
            if not (allows_missing if found is _MISSING else matches(found, budget)):
                return False
        return True

    return test


def _allows_missing(condition: Any) -> bool:
    """Whether a condition is `{"$exist": false}`, alone or by way of `$or` and `$and`."""
    if not isinstance(condition, dict) or not condition:
        return False
    for key, operand in condition.items():
        if key == "$or":
            allows = any(map(_allows_missing, operand))
        elif key == "$and":
            allows = all(map(_allows_missing, operand))
        else:
            allows = key == "$exist" and not operand
        if not allows:
            return False
    return True


def _all(tests: list[Test]) -> Test:
    def test(value: Any, budget: _Budget) -> bool:
        for matches in tests:  # noqa: SIM110 - `all` over a generator takes three times as long.
            if not matches(value, budget):
                return False
        return True

    return tests[0] if len(tests) == 1 else test


def _any(tests: list[Test]) -> Test:
    def test(value: Any, budget: _Budget) -> bool:
        for matches in tests:  # noqa: SIM110 - `any` over a generator takes three times as long.
            if matches(value, budget):
                return True
        return False

    return tests[0] if len(tests) == 1 else test


def _not(test: Test) -> Test:
    return lambda value, budget: not test(value, budget)


def _equals(operand: Any) -> Test:
    """Compare whole values."""
    if operand is None or isinstance(operand, bool):
        return lambda value, budget: value is operand
    if isinstance(operand, list):
        return _has_exactly(list, dict(enumerate(operand)))
    if isinstance(operand, dict):
        return _has_exactly(dict, operand)
    return _compares(operator.eq, operand)


def _has_exactly(kind: type[Any], operands: dict[Any, Any]) -> Test:
    """Compare a whole object or array, whose items `operands` gives by key or by index."""
    items = [(key, _equals(operand)) for key, operand in operands.items()]

    def test(value: Any, budget: _Budget) -> bool:
        if type(value) is not kind or len(value) != len(items):
            return False
        for key, equals in items:
            if (kind is dict and key not in value) or not equals(value[key], budget):
                return False
        return True

    return test


def _compares(holds: Callable[[Any, Any], bool], operand: str | float) -> Test:
    """Two strings compare as text. A number compares with a number, or a string that spells one."""
    number = _as_number(operand)
    exact = None if isinstance(operand, str) else Decimal(repr(operand))

    def test(value: Any, budget: _Budget) -> bool:
        kind = type(value)
        if kind is not str:
            return (kind is int or kind is float) and number is not None and holds(value, number)
        if exact is None:
            return holds(value, operand)
        spelt = _spelt(value, budget)
        return spelt is not None and holds(spelt, exact)

    return test


def _is_in(operands: list[Any]) -> Test:
    """The same as `_equals` on each operand, with a look-up in place of a loop over scalars."""
    scalars = [one for one in operands if type(one) in (str, int, float)]
    texts = {one for one in scalars if isinstance(one, str)}
    exact = {Decimal(repr(one)) for one in scalars if not isinstance(one, str)}
    numbers = {_as_number(one) for one in scalars}
    constants = {one for one in operands if one is None or isinstance(one, bool)}
    equals_an_object = _any([_equals(one) for one in operands if isinstance(one, dict)])

    def test(value: Any, budget: _Budget) -> bool:
        kind = type(value)
        if kind is str:
            return value in texts or (bool(exact) and _spelt(value, budget) in exact)
        if kind is dict:
            return equals_an_object(value, budget)
        return value in (numbers if kind is int or kind is float else constants)

    return _or_any_element(test, weight({"$in": operands}))


def _as_number(operand: str | float) -> float | None:
    """The operand as a parser would read it, if it is or spells a number."""
    if not isinstance(operand, str):
        return operand
    if not _NUMBER.fullmatch(operand):
        return None
    return int(operand) if operand.lstrip("-").isdigit() else float(operand)


def _spelt(text: str, budget: _Budget) -> Decimal | None:
    length = found.end() if (found := _NUMBER.match(text)) else 0
    budget.spend(_NUMBER_STEPS + length // _DIGITS_PER_STEP)
    return Decimal(text) if found and length == len(text) else None


def _ordered(holds: Callable[[Any, Any], bool], operand: str | float) -> Test:
    return _or_any_element(_compares(holds, operand), 1)


def _has_affix(has: Callable[[str, tuple[str, ...]], bool], operand: str | list[str]) -> Test:
    affixes = (operand,) if isinstance(operand, str) else tuple(operand)
    return _or_any_element(
        lambda value, budget: type(value) is str and has(value, affixes), weight(operand)
    )


OPERATORS: dict[str, Callable[[Any], Test]] = {
    "$eq": _equals,
    "$neq": lambda operand: _not(_equals(operand)),
    "$gt": partial(_ordered, operator.gt),
    "$gte": partial(_ordered, operator.ge),
    "$lt": partial(_ordered, operator.lt),
    "$lte": partial(_ordered, operator.le),
    "$in": _is_in,
    "$nin": lambda operands: _not(_is_in(operands)),
    "$startsWith": partial(_has_affix, str.startswith),
    "$endsWith": partial(_has_affix, str.endswith),
    "$exist": lambda wanted: lambda value, budget: wanted,
    "$or": lambda conditions: _any([_test(one) for one in conditions]),
    "$and": lambda conditions: _all([_test(one) for one in conditions]),
    "$not": lambda condition: _not(_test(condition)),
}
"""Each operator, and what makes its test from its operand."""
