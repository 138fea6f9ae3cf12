"""Aggregates over windows of a sorted column, which may overlap and may be empty."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.ops.kernels.grouping import sum_type
from merlin_dag.ops.kernels.numbers import numbers_of, present
from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, arrow_type_of, namespace_of
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.selection import concatenated, runs, take

State = tuple[Array, ...]


def take_or_null(column: Column, positions: Array, found: Array) -> Column:
    """Return the values at the positions that are `found`, and elsewhere null."""
    if not (isinstance(column, Numbers) and len(column)):
        padded = concatenated([column, from_arrow(pa.nulls(1, arrow_type_of(column)))])
        return take(padded, namespace_of(found).where(found, positions, len(column)))
    taken = take(column, positions * found)
    found = array_moved_to(found, common_namespace([taken]))
    return replace(taken, validity=found if taken.validity is None else found & taken.validity)


class Windows:
    """A column's rows from each start to each stop. Each aggregate is a method of its name.

    `list`, `first` and `last` take rows as they are. The others skip null and NaN.
    """

    def __init__(self, name: str, column: Column, starts: Array, stops: Array) -> None:
        self._name, self._xp = name, common_namespace([column])
        self._column: Any = column
        self._starts, self._stops = (array_moved_to(ends, self._xp) for ends in (starts, stops))
        self._lengths, self._kept = self._stops - self._starts, present(column)

    def list(self) -> Column:
        """Return each window's values."""
        offsets, items = runs(self._starts, self._lengths)
        return Lists(offsets, take(self._column, items))

    def first(self) -> Column:
        """Return each window's first value."""
        return take_or_null(self._column, self._starts, self._lengths > 0)

    def last(self) -> Column:
        """Return each window's last value."""
        return take_or_null(self._column, self._stops - 1, self._lengths > 0)

    def count(self) -> Column:
        """Return how many values each window has."""
        return Numbers(dtypes.int32, self._counts.astype(np.int32))

    def sum(self) -> Column:
        """Return each window's sum, which is 0 without values."""
        if (kind := sum_type(self._column.dtype)) == dtypes.unknown:
            return from_arrow(pa.nulls(len(self._starts)))
        if kind.is_float:
            return Numbers(kind, self._sums)
        storage = object if kind.precision else kind.to_numpy
        sums = self._exact_sums(self._filled(self._column.values, 0), storage)
        # A sum that wraps around is 2^64 away from the rough one.
        if kind.is_integer and (abs(sums - self._sums) > 2.0**63).any():
            raise ValueError(f"a sum of `{self._name}` does not fit {kind}; make it a float first")
        return Numbers(kind, sums)

    def mean(self) -> Column:
        """Return each window's mean."""
        return self._as_float32(self._sums / self._counts, min_count=1)

    def min(self) -> Column:
        """Return each window's least value."""
        return self._extreme(self._xp.minimum, "max")

    def max(self) -> Column:
        """Return each window's greatest value."""
        return self._extreme(self._xp.maximum, "min")

    def var(self) -> Column:
        """Return each window's sample variance."""
        return self._as_float32(self._variances, min_count=2)

    def std(self) -> Column:
        """Return each window's sample standard deviation."""
        return self._as_float32(self._xp.sqrt(self._variances), min_count=2)

    @cached_property
    def _counts(self) -> Array:
        return self._lengths if self._kept is None else self._exact_sums(self._kept, np.int64)

    @cached_property
    def _floats(self) -> Array:
        return self._filled(numbers_of(self._column).astype(np.float64), 0)

    @cached_property
    def _sums(self) -> Array:
        scaled = self._floats * 256.0
        if float(abs(scaled).sum()) < 2.0**52 and (self._xp.rint(scaled) == scaled).all():
            return self._exact_sums(self._floats, np.float64)  # Nothing rounds, as with ratings.
        return self._folded((self._floats,), lambda a, b: (a[0] + b[0],), 0)[0]

    @cached_property
    def _variances(self) -> Array:
        def merged(one: State, other: State) -> State:  # Counts, means and squared deviations.
            counts, gaps = one[0] + other[0], other[1] - one[1]
            shift = gaps * (other[0] / self._xp.maximum(counts, 1.0))
            return counts, one[1] + shift, one[2] + other[2] + shift * one[0] * gaps

        ones = self._filled(self._xp.ones(len(self._column), np.float64), 0)
        counts, _, squares = self._folded((ones, self._floats, ones * 0.0), merged, 0)
        return squares / (counts - 1.0)

    def _exact_sums(self, values: Array, dtype: Any) -> Array:
        passed = self._xp.zeros(len(values) + 1, dtype)
        self._xp.cumsum(values, dtype=passed.dtype, out=passed[1:])  # Wrapping around cancels out.
        return passed[self._stops] - passed[self._starts]

    def _folded(self, level: State, merge: Callable[[State, State], State], empty: Any) -> State:
        """Merge each window from blocks of 1, 2, 4... rows, one for each bit of its length.

        So its rounding depends on its own rows alone, as that of a running total would not.
        """
        xp, size = self._xp, 1
        results = tuple(xp.full(len(self._starts), empty, part.dtype) for part in level)
        longest = int(self._lengths.max()) if len(self._lengths) else 0
        while size <= longest:
            rows = xp.flatnonzero((self._lengths & size) != 0)
            at = self._starts[rows] + (self._lengths[rows] & (size - 1))
            found = merge(tuple(r[rows] for r in results), tuple(part[at] for part in level))
            for result, values in zip(results, found, strict=True):
                result[rows] = values
            level = merge(tuple(p[:-size] for p in level), tuple(p[size:] for p in level))
            size *= 2
        return results

    def _extreme(self, better: Callable[..., Array], other_end: str) -> Column:
        values = self._column.values
        kept = values if self._kept is None else values[self._kept]
        worst = getattr(kept, other_end)() if len(kept) else 0
        worst = worst.item() if hasattr(worst, "item") else worst
        level = (self._filled(values, worst),)
        (found,) = self._folded(level, lambda a, b: (better(a[0], b[0]),), worst)
        return Numbers(self._column.dtype, found, self._counts > 0)

    def _filled(self, values: Array, value: Any) -> Array:
        if self._kept is None:
            return values
        return self._xp.where(self._kept, values, self._xp.full(1, value, values.dtype))

    def _as_float32(self, values: Array, min_count: int) -> Column:
        return Numbers(dtypes.float32, values.astype(np.float32), self._counts >= min_count)
