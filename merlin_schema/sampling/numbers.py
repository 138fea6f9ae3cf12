"""The domains of numbers, bools and times."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.export import as_arrow
from merlin_schema.constraints.thresholds import steps_per_unit
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType
from merlin_schema.sampling import defaults
from merlin_schema.sampling.bounds import limits, type_limits
from merlin_schema.sampling.domains import MAX_SIZE, Domain

_HALF_WORD, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


@dataclass(frozen=True)
class _Grid:
    """`size` multiples of `step`, from `first` times it. For floats the step is a power of two."""

    dtype: DType
    first: int
    size: int
    step: Fraction

    @classmethod
    def within(cls, dtype: DType, low: Fraction, high: Fraction, step: Fraction) -> "_Grid":
        """Return the multiples of `step` from `low` to `high`."""
        first = math.ceil(low / step)
        return cls(dtype, first, min(max(high // step - first + 1, 0), MAX_SIZE), step)

    def take(self, numbers: Array) -> pa.Array:
        if self.dtype.precision:
            return self._decimals(numbers)
        values = numbers + np.uint64(self.first % 2**64)
        if self.dtype.is_float:
            values = values.view(np.int64) * float(self.step)
        elif self.step != 1:
            values *= np.uint64(int(self.step))
        return as_arrow(Numbers(self.dtype, values))

    def _decimals(self, numbers: Array) -> pa.Array:
        """Multiply and add by hand, 32 bits at a time, since decimals outgrow NumPy's integers."""
        arrow, step = self.dtype.to_arrow, int(self.step)
        count = arrow.byte_width // 4
        total = [np.full(len(numbers), limb) for limb in _limbs(self.first * step, count)]
        for factor, constant in ((numbers & _LOW_HALF, step), (numbers >> _HALF_WORD, step << 32)):
            carry = np.zeros_like(numbers)
            for place, limb in enumerate(_limbs(constant, count)):
                carry += total[place] + factor * limb
                total[place] = carry & _LOW_HALF
                carry >>= _HALF_WORD
        data = np.stack(total, axis=1).astype("<u4").ravel()
        return pa.Array.from_buffers(arrow, len(numbers), [None, pa.py_buffer(data)])


class _AllFloats:
    """Each float from `low` to `high`, with one zero."""

    def __init__(self, dtype: DType, low: float, high: float) -> None:
        self._dtype, self._bits = dtype, f"i{dtype.to_numpy.itemsize}"
        self._first = self._rank(low)
        self.size = max(self._rank(high) - self._first + 1, 0)

    def take(self, numbers: Array) -> pa.Array:
        ranks = (numbers + np.uint64(self._first % 2**64)).view(np.int64)
        sizes = np.abs(ranks).astype(self._bits).view(self._dtype.to_numpy)
        return as_arrow(Numbers(self._dtype, np.where(ranks < 0, -sizes, sizes)))

    def _rank(self, value: float) -> int:
        rank = int(np.array(abs(value), self._dtype.to_numpy).view(self._bits))
        return -rank if value < 0 else rank


def number_domain(column: ColumnSchema, dtype: DType, need: int) -> Domain:
    """Return the most natural values in a column's range: at least `need`, or all there are."""
    low, high = limits(column, dtype)
    least, greatest = type_limits(dtype)
    if max(low, least) <= min(high, greatest):
        finite = Fraction(max(low, least)), Fraction(min(high, greatest))
        for grid in _grids(column, dtype, *finite, need):
            if grid.size >= need:
                return grid
    if dtype.is_float:
        return _AllFloats(dtype, low, high)
    return _Grid.within(dtype, Fraction(low), Fraction(high), Fraction(1))


def _grids(
    column: ColumnSchema, dtype: DType, low: Fraction, high: Fraction, need: int
) -> Iterator[_Grid]:
    """Yield grids from `low` to `high`: coarse steps before fine, the default range first."""
    start, end = _default_range(column, dtype, low, high)
    for step in _steps(column, dtype, start, end):
        yield _Grid.within(dtype, start, end, step)
        if not dtype.is_float or step == 1:
            wider = min(high, max(end, start + need * step))
            lower = max(low, min(start, wider - need * step))
            if not dtype.is_float or _float_step(dtype, lower, wider) <= step:
                yield _Grid.within(dtype, lower, wider, step)


def _default_range(
    column: ColumnSchema, dtype: DType, low: Fraction, high: Fraction
) -> tuple[Fraction, Fraction]:
    start, end = defaults.value_range(column, dtype)
    width = end - start
    if not (defaults.categories(column) and dtype.is_numeric):
        # A bound such as infinity or the year 9999 excludes nothing, and so says nothing.
        least, greatest = (-math.inf, math.inf) if dtype.is_integer else type_limits(dtype)
        start = low if column.min is not None and (low > least or low == 0) else start
        end = high if column.max is not None and high < greatest else end
        end = start + width if end <= start < high and column.max is None else end
        start = end - width if low < end <= start and column.min is None else start
    if start > high or end < low or start > end:
        start, end = (high - width, high) if start > high else (low, low + width)
    return max(start, low), min(end, high)


def _steps(column: ColumnSchema, dtype: DType, start: Fraction, end: Fraction) -> list[Fraction]:
    one, unit = Fraction(1), steps_per_unit(dtype)
    if dtype.is_float:
        finest = _float_step(dtype, start, end)
        return [one, finest] if defaults.is_discrete(column) and finest <= 1 else [finest]
    if dtype.precision:
        step = max(unit if defaults.is_discrete(column) else unit / 100, one)
        while (end - start) / step >= MAX_SIZE:
            step *= 10
        while step > 1 and 0 < (end - start) / step < 10 and not defaults.is_discrete(column):
            step /= 10
        return [step, one]
    return [unit, one] if end - start >= 10 * unit else [one]


def _float_step(dtype: DType, low: Fraction, high: Fraction) -> Fraction:
    """Return the least step whose multiples from `low` to `high` are all exact in this dtype."""
    floats = np.finfo(dtype.to_numpy)
    exponent = math.frexp(max(abs(low), abs(high)))[1] - 1
    return Fraction(2) ** int(max(exponent, floats.minexp) - floats.nmant)


def _limbs(number: int, count: int) -> list[np.uint64]:
    return [np.uint64((number >> 32 * place) % 2**32) for place in range(count)]
