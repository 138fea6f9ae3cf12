"""Sorting rows into groups, and aggregating each group. Strings are compared on the host."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_dag.ops.kernels.numbers import as_scalars, numbers_of, present
from merlin_io.reshape.key_columns import sort_order
from merlin_schema import DType, dtypes
from merlin_schema.arrays.arrow import from_arrow, to_numpy
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, to_host
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.selection import repeat, run_sums, take
from merlin_schema.arrays.sorting import order_by


def order_of(rising: Sequence[Column], falling: Sequence[Column] = ()) -> Array:
    """Return the rows in a stable order of these columns, with NaN and then null last."""
    if (xp := common_namespace([*rising, *falling])) is not np:
        ways = [(column, False) for column in rising] + [(column, True) for column in falling]
        return order_by([key for way in ways for key in _sort_keys(*way, xp)])
    arrays = [as_arrow(as_scalars(column)) for column in (*rising, *falling)]
    table = pa.table(arrays, [str(number) for number in range(len(arrays))])
    return sort_order(table, [True] * len(rising) + [False] * len(falling))


def starts_run(keys: Sequence[Column]) -> Array:
    """Return which rows differ from the one before. Null equals null, and NaN equals NaN."""
    xp = common_namespace(keys)
    starts = xp.arange(len(keys[0])) == 0
    for key in map(as_scalars, keys):
        if isinstance(key, Strings):
            strings = as_arrow(key)
            differs = to_numpy(pc.not_equal(strings[1:], strings[:-1]))
        else:
            values, is_number = key.values, key.values == key.values
            differs = (values[1:] != values[:-1]) & (is_number[1:] | is_number[:-1])
        if (valid := key.validity) is not None:
            differs = (differs & valid[1:] & valid[:-1]) | (valid[1:] != valid[:-1])
        starts[1:] |= xp.asarray(differs)
    return starts


def distinct_rows(columns: Sequence[Column]) -> tuple[Array, Array]:
    """Return the first row of each distinct combination of values, and how often that occurs."""
    order = order_of(columns)
    starts = common_namespace(columns).flatnonzero(starts_run([take(c, order) for c in columns]))
    return order[starts], np.diff(to_host(starts), append=len(order))


def sum_type(kind: DType) -> DType:
    """Return the dtype that holds sums of another without losing digits."""
    if kind.precision:
        return dtypes.decimal(38 if kind.precision <= 28 else 76, kind.scale or 0)
    if kind in (dtypes.unknown, dtypes.uint64):
        return kind
    return dtypes.float64 if kind.is_float else dtypes.int64


class Groups:
    """A column whose rows are sorted into groups. Each aggregate is a method of its name.

    `list`, `first` and `last` take rows as they are. The others skip null and NaN.
    """

    def __init__(self, name: str, column: Column, offsets: Array) -> None:
        self._name, self._column, self._xp = name, column, common_namespace([column])
        self._offsets = offsets = array_moved_to(offsets, self._xp)
        self._starts, self._lengths = offsets[:-1], offsets[1:] - offsets[:-1]

    def list(self) -> Column:
        """Return each group's values."""
        return Lists(self._offsets, self._column)

    def first(self) -> Column:
        """Return each group's first value."""
        return take(self._column, self._starts)

    def last(self) -> Column:
        """Return each group's last value."""
        return take(self._column, self._offsets[1:] - 1)

    def count(self) -> Column:
        """Return how many values each group has."""
        return Numbers(dtypes.int32, self._counts.astype(np.int32))

    def nunique(self) -> Column:
        """Return how many different values each group has."""
        new = starts_run([Numbers(dtypes.int64, self._group_ids), self._sorted])
        kept = present(self._sorted)
        counts = run_sums(new if kept is None else new & kept, self._starts, np.int32)
        return Numbers(dtypes.int32, counts)

    def min(self) -> Column:
        """Return each group's least value."""
        return self._extreme(np.minimum, np.maximum, 0)

    def max(self) -> Column:
        """Return each group's greatest value."""
        return self._extreme(np.maximum, np.minimum, self._xp.maximum(self._counts - 1, 0))

    def sum(self) -> Column:
        """Return each group's sum, which is 0 without values."""
        floats, column = self._sums(numbers_of(self._column)), self._column
        assert isinstance(column, Numbers)
        kind = sum_type(column.dtype)
        if kind == dtypes.unknown:
            return from_arrow(pa.nulls(len(floats)))
        if kind.is_float:
            return Numbers(kind, floats)
        sums = run_sums(self._zeroed(column.values).astype(kind.to_numpy), self._starts)
        # A sum that wraps around is 2^64 away from the rough one.
        if kind.is_integer and (abs(sums - floats) > 2.0**63).any():
            raise ValueError(f"a sum of `{self._name}` does not fit {kind}; make it a float first")
        return Numbers(kind, sums)

    def mean(self) -> Column:
        """Return each group's mean."""
        return self._as_float32(self._sums(numbers_of(self._column)) / self._counts, min_count=1)

    def median(self) -> Column:
        """Return the mean of each group's middle values."""
        values = numbers_of(self._sorted).astype(np.float64)
        low, high = self._xp.maximum(self._counts - 1, 0) // 2, self._counts // 2
        return self._as_float32(values[self._starts + low] / 2 + values[self._starts + high] / 2, 1)

    def var(self) -> Column:
        """Return each group's sample variance."""
        return self._as_float32(self._variances, min_count=2)

    def std(self) -> Column:
        """Return each group's sample standard deviation."""
        return self._as_float32(self._xp.sqrt(self._variances), min_count=2)

    @cached_property
    def _group_ids(self) -> Array:
        return repeat(self._xp.arange(len(self._starts), dtype=np.int64), self._lengths)

    @cached_property
    def _kept(self) -> Array:
        kept = present(self._column)
        return self._xp.ones(len(self._column), bool) if kept is None else kept

    @cached_property
    def _counts(self) -> Array:
        return run_sums(self._kept, self._starts, np.int64)

    @cached_property
    def _sorted(self) -> Column:
        """The values in order within each group, and then the missing ones."""
        return take(self._column, order_of([Numbers(dtypes.int64, self._group_ids), self._column]))

    @cached_property
    def _variances(self) -> Array:
        values = numbers_of(self._column)
        if values.dtype.kind in "iu":  # Floats can hold the differences of large integers.
            least = repeat(numbers_of(self.min()), self._lengths)
            values = values.astype(np.uint64) - least.astype(np.uint64)
        deviations = values - repeat(self._sums(values) / self._counts, self._lengths)
        return self._sums(deviations**2) / (self._counts - 1)

    def _sums(self, values: Array) -> Array:
        # This adds row by row, so a group's sum does not depend on its neighbours. A device
        # adds in no fixed order, so there the last bits may differ.
        weights = self._zeroed(values).astype(np.float64)
        if not len(weights):  # CuPy 13 refuses to count nothing.
            return weights
        return self._xp.bincount(self._group_ids, weights, len(self._starts))

    def _zeroed(self, values: Array) -> Array:
        return self._xp.where(self._kept, values, values.dtype.type(0))

    def _as_float32(self, values: Array, min_count: int) -> Column:
        return Numbers(dtypes.float32, values.astype(np.float32), self._counts >= min_count)

    def _extreme(self, better: np.ufunc, worse: np.ufunc, place: Array) -> Column:
        column = as_scalars(self._column)
        if isinstance(column, Strings):
            return take(self._sorted, self._starts + place)
        if self._xp is not np:  # CuPy can only sum over runs.
            return replace(take(self._sorted, self._starts + place), validity=self._counts > 0)
        values = column.values
        if self._kept.any() and not self._kept.all():
            values = np.where(self._kept, values, worse.reduce(values[self._kept], keepdims=True))
        return Numbers(column.dtype, better.reduceat(values, self._starts), self._counts > 0)


def _sort_keys(column: Column, falling: bool, xp: Any) -> list[Array]:
    """Return arrays on a device, without NaN, that sort as a column does."""
    column = as_scalars(column)
    if isinstance(column, Strings) or common_namespace([column]) is np:
        order = order_of([], [column]) if falling else order_of([column])
        ranks = np.empty(len(column), np.int64)
        ranks[order] = starts_run([take(column, order)]).cumsum()
        return [xp.asarray(ranks)]
    values, kept = column.values, present(column)
    if column.dtype.is_float:  # Adding to 0.0 leaves no -0.0.
        values = 0.0 - values.astype(np.float64) if falling else 0.0 + values.astype(np.float64)
    elif falling:
        values = ~values
    if kept is None or kept.all():
        return [values]
    absence = (~kept).astype(np.int8)
    if column.validity is not None:
        absence += ~column.validity
    return [absence, xp.where(kept, values, values.dtype.type(0))]
