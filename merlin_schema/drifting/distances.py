"""The distances between two profiles of one column, or the reason why there is none."""

from dataclasses import replace
from typing import TypeAlias

from merlin_schema.drifting.default_limits import divergence_limit, share_limit
from merlin_schema.drifting.histograms import Histograms, ValuePair, divergence
from merlin_schema.drifting.results import Measure
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, ElementType, is_text
from merlin_schema.profiling.columns import ColumnProfile, non_null_count, type_text
from merlin_schema.profiling.merging import shared_dtype
from merlin_schema.report import Bin

Sizes: TypeAlias = tuple[float, float]
Reason: TypeAlias = str


class ColumnPair:
    """One column in the base table and in the current one.

    Args:
        base: Its profile in the base table.
        current: Its profile in the current table.
        sizes: The greatest effective sample size of its rows, in each table.
    """

    def __init__(self, base: ColumnProfile, current: ColumnProfile, sizes: Sizes) -> None:
        self.base, self.current = base, current
        self._row_sizes = _at_most(sizes, base.rows, current.rows)
        self._levels = list(zip(base.list_lengths, current.list_lengths, strict=False))
        self._level_sizes = [self._row_sizes]
        for level in self._levels:
            self._level_sizes.append(_at_most(self._level_sizes[-1], *map(_effective_size, level)))
        self.value_sizes = _at_most(
            self._level_sizes[-1], non_null_count(base), non_null_count(current)
        )
        self.dtype = _compared_as(base, current)
        try:
            self._values = self._comparable()
        except OverflowError:  # Times of a coarse unit that the finer one cannot hold.
            self.dtype = None
            self._values = self._comparable()

    @property
    def change_of_type(self) -> str:
        """The two types, in words."""
        return f"changed from {type_text(self.base)} to {type_text(self.current)}"

    def null_fraction(self) -> Measure | Reason:
        """Return the change in the share of null rows."""
        if empty := _empty_table(self.base.rows, self.current.rows):
            return f"has no rows in {empty}"
        was, now = (column.nulls / column.rows for column in (self.base, self.current))
        limit, what = share_limit(self._row_sizes), "change in the null share"
        return Measure("drift.null_fraction", what, abs(now - was), limit, [Bin("null", was, now)])

    def l_infinity(self) -> Measure | Reason:
        """Return the largest change in the share of any one value."""
        if isinstance(self._values, Reason):
            return self._values
        found = self._values.by_value()
        limit, what = share_limit(self.value_sizes), "L-infinity distance"
        return Measure("drift.l_infinity", what, found.l_infinity, limit, found.bins(), found.error)

    def jensen_shannon(self, histogram: str, categories: bool) -> Measure | Reason:
        """Return the divergence of the values: one by one for categories, else in a histogram."""
        if isinstance(self._values, Reason):
            return self._values
        dtype = self.dtype or UNKNOWN
        by_value = categories or is_text(dtype) or dtype.element_type is ElementType.Bool
        found = self._values.by_value() if by_value else self._values.by_range()
        if found.error:
            return "has more than 1,024 categories, whose divergence a profile cannot tell"
        # Dates and timestamps move on from one table to the next. That is no fault.
        is_time = dtype.element_type in (ElementType.Date, ElementType.DateTime)
        sizes = None if is_time else self.value_sizes
        shared = _divergence("drift.jensen_shannon", "Jensen-Shannon divergence", found, sizes)
        if by_value or histogram == "shared":
            return shared
        # People still see the shared bins: the aligned ones are slivers, whose shares are guesses.
        value = divergence(self._values.as_tfdv(histogram))
        return replace(shared, value=value, on_shared_bins=shared.value)

    def list_lengths(self) -> Measure | Reason:
        """Return the divergence of the lengths, at the level of lists where it is greatest."""
        measures = []
        for depth, (was, now) in enumerate(self._levels):
            if was.count and now.count and self.dtype:
                what = f"Jensen-Shannon divergence of the {'inner ' * bool(depth)}list lengths"
                sizes = _at_most(self._level_sizes[depth], was.count, now.count)
                found = ValuePair(was, now, was.dtype).by_range()
                measures.append(_divergence("drift.list_length", what, found, sizes))
        return max(measures, key=lambda measure: measure.value, default="has no lists to compare")

    def _comparable(self) -> ValuePair | Reason:
        if self.dtype is None:
            return self.change_of_type
        if empty := _empty_table(non_null_count(self.base), non_null_count(self.current)):
            return f"has no values in {empty}"
        if self.dtype in (STRUCT, UNKNOWN):
            return f"is of the type {self.dtype}, which has no distances"
        return ValuePair(self.base, self.current, self.dtype)


def _divergence(rule: str, what: str, found: Histograms, sizes: Sizes | None) -> Measure:
    limit = divergence_limit(sizes, len(found)) if sizes else None
    return Measure(rule, what, divergence(found.shares), limit, found.bins())


def _compared_as(base: ColumnProfile, current: ColumnProfile) -> DType | None:
    """Return the dtype to compare in. Only in the narrower float is 0.1 the same in both."""
    shared = shared_dtype(base, current)
    floats = [column.dtype for column in (base, current) if column.dtype.is_float]
    return shared and min(floats, key=lambda dtype: dtype.element_size or 0, default=shared)


def _effective_size(lengths: ColumnProfile) -> float:
    """Return Kish's effective sample size of lists, whose elements may well go together."""
    mean, std = lengths.mean, lengths.std or 0
    return lengths.count * mean**2 / (mean**2 + std**2) if mean else 0


def _at_most(sizes: Sizes, base: float, current: float) -> Sizes:
    return min(sizes[0], base), min(sizes[1], current)


def _empty_table(base: int, current: int) -> str:
    if base:
        return "" if current else "the current table"
    return "the base table" if current else "either table"
