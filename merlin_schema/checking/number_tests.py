"""The rules on numbers and times. Each runs on NumPy or CuPy arrays, and can use a footer."""

import bisect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.checking.value_test import ValueTest
from merlin_schema.constraints.thresholds import overflow_edge, steps_per_unit, stored, threshold
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType


@dataclass(frozen=True)
class _Bound(ValueTest):
    """Values are at most `limit` on side 1, and at least `limit` on side -1."""

    side: int
    limit: Any

    def failing(self, column: Numbers) -> Array | None:
        return _beyond(column.values, self.side, self.limit)

    def holds_between(self, low: Any, high: Any) -> bool:
        return bool(high <= self.limit if self.side > 0 else low >= self.limit)


@dataclass(frozen=True)
class _Fits(ValueTest):
    """Finite values are from `low` to `high`, and are multiples of `step`."""

    low: Any
    high: Any
    step: int = 1

    def failing(self, column: Numbers) -> Array | None:
        values = column.values
        masks = [_beyond(values, -1, self.low), _beyond(values, 1, self.high)]
        if self.step > 1:
            small = values.dtype == object or self.step <= np.iinfo(values.dtype).max
            masks.append((values % self.step if small else values) != 0)
        mask = None
        for other in masks:
            mask = other if mask is None else mask if other is None else mask | other
        if mask is not None and column.dtype.is_float:
            mask &= namespace_of(values).isfinite(values)
        return mask

    def holds_between(self, low: Any, high: Any) -> bool:
        return bool(self.step == 1 and self.low <= low and high <= self.high)


@dataclass(frozen=True)
class _Among(ValueTest):
    """Values are in the sorted list `allowed`, or are NaN."""

    allowed: list[Any]
    whole: bool

    def failing(self, column: Numbers) -> Array | None:
        values, xp = _comparable(column.values), namespace_of(column.values)
        if values.dtype == object:
            return np.isin(values, np.array(self.allowed, object), invert=True)
        if self.whole and self.holds_between(int(values.min()), int(values.max())):
            return None
        allowed = xp.asarray(np.array(self._within(*_span(values.dtype)), values.dtype))
        return ~xp.isin(values, allowed) & (values == values)

    def holds_between(self, low: Any, high: Any) -> bool:
        found = bisect.bisect_right(self.allowed, high) - bisect.bisect_left(self.allowed, low)
        return bool(found == high - low + 1 if self.whole else low == high and found)

    def _within(self, low: Any, high: Any) -> list[Any]:
        return self.allowed[
            bisect.bisect_left(self.allowed, low) : bisect.bisect_right(self.allowed, high)
        ]


class _NoNaN(ValueTest):
    def failing(self, column: Numbers) -> Array | None:
        return column.values != column.values


class _NoInfinity(ValueTest):
    def failing(self, column: Numbers) -> Array | None:
        return namespace_of(column.values).isinf(column.values)

    def holds_between(self, low: Any, high: Any) -> bool:
        return math.isfinite(low) and math.isfinite(high)


def number_tests(column: ColumnSchema, found: DType) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Yield each stated fact that bears on numbers of type `found`, and what builds its test."""
    if column.min is not None:
        yield "min", lambda: _bound("value.min", column.min, -1, column, found)
    if column.max is not None:
        yield "max", lambda: _bound("value.max", column.max, 1, column, found)
    if column.allowed_values is not None:
        yield "allowed_values", lambda: _among(column, found)
    if found.is_float and not column.allow_nan:
        yield "allow_nan", lambda: _NoNaN("value.nan")
    if found.is_float and not column.allow_infinity:
        yield "allow_infinity", lambda: _NoInfinity("value.infinity")


def fit_test(declared: DType, found: DType) -> ValueTest | None:
    """Return the test that values of type `found` fit `declared`, unless all of them do."""
    step = Fraction(1)
    if declared == found:
        return None
    if declared.is_integer:
        low, high = _span(declared.to_numpy)
    elif declared.is_float:
        if (declared.element_size or 0) >= (found.element_size or 0) * (1 if found.is_float else 2):
            return None
        edge = overflow_edge(declared)
        high = math.nextafter(float(edge), 0) if declared.element_size != 64 else math.inf
        high = threshold(high, found, 1, float32=False, zone=None)
        low = -high
    elif declared.element_type is ElementType.Decimal or declared.element_unit:
        step = steps_per_unit(found) / steps_per_unit(declared)
        high = math.floor(((10**declared.precision if declared.precision else 2**63) - 1) * step)
        low = -high
    else:
        return None
    test = _Fits("column.type", low, high, max(1, int(step)))
    return None if _holds_for_all(test, found) else test


def _bound(rule: str, bound: Any, side: int, column: ColumnSchema, found: DType) -> Any:
    limit = threshold(bound, found, side, column.float32_bounds, column.dtype.zone)
    test = _Bound(rule, side, limit)
    return None if _holds_for_all(test, found) else test


def _among(column: ColumnSchema, found: DType) -> ValueTest:
    exact = [stored(value, found, column.dtype.zone) for value in column.allowed_values or ()]
    allowed: set[Any]
    if found.is_float:
        # A float32 column can only hold the float32 nearest to an allowed 0.1.
        edge = overflow_edge(found)
        held = [value for value in exact if isinstance(value, float) or abs(value) < edge]
        allowed = set(np.array(held, np.float64).astype(found.to_numpy).tolist())
    else:
        allowed = {int(v) for v in exact if isinstance(v, Fraction) and v.denominator == 1}
    return _Among("value.allowed", sorted(allowed), whole=not found.is_float)


def _holds_for_all(test: ValueTest, found: DType) -> bool:
    """Return whether the type alone settles a test."""
    if found.element_type is ElementType.Decimal:
        most = 10 ** (found.precision or 0) - 1
        return test.holds_between(-most, most)
    return test.holds_between(*_span(np.dtype(np.int64) if found.is_temporal else found.to_numpy))


def _span(storage: np.dtype[Any]) -> tuple[Any, Any]:
    if storage.kind in "iu":
        limits = np.iinfo(storage)
        return limits.min, limits.max
    return (0, 1) if storage.kind == "b" else (-math.inf, math.inf)


def _comparable(values: Array) -> Array:
    return values.view(np.uint8) if values.dtype.kind == "b" else values


def _beyond(values: Array, side: int, limit: Any) -> Array | None:
    """Return which values are past `limit`, or None if one pass shows that none is."""
    values = _comparable(values)
    extreme = values.max() if side > 0 else values.min()
    extreme = extreme if values.dtype == object else extreme.item()
    if extreme <= limit if side > 0 else extreme >= limit:
        return None
    low, high = _span(values.dtype)
    if not low <= limit <= high:
        return namespace_of(values).ones(len(values), bool)
    limit = limit if values.dtype == object else values.dtype.type(limit)
    return values > limit if side > 0 else values < limit
