"""The distances between two profiles of one column, or the reason why there is none."""

import math
from dataclasses import replace
from typing import TypeAlias

from merlin_schema.drifting.default_limits import (
    CHURN_LIMIT,
    DIVERGENCE_LIMIT,
    SHARE_LIMIT,
    divergence_noise,
    is_halved_or_doubled,
    share_noise,
)
from merlin_schema.drifting.histograms import Histograms, ValuePair, divergence
from merlin_schema.drifting.results import Measure
from merlin_schema.drifting.unseen import expected_unseen, unseen_values
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, ElementType, is_text
from merlin_schema.profiling.columns import ColumnProfile, non_null_count, type_text
from merlin_schema.profiling.merging import shared_dtype
from merlin_schema.report import Bin
from merlin_schema.text import one_of

Sizes: TypeAlias = tuple[float, float]
Reason: TypeAlias = str
EARLY_PROFILE = "has over 1,024 values in a profile that an earlier version saved"
_DOMINANT, _NOTABLE, _FEW_VALUES = 0.9, 0.01, 100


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
            self.values = self._comparable()
        except OverflowError:  # Times of a coarse unit that the finer one cannot hold.
            self.dtype = None
            self.values = self._comparable()

    @property
    def change_of_type(self) -> str:
        """The two types, in words."""
        return f"changed from {type_text(self.base)} to {type_text(self.current)}"

    def null_fraction(self) -> Measure | Reason:
        """Return the change in the share of null rows."""
        if empty := _empty_table(self.base.rows, self.current.rows):
            return f"has no rows in {empty}"
        was, now = (column.nulls / column.rows for column in (self.base, self.current))
        limits, what = (SHARE_LIMIT, share_noise(self._row_sizes)), "change in the null share"
        return Measure(
            "drift.null_fraction", what, abs(now - was), *limits, [Bin("null", was, now)]
        )

    def l_infinity(self) -> Measure | Reason:
        """Return the largest change in the share of any one value."""
        if isinstance(self.values, Reason):
            return self.values
        found = self.values.by_value()
        limits, what = (SHARE_LIMIT, share_noise(self.value_sizes)), "L-infinity distance"
        return Measure(
            "drift.l_infinity", what, found.l_infinity, *limits, found.bins(), found.error
        )

    def unseen(self, strictly: bool) -> Measure | Reason:
        """Return the share of the current values that the base never had.

        Unless `strictly`, a value that went from very rare to frequent may count as new.
        """
        if isinstance(values := self.values, Reason):
            return values
        if len(values.summaries) < 2:
            return f"has no finite values in {_empty_table(self.base.count, self.current.count)}"
        base, current = values.summaries.values()
        was, now = base.distinct_sample(), current.distinct_sample()
        if not (was and now):
            return EARLY_PROFILE
        if base.dtype.is_float and any(
            _was_rounded(c, base.dtype) for c in (self.base, self.current)
        ):
            return f"{self.change_of_type}, in which over 1,024 values cannot be matched"
        found = unseen_values(base, current, (was, now))
        repeats = math.ceil(base.total / self.value_sizes[0] - 1e-9)
        expected = min(expected_unseen(was, repeats) / base.total, 1.0)
        usual = SHARE_LIMIT if self.base.is_exact else CHURN_LIMIT * (1 - expected)
        # The expected share is an estimate too, so chance has more room than with other shares.
        noise = 1.5 * share_noise(self.value_sizes)
        limits = (min(expected + room, 1.0) for room in (usual, noise))
        commonest = sorted(found.frequent, key=lambda key: -found.frequent[key])[:3]
        return Measure(
            "drift.unseen",
            "share of new values",
            min(found.total / current.total, 1.0),
            next(limits),
            next(limits),
            (),
            (found.error + found.doubt * strictly) / current.total,
            evidence=f"the base never had {one_of(map(values.text, commonest))}"
            if commonest
            else "",
        )

    def changed_rate(self) -> Bin | None:
        """Return a small share that halved or doubled, which no distance would notice.

        That is the share of all but a dominant value, or of a category that has become rare.
        """
        if isinstance(self.values, Reason):
            return None
        found = self.values.by_value()
        was, now = found.shares
        rates = []
        if len(found) and was[top := int(was.argmax())] >= _DOMINANT:
            others = f"values other than {found.label(top)}"
            if len(found) == 2 and not found.error:
                others = found.label(1 - top)
            rates.append(Bin(others, 1 - float(was[top]), 1 - float(now[top])))
        if len(found) <= _FEW_VALUES and not found.error:
            fallen = [at for at in (-was).argsort() if _NOTABLE <= was[at] > now[at]]
            rates += [Bin(found.label(at), float(was[at]), float(now[at])) for at in fallen]
        sizes = self.value_sizes
        return next(
            (r for r in rates if is_halved_or_doubled(r.base, r.current, sizes, len(rates))), None
        )

    def jensen_shannon(self, histogram: str, categories: bool) -> Measure | Reason:
        """Return the divergence of the values: one by one for categories, else in a histogram."""
        if isinstance(self.values, Reason):
            return self.values
        dtype = self.dtype or UNKNOWN
        by_value = categories or is_text(dtype) or dtype.element_type is ElementType.Bool
        found = self.values.by_value() if by_value else self.values.by_range()
        if found.error:
            return "has more than 1,024 categories, whose divergence a profile cannot tell"
        what = "Jensen-Shannon divergence"
        shared = _divergence("drift.jensen_shannon", what, found, self.value_sizes)
        # Dates and timestamps move on from one table to the next. That is no fault.
        if dtype.element_type in (ElementType.Date, ElementType.DateTime):
            shared = replace(shared, default=None)
        if by_value or histogram == "shared":
            return shared
        # People still see the shared bins: the aligned ones are slivers, whose shares are guesses.
        value = divergence(self.values.as_tfdv(histogram))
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


def _divergence(rule: str, what: str, found: Histograms, sizes: Sizes) -> Measure:
    limits = (DIVERGENCE_LIMIT, divergence_noise(sizes, len(found)))
    return Measure(rule, what, divergence(found.shares), *limits, found.bins())


def _was_rounded(column: ColumnProfile, dtype: DType) -> bool:
    """Return whether a column's sketches hash fractions that differ in the float `dtype`."""
    has_fractions = column.dtype.is_float or bool(column.dtype.scale)
    return has_fractions and column.dtype != dtype and not column.is_exact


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
