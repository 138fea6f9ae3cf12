"""Comparisons. Integers, decimals and times compare exactly, and NaN as in IEEE 754."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from merlin_schema.arrays.arrow import from_bytes, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, namespace_of
from merlin_schema.arrays.tensors import like
from merlin_schema.expressions import exact
from merlin_schema.expressions.function import function, lowers
from merlin_schema.expressions.functions.logic import conjunction, lowered_junction, mixed_type
from merlin_schema.expressions.ranges import Applied, Range, monotone, pairwise
from merlin_schema.expressions.symbols import Symbol, comparing, picked, truths
from merlin_schema.expressions.types import BOOL, ValueType
from merlin_schema.expressions.values import (
    Computed,
    as_binary,
    both,
    chosen,
    either,
    flags,
    settled,
    strings_of,
    together,
    valid_in,
)
from merlin_schema.model.dtype import DType

Comparison = Callable[[Any, Any], Any]
# Each one's name in Arrow, and what it becomes when its sides are swapped.
_COMPARISONS: dict[Comparison, tuple[str, Comparison]] = {
    operator.eq: ("equal", operator.eq),
    operator.ne: ("not_equal", operator.ne),
    operator.lt: ("less", operator.gt),
    operator.le: ("less_equal", operator.ge),
    operator.gt: ("greater", operator.lt),
    operator.ge: ("greater_equal", operator.le),
}
_FEW = 8  # Up to this many values, comparing with each is faster than `isin`.


def compared(compare: Comparison, a: Any, b: Any) -> Array:
    """Return a comparison of two columns' values, whether they are null or not."""
    if len(a) == 1 and len(b) != 1:
        return compared(_COMPARISONS[compare][1], b, a)
    if isinstance(a, Strings):
        import pyarrow.compute as pc  # Slow to import.

        left, right = as_binary(strings_of(a)), as_binary(strings_of(b))
        right = right.cast(left.type)[0] if len(right) == 1 else right
        return to_numpy(pc.call_function(_COMPARISONS[compare][0], [left, right]))
    if a.values.dtype.kind in "bf" or (a.dtype == b.dtype and a.values.dtype == b.values.dtype):
        return compare(a.values, b.values)
    if len(b) == 1:
        limit = int(b.values[0]) * exact.step_of(b.dtype) / exact.step_of(a.dtype)
        return exact.compared_with(compare, a.values, limit)
    a, b = exact.aligned(a, b)
    if a.values.dtype.kind == b.values.dtype.kind != "O":
        return compare(a.values, b.values)
    return compare(*exact.held(max, a, b)[0])


def _comparison(compare: Comparison, to: ValueType, a: Any, b: Any) -> Numbers:
    return flags(compared(compare, a, b))


def _verdicts(true: bool, false: bool, *ranges: Range) -> Range:
    """Return the range of a condition that is null or fails where its operands do."""
    null, fails = any(each.null for each in ranges), any(each.fails for each in ranges)
    low, high = (not false, true) if true or false else (None, None)
    return Range(BOOL, low, high, null=null, fails=fails)


def _may_be_equal(a: Range, b: Range) -> tuple[bool, bool]:
    """Return whether values that are not null may be equal, and whether they may differ."""
    if a.low is None or b.low is None:
        return False, a.nan or b.nan
    is_one_value = a.low == a.high == b.low == b.high and not a.nan and not b.nan
    return a.low <= b.high and b.low <= a.high, not is_one_value


def _equal_range(call: Applied, a: Range, b: Range) -> Range:
    return _verdicts(*_may_be_equal(a, b), a, b)


def _unequal_range(call: Applied, a: Range, b: Range) -> Range:
    equal, unequal = _may_be_equal(a, b)
    return _verdicts(unequal, equal, a, b)


function("=", "same same", BOOL, _equal_range)(partial(_comparison, operator.eq))
function("<>", "same same", BOOL, _unequal_range)(partial(_comparison, operator.ne))
function("<", "same same", BOOL, monotone)(partial(_comparison, operator.lt))
function("<=", "same same", BOOL, monotone)(partial(_comparison, operator.le))
function(">", "same same", BOOL, monotone)(partial(_comparison, operator.gt))
function(">=", "same same", BOOL, monotone)(partial(_comparison, operator.ge))


def _distinct_range(call: Applied, a: Range, b: Range) -> Range:
    equal, unequal = _may_be_equal(a, b)
    found = _verdicts(unequal or a.null or b.null, equal or (a.null and b.null), a, b)
    return replace(found, null=False)


@function("is distinct from", "same same", BOOL, _distinct_range, sees_nulls=True)
def _is_distinct(to: ValueType, a: Computed, b: Computed) -> Computed:
    first, second = valid_in(a.column), valid_in(b.column)
    differ = both(first, second, compared(operator.ne, a.column, b.column))
    return Computed(flags(either(differ, first != second)), either(a.failed, b.failed))


def _between_range(call: Applied, x: Range, low: Range, high: Range) -> Range:
    # It is false, if anywhere, at a corner. But it may be true only in the middle.
    found = monotone(call, x, low, high)
    if any(each.low is None for each in (x, low, high)) or x.high < low.low or x.low > high.high:
        return replace(found, null=x.null or low.null or high.null)
    return _verdicts(True, found.may_be(False), x, low, high)


