"""Exact arithmetic on integers, decimals and times.

All of these are counts of a step: 1, a hundredth, a second, a day. While an expression is
computed, a column keeps the step and the width that it came with, and its dtype says no more than
what the step is. Each operation runs in 64 bits if its operands' extremes show that to be safe,
and else on Python's integers. So no result depends on how a file stores a value.
"""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.column import TICKS_PER_SECOND, Array, Numbers, namespace_of, to_host
from merlin_schema.expressions.types import ValueType, decimal_type
from merlin_schema.model.dtype import DType, ElementType, integer_limits

DAY = 86_400
Real = int | Fraction
_STORAGE = ((np.int64, -(2**63), 2**63 - 1), (np.uint64, 0, 2**64 - 1))


@lru_cache(maxsize=256)
def step_of(dtype: DType) -> Fraction:
    """Return the number, or the seconds, that a stored 1 stands for."""
    if dtype.element_unit:
        return Fraction(1, TICKS_PER_SECOND[dtype.element_unit])
    is_date = dtype.element_type is ElementType.Date
    return Fraction(DAY) if is_date else Fraction(10) ** -(dtype.scale or 0)


def dtype_for(*values: Real) -> DType:
    """Return a dtype whose step divides each of these decimal fractions."""
    denominator, scale = math.lcm(*(value.denominator for value in values)), 0
    while 10**scale % denominator:
        scale += 1
    return decimal_type(scale, 76).dtype


def integers(values: Sequence[int]) -> Array:
    """Return Python's integers as an array, of 64 bits if they fit."""
    low, high = min(values, default=0), max(values, default=0)
    return np.array(values, next((s for s, a, b in _STORAGE if a <= low and high <= b), object))


def held(reach: Callable[..., int], *columns: Numbers) -> tuple[list[Array], int, int]:
    """Return columns' values in one dtype that also holds `reach` of their extremes.

    The least and the greatest `reach` follow.
    """
    for is_tight in (False, True):
        arrays = [without_nulls(c) if is_tight else c.values for c in columns]
        ends = [_extremes(array, is_tight) for array in arrays]
        reached = [reach(*corner) for corner in product(*ends)]
        numbers = [*reached, *(end for pair in ends for end in pair)]
        for storage, least, most in _STORAGE:
            if least <= min(numbers) and max(numbers) <= most:
                return _as_type(arrays, storage), min(reached), max(reached)
    return [to_host(array).astype(object) for array in arrays], min(reached), max(reached)


def _as_type(arrays: list[Array], storage: Any) -> list[Array]:
    xp = next((xp for xp in map(namespace_of, arrays) if xp is not np), np)
    return [xp.asarray(array.astype(storage, copy=False)) for array in arrays]


def _extremes(values: Array, is_tight: bool) -> tuple[int, int]:
    if values.itemsize < 8 and not is_tight and len(values) > 1:
        limits = np.iinfo(values.dtype)
        return limits.min, limits.max
    return (int(values.min()), int(values.max())) if len(values) else (0, 0)


def without_nulls(column: Numbers) -> Array:
    """Return a column's values with 0 for null. pandas leaves -2**63 under a missing time."""
    if column.validity is None:
        return column.values
    return column.values * namespace_of(column.values).asarray(column.validity)


def scalar(value: int) -> Numbers:
    """Return one integer as a column."""
    return Numbers(dtypes.int64, integers([value]))


def _with_values(column: Numbers, dtype: DType, values: Array) -> Numbers:
    validity = column.validity
    if validity is not None and namespace_of(values) is np:
        validity = to_host(validity)
    return Numbers(dtype, values, validity)


def rescaled(column: Numbers, dtype: DType, rounding: str = "floor") -> Numbers:
    """Return a column in the steps of `dtype`. `rounding` is `floor`, `ceil` or `round`."""
    ratio = step_of(column.dtype) / step_of(dtype)
    if ratio.numerator != 1:
        (values, factor), _, _ = held(operator.mul, column, scalar(ratio.numerator))
        column = _with_values(column, dtype, values * factor)
    if ratio.denominator == 1:
        return Numbers(dtype, column.values, column.validity)
    (values, divisor), _, _ = held(max, column, scalar(ratio.denominator))
    whole = values // divisor
    if rounding != "floor":
        rest = values - whole * divisor
        up = rest != 0
        if rounding == "round":  # Halves go away from zero.
            up = (rest > divisor - rest) | ((rest == divisor - rest) & (values > 0))
        whole = whole + up.astype(whole.dtype)
    return _with_values(column, dtype, whole)


def aligned(*columns: Numbers) -> list[Numbers]:
    """Return columns in the finest of their steps."""
    finest = min((column.dtype for column in columns), key=step_of)
    return [c if c.dtype == finest else rescaled(c, finest) for c in columns]


@lru_cache(maxsize=256)
def limits_of(to: ValueType, dtype: DType) -> tuple[int, int]:
    """Return the least and the greatest value of a type, in the steps of `dtype`."""
    step = step_of(to.dtype)
    if to.dtype.precision:
        high = math.ceil(10**to.dtype.precision * step / step_of(dtype)) - 1
        return -high, high
    if to.dtype.element_unit:  # Whatever the unit, about 292,000 years each way.
        step = Fraction(1, 10**6)
    storage = dtypes.int32 if to.kind == "date" else dtypes.int64
    low, high = integer_limits(to.dtype if to.dtype.is_integer else storage)
    return math.ceil(low * step / step_of(dtype)), math.floor(high * step / step_of(dtype))


def outside(values: Array, low: int, high: int) -> Array | None:
    """Return which values are outside an inclusive range, or None if none is."""
    least, most = _extremes(values, is_tight=True)
    if low <= least and most <= high:
        return None
    return compared_with(operator.lt, values, low) | compared_with(operator.gt, values, high)


def compared_with(compare: Callable[[Any, Any], Any], values: Array, limit: Real) -> Array:
    """Compare integers with any number, without widening them."""
    xp, whole = namespace_of(values), math.floor(limit)
    if whole != limit:
        if compare in (operator.eq, operator.ne):
            return xp.full(len(values), compare is operator.ne, bool)
        compare = operator.le if compare(0, 1) else operator.gt
    if values.dtype == object:
        return compare(values, whole)
    if np.iinfo(values.dtype).min <= whole <= np.iinfo(values.dtype).max:
        return compare(values, values.dtype.type(whole))
    return xp.full(len(values), compare(0, whole), bool)


def as_floats(column: Numbers, dtype: DType) -> Numbers:
    """Return numbers as the nearest floats of a width."""
    values = column.values
    if not column.dtype.is_float and (step := step_of(column.dtype)) != 1:
        values = without_nulls(column)
        # One division rounds correctly, as long as floats hold both of its operands.
        if step > 1 or step.denominator > 10**22 or outside(values, -(2**53), 2**53) is not None:
            values = to_host(values).astype(object) * step.numerator / step.denominator
        else:
            values = values.astype(np.float64) / float(step.denominator)
    if not column.dtype.is_float:  # Rounding once here and twice there would depend on storage.
        values = values.astype(np.float64, copy=False)
    return _with_values(column, dtype, values.astype(dtype.to_numpy, copy=False))
