"""Finding, in microseconds, the values of a record that surely pass.

The tests are those of a check's own plans. A fast test says True only where a check would find
nothing. False says nothing: the value may be bad, or just of a kind that has no shortcut.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.checking.column_plan import ColumnPlan, PlanOptions
from merlin_schema.constraints.batch_tests import ValueTest
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.tfmd_fields import unevaluated

Test = Callable[[Any], bool]

_NULL = type(None)
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
# The types that Arrow gives to Python's values, and so those that a check would find.
_ARROW_TYPES = {
    _NULL: pa.null(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
    dict: pa.struct([]),
}
_DEEPEST = 8


class FastPath:
    """Tests the keys of a record, or of a struct."""

    def __init__(self, columns: Iterable[ColumnSchema], options: PlanOptions) -> None:
        columns = list(columns)
        self.columns = {column.name: _ColumnTests(column, options) for column in columns}
        self._required = {column.name for column in columns if options.is_required(column)}

    def keys_to_check(self, record: Mapping[str, Any]) -> list[str]:
        """Return the keys that may fail, the undeclared ones, and the missing ones."""
        found, columns = [], self.columns
        for name, value in record.items():
            tests = columns.get(name)
            if tests is None or not tests[type(value)](value):
                found.append(name)
        if found or len(record) < len(columns):
            found += self._required - record.keys()
        return found


class _ColumnTests(dict[type, Test]):
    """One column's test for each Python type. It is made when the type first comes."""

    def __init__(self, column: ColumnSchema, options: PlanOptions) -> None:
        self._column, self._options = column, options
        self._fields = FastPath(column.fields, options)
        self._plans: dict[tuple[int, type], tuple[ColumnPlan, Test] | None] = {}

    def __missing__(self, kind: type) -> Test:
        test: Test = self._lists_pass
        if self._column.deprecated:
            test = lambda value: True  # noqa: E731
        elif kind is not list:
            planned = self._plan(0, kind)
            test = planned[1] if planned else lambda value: False
        return self.setdefault(kind, test)

    def _lists_pass(self, values: list[Any]) -> bool:
        levels, kinds = [[values]], set(map(type, values)) - {_NULL}
        while kinds == {list} and len(levels) < _DEEPEST:
            levels.append([inner for inner in values if inner is not None])
            values = [item for inner in levels[-1] for item in inner]
            kinds = set(map(type, values)) - {_NULL}
        values = [value for value in values if value is not None]
        if kinds == {int, float} and all(abs(value) <= 2**53 for value in values):
            values, kinds = list(map(float, values)), {float}
        if len(kinds) > 1 or not (planned := self._plan(len(levels), next(iter(kinds), _NULL))):
            return False
        if kinds == {dict} and not _are_alike(values):
            return False
        plan, passes = planned
        return all(map(passes, values)) and all(
            all(map(test.passes, lists))
            for test in plan.list_tests
            for level, lists in enumerate(levels)
            if test.level in (None, level)
        )

    def _plan(self, depth: int, kind: type) -> tuple[ColumnPlan, Test] | None:
        """Return the plan and the test for values of a type inside so many lists, if any pass."""
        if kind in _ARROW_TYPES and (depth, kind) not in self._plans:
            self._plans[depth, kind] = self._new_plan(depth, kind)
        return self._plans.get((depth, kind))

    def _new_plan(self, depth: int, kind: type) -> tuple[ColumnPlan, Test] | None:
        column, leaf = self._column, _ARROW_TYPES[kind]
        zone = UTC if kind is datetime and column.dtype.zone else None
        found = leaf = pa.timestamp("us", "UTC") if zone else leaf
        for _ in range(depth):
            found = pa.list_(found)
        plan = ColumnPlan(column.with_facts(fields=()), pa.field(column.name, found), self._options)
        if plan.problems or "keys" in plan.counts or unevaluated(column):
            return None
        if kind is _NULL:
            is_allowed = column.nullable
            return plan, lambda value: is_allowed
        if kind is dict and any(field.deprecated for field in column.fields):
            return None  # Arrow must convert such a field, though no rule reads it.
        if kind is dict:
            return plan, lambda value: not self._fields.keys_to_check(value)
        passes = _value_test(plan.tests, kind, leaf, 2**53 if column.dtype.is_float else 2**63)
        if kind is datetime:
            epoch = _EPOCH.replace(tzinfo=zone)
            return plan, lambda v: v.tzinfo is zone and passes((v - epoch) // _MICROSECOND)
        return plan, (lambda v: passes((v - _EPOCH.date()).days)) if kind is date else passes


def _are_alike(structs: list[dict[str, Any]]) -> bool:
    """Return whether the structs of a list have, together, the types that each has alone."""
    types = {(name, type(value)) for struct in structs for name, value in struct.items()}
    plain = [name for name, kind in types if kind in (bool, int, float, str, date, datetime)]
    is_plain = len(plain) == len(set(plain)) == sum(kind is not _NULL for _, kind in types)
    return is_plain and all(struct.keys() == structs[0].keys() for struct in structs)


def _value_test(tests: list[ValueTest], kind: type, found: pa.DataType, limit: int) -> Test:
    """Return all of a plan's tests as one, on a string or a stored number.

    Integers pass only within `limit`, where their column holds them exactly.
    """
    low, high = (-math.inf, math.inf) if kind is float else (-limit, limit - 1)
    others: list[Test] = [_is_unicode] if kind is str else []
    for test in tests:
        if test.span:
            low, high = max(low, test.span[0]), min(high, test.span[1])
        if test.passes or not test.span:
            others.append(test.passes or _by_kernel(test, found))
    if kind in (str, bytes):
        return lambda value: all(test(value) for test in others)
    nan = kind is float and all(_by_kernel(test, found)(math.nan) for test in tests)
    if not others:
        return lambda value: low <= value <= high or (nan and value != value)
    return lambda v: all(test(v) for test in others) if low <= v <= high else nan and v != v


def _by_kernel(test: ValueTest, found: pa.DataType) -> Test:
    def passes(value: Any) -> bool:
        failing = test.failing(from_arrow(pa.array([value], found)))
        return failing is None or not failing[0]

    return passes


def _is_unicode(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which no column can hold."""
    return text.isascii() or text.encode(errors="replace").decode() == text