@function("between", "same same same", BOOL, _between_range, sees_nulls=True)
def _between(to: ValueType, x: Computed, low: Computed, high: Computed) -> Computed:
    ends = [(low, compared(operator.ge, x.column, low.column))]
    ends.append((high, compared(operator.le, x.column, high.column)))
    if low.column.validity is None and high.column.validity is None:
        return settled(flags(both(ends[0][1], ends[1][1])), x.column.validity, x.failed)
    halves = [
        settled(
            flags(holds), both(x.column.validity, end.column.validity), either(x.failed, end.failed)
        )
        for end, holds in ends
    ]
    return conjunction(to, *together(halves))


def _in_range(call: Applied, x: Range) -> Range:
    (values,) = call.constants
    return _verdicts(any(map(x.may_be, values)), x.nan or x.low != x.high or x.low not in values, x)


@function("in", "same", BOOL, _in_range)
def _in(to: ValueType, x: Any, values: frozenset[Any]) -> Numbers:
    if isinstance(x, Strings):
        import pyarrow.compute as pc  # Slow to import.

        strings = as_binary(strings_of(x))
        return flags(to_numpy(pc.is_in(strings, from_bytes(list(values)).cast(strings.type))))
    xp, wanted = namespace_of(x.values), _stored(values, x.dtype, x.values.dtype)
    if len(wanted) > _FEW:
        return flags(xp.isin(x.values, xp.asarray(wanted)))
    return flags(either(xp.zeros(len(x), bool), *(x.values == value for value in wanted)))


@lru_cache(maxsize=64)
def _stored(values: frozenset[Any], dtype: DType, storage: np.dtype[Any]) -> Array:
    """Return those of some values that a column can hold, as it holds them."""
    if storage.kind in "bf":
        return np.array(list(values), storage)
    step = exact.step_of(dtype)
    counts = [value // step for value in values if not value % step]
    if storage.kind != "O":
        limits = np.iinfo(storage)
        counts = [count for count in counts if limits.min <= count <= limits.max]
    return np.array(counts, storage)


def _extreme(is_least: bool, to: ValueType, *arguments: Computed) -> Computed:
    """Return the least or greatest argument that is not null. NaN is the greatest of all."""
    best = arguments[0].column
    for argument in arguments[1:]:
        best, other = (each.column for each in together([Computed(best), argument]))
        lesser, greater = (other, best) if is_least else (best, other)
        is_better = compared(operator.lt, lesser, greater)
        if to.kind == "float":
            is_better = is_better | (greater.values != greater.values)
        if best.validity is not None:
            is_better = either(is_better, ~best.validity)
        best = chosen(both(is_better, other.validity), other, best)
    return Computed(best, either(*(argument.failed for argument in arguments)))


function("least", "[same]", mixed_type, pairwise, sees_nulls=True)(partial(_extreme, True))
function("greatest", "[same]", mixed_type, pairwise, sees_nulls=True)(partial(_extreme, False))


# In ONNX


def _lowered_comparison(compare: Comparison, to: ValueType, a: Symbol, b: Symbol) -> Symbol:
    return truths(comparing(compare, a, b), both(a.valid, b.valid), either(a.failed, b.failed))


for _sign, _compare in zip(("=", "<>", "<", "<=", ">", ">="), _COMPARISONS, strict=True):
    lowers(_sign)(partial(_lowered_comparison, _compare))


@lowers("is distinct from")
def _lowered_distinct(to: ValueType, a: Symbol, b: Symbol) -> Symbol:
    differ = both(a.valid, b.valid, comparing(operator.ne, a, b))
    return truths(differ | (a.present ^ b.present), failed=either(a.failed, b.failed))


@lowers("between")
def _lowered_between(to: ValueType, x: Symbol, low: Symbol, high: Symbol) -> Symbol:
    halves = (_lowered_comparison(operator.le, to, *pair) for pair in ((low, x), (x, high)))
    return lowered_junction(False, to, *halves)


@lowers("in")
def _lowered_in(to: ValueType, x: Symbol, values: frozenset[Any]) -> Symbol:
    if x.values.dtype == object:
        wanted = np.array([value.decode() for value in values], object)
    else:
        wanted = _stored(values, x.dtype, x.values.dtype)
    if not len(wanted):
        return truths(like(x.values, False, bool))
    # Not along axis -1, which ONNX Runtime 1.31 does not reduce in an empty tensor.
    matches = x.values.op("Reshape", [-1, 1]) == np.sort(wanted)
    found = matches.astype(np.int32).op("ReduceSum", [1], keepdims=0) > 0
    return truths(found.op("Reshape", x.values.op("Shape"), allowzero=1))


def _lowered_extreme(is_least: bool, to: ValueType, *arguments: Symbol) -> Symbol:
    best = arguments[0]
    for other in arguments[1:]:
        lesser, greater = (other, best) if is_least else (best, other)
        is_better = comparing(operator.lt, lesser, greater)
        if to.kind == "float":
            is_better = is_better | greater.values.op("IsNaN")
        failed = either(best.failed, other.failed)
        best = picked(both(is_better | ~best.present, other.valid), other, best)
        best = replace(best, failed=either(failed, best.failed))
    return best


lowers("least")(partial(_lowered_extreme, True))
lowers("greatest")(partial(_lowered_extreme, False))
