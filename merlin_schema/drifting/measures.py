"""The distances between two profiles of one column. Each function says why if it has none."""

from typing import TypeAlias

from merlin_schema.drifting.histograms import Histograms, Values, total_of
from merlin_schema.drifting.noise import divergence_limit, share_limit
from merlin_schema.drifting.verdicts import Measure
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, ElementType
from merlin_schema.profiling.columns import ColumnProfile, type_text
from merlin_schema.profiling.keys import is_text
from merlin_schema.profiling.merging import shared_dtype
from merlin_schema.report import Bin

Draws: TypeAlias = tuple[float, float]
Reason: TypeAlias = str

_NAMED_IN_A_MESSAGE = 3


class Pair:
    """One column in the base table and in the current one.

    Args:
        base: Its profile in the base table.
        current: Its profile in the current table.
        draws: On each side, how many independent draws its rows are worth at most.
    """

    def __init__(self, base: ColumnProfile, current: ColumnProfile, draws: Draws) -> None:
        self.base, self.current = base, current
        self._row_draws = _at_most(draws, base.rows, current.rows)
        self._levels = list(zip(base.list_lengths, current.list_lengths, strict=False))
        self._level_draws = [self._row_draws]
        for level in self._levels:
            self._level_draws.append(_at_most(self._level_draws[-1], *map(_worth, level)))
        self.value_draws = _at_most(self._level_draws[-1], total_of(base), total_of(current))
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
        if empty := _empty_side(self.base.rows, self.current.rows):
            return f"has no rows in {empty}"
        was, now = (side.nulls / side.rows for side in (self.base, self.current))
        bins = [Bin("null", was, now), Bin("not null", 1 - was, 1 - now)]
        limit, what = share_limit(self._row_draws), "change in the null share"
        return Measure("drift.null_fraction", what, abs(now - was), limit, bins, bins[:1])

    def l_infinity(self) -> Measure | Reason:
        """Return the largest change in the share of any one value."""
        if isinstance(self._values, Reason):
            return self._values
        found = self._values.by_value()
        bins, moved = found.bins(), found.moved_most(_NAMED_IN_A_MESSAGE)
        limit, what = share_limit(self.value_draws), "L-infinity distance"
        return Measure("drift.l_infinity", what, found.l_infinity, limit, bins, moved, found.doubt)

    def jensen_shannon(self) -> Measure | Reason:
        """Return the divergence of the values."""
        if isinstance(self._values, Reason):
            return self._values
        dtype = self.dtype or UNKNOWN
        found = self._values.by_value() if is_text(dtype) else self._values.by_range()
        if found.doubt:
            return "has more than 1,024 distinct strings, whose divergence a profile cannot tell"
        # Dates and timestamps move on from one table to the next. That is no fault.
        moves_on = dtype.element_type in (ElementType.Date, ElementType.DateTime)
        draws = None if moves_on else self.value_draws
        return _divergence("drift.jensen_shannon", "Jensen-Shannon divergence", found, draws)

    def list_lengths(self) -> Measure | Reason:
        """Return the divergence of the lengths, at the level of lists where it is greatest."""
        measures = []
        for depth, (was, now) in enumerate(self._levels):
            if was.count and now.count and self.dtype:
                what = f"Jensen-Shannon divergence of the {'inner ' * bool(depth)}list lengths"
                draws = _at_most(self._level_draws[depth], was.count, now.count)
                found = Values(was, now, was.dtype).by_range()
                measures.append(_divergence("drift.list_length", what, found, draws))
        return max(measures, key=lambda measure: measure.value, default="has no lists to compare")

    def _comparable(self) -> Values | Reason:
        if self.dtype is None:
            return self.change_of_type
        if empty := _empty_side(total_of(self.base), total_of(self.current)):
            return f"has no values in {empty}"
        if self.dtype in (STRUCT, UNKNOWN):
            return f"is of the type {self.dtype}, which has no distances"
        return Values(self.base, self.current, self.dtype)


def _divergence(rule: str, what: str, found: Histograms, draws: Draws | None) -> Measure:
    limit = divergence_limit(draws, len(found)) if draws else None
    moved = found.moved_most(_NAMED_IN_A_MESSAGE)
    return Measure(rule, what, min(found.jensen_shannon, 1.0), limit, found.bins(), moved)


def _compared_as(base: ColumnProfile, current: ColumnProfile) -> DType | None:
    """Return the dtype to compare in. Only in the narrower float is 0.1 the same on both sides."""
    shared = shared_dtype(base, current)
    floats = [side.dtype for side in (base, current) if side.dtype.is_float]
    return shared and min(floats, key=lambda dtype: dtype.element_size or 0, default=shared)


def _worth(lengths: ColumnProfile) -> float:
    """Return Kish's effective sample size of lists, whose elements may well go together."""
    mean, std = lengths.mean, lengths.std or 0
    return lengths.count * mean**2 / (mean**2 + std**2) if mean else 0


def _at_most(draws: Draws, base: float, current: float) -> Draws:
    return min(draws[0], base), min(draws[1], current)


def _empty_side(base: int, current: int) -> str:
    if base:
        return "" if current else "the current table"
    return "the base table" if current else "either table"
