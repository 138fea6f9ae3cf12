"""The values of two columns, as shares of the same bins."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.formatting import bytes_text
from merlin_schema.drifting.tfdv_histograms import aligned, quantile_buckets, standard_buckets
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.profiling.columns import ColumnProfile, non_null_count, summary_of
from merlin_schema.profiling.physical import text_of
from merlin_schema.profiling.summary import Summary
from merlin_schema.report import Bin

_RANGES = 10
_MOST_SINGLE_VALUES = 20
_NON_FINITE = {"-inf": "negative_infinities", "inf": "positive_infinities", "NaN": "nans"}


@dataclass(frozen=True)
class Histograms:
    """Two histograms.

    Attributes:
        shares: One row for the base and one for the current table, with a share for each bin.
        label: Gives the text for a bin, by its position.
        error: The most that the change in a share can be off, where values are counted one by one.
    """

    shares: Array
    label: Callable[[int], str]
    error: float = 0.0

    def __len__(self) -> int:
        return int(self.shares.shape[1])

    @property
    def l_infinity(self) -> float:
        """The largest change in any share."""
        return float(np.abs(self.shares[1] - self.shares[0]).max(initial=0))

    def bins(self) -> tuple[Bin, ...]:
        """Return every bin; or if they are many, those that moved most and the rest as one."""
        if len(self) <= _MOST_SINGLE_VALUES + len(_NON_FINITE) and not self.error:
            return tuple(map(self._bin, range(len(self))))
        change = np.abs(self.shares[1] - self.shares[0]).round(12)
        shown = [self._bin(at) for at in np.lexsort((-self.shares[1], -change))[:_RANGES]]
        base, current = sum(part.base for part in shown), sum(part.current for part in shown)
        return (*shown, Bin("(other values)", max(1 - base, 0.0), max(1 - current, 0.0)))

    def _bin(self, at: int) -> Bin:
        return Bin(self.label(at), *self.shares[:, at].tolist())


class ValuePair:
    """The values of a column in two tables, in one dtype. Each table has at least one."""

    def __init__(self, base: ColumnProfile, current: ColumnProfile, dtype: DType) -> None:
        self._columns, self._dtype = (base, current), dtype
        summaries = (summary_of(base), summary_of(current))
        self.summaries = {
            i: summary.as_dtype(dtype) for i, summary in enumerate(summaries) if summary
        }

    def by_value(self) -> Histograms:
        """Return a bin for each value that is frequent in either table."""
        keys = self._all(lambda summary: summary.counts.keys)
        counts = np.zeros((2, len(keys)))
        for row, summary in self.summaries.items():
            counts[row, np.searchsorted(keys, summary.counts.keys)] = summary.counts.seen
        errors = (
            s.counts.slack / non_null_count(self._columns[i]) for i, s in self.summaries.items()
        )
        return self._normalized(counts, lambda at: self.text(keys.item(at)), max(errors, default=0))

    def by_range(self) -> Histograms:
        """Return bins that hold equal shares of both tables together; for few values, one each."""
        keys = self._all(lambda summary: summary.weighted()[0])
        if len(keys) <= _MOST_SINGLE_VALUES and not (single := self.by_value()).error:
            return single
        up_to = np.zeros((2, len(keys)))  # The values at or below each key.
        for row, summary in self.summaries.items():
            up_to[row] = summary.cdf(keys) * summary.total
        ends = _ends_of_ranges((up_to / np.maximum(up_to[:, -1:], 1)).sum(axis=0))
        moments = [summary.moments for summary in self.summaries.values() if summary.moments]
        low, high = min(m.low for m in moments), max(m.high for m in moments)
        labels = self._range_texts([low, *keys[ends[:-1]].tolist(), high])
        return self._normalized(np.diff(up_to[:, ends], prepend=0), labels.__getitem__)

    def as_tfdv(self, histogram: str) -> Array:
        """Return the shares in TFDV's `standard` or `quantiles` histograms."""
        buckets = quantile_buckets if histogram == "quantiles" else standard_buckets
        pair = [buckets(column, self.summaries.get(i)) for i, column in enumerate(self._columns)]
        return aligned(pair, [column.nans for column in self._columns])

    def _all(self, keys_of: Callable[[Summary], Array]) -> Array:
        return np.unique(np.concatenate([*map(keys_of, self.summaries.values())] or [[]]))

    def _normalized(
        self, counts: Array, label: Callable[[int], str], error: float = 0
    ) -> Histograms:
        """Return the shares, with a bin for NaN and for each infinity that occurs."""
        special = {
            text: [getattr(c, name) for c in self._columns] for text, name in _NON_FINITE.items()
        }
        texts, finite = [text for text in special if any(special[text])], counts.shape[1]
        counts = np.column_stack([counts, *(special[text] for text in texts)])
        shares = counts / [[non_null_count(column)] for column in self._columns]
        return Histograms(
            shares, lambda at: label(at) if at < finite else texts[at - finite], error
        )

    def text(self, key: Any) -> str:
        """Return a frequent key as text for people."""
        if not is_text(self._dtype):
            return text_of(key, self._dtype)
        texts = (summary.texts[key] for summary in self.summaries.values() if key in summary.texts)
        return f'"{bytes_text(next(texts))}"'

    def _range_texts(self, edges: list[Any]) -> list[str]:
        """Name the ranges between edges. Each has its upper edge, and only the first its lower."""
        if self._dtype.is_float:
            spellings = ([f"{edge:.{digits}g}" for edge in edges] for digits in range(4, 18))
            texts = next(texts for texts in spellings if len(set(texts)) == len(set(edges)))
            spans = list(pairwise(texts))
        else:
            lows = [edges[0], *(edge + 1 for edge in edges[1:-1])]
            spans = list(zip(map(self.text, lows), map(self.text, edges[1:]), strict=True))
        return [low if low == high else f"{low} to {high}" for low, high in spans]


def divergence(shares: Array) -> float:
    """Return the base-2 Jensen-Shannon divergence of two rows of shares, from 0 to 1."""
    held = shares > 0
    both = np.broadcast_to(shares.sum(axis=0), held.shape)
    return min(float((shares[held] * np.log2(2 * shares[held] / both[held])).sum() / 2), 1.0)


def _ends_of_ranges(up_to: Array) -> Array:
    """Return the keys at which ranges end, given the mass up to each key.

    A key with more than one range's mass stands alone. The others share the ranges that are left.
    """
    mass = np.diff(up_to, prepend=0)
    is_heavy = mass > up_to[-1] / _RANGES + 1e-12
    heavy, light = np.flatnonzero(is_heavy), np.cumsum(mass * ~is_heavy)
    targets = np.linspace(0, light[-1], _RANGES - len(heavy) + 1)[1:-1]
    cuts = np.searchsorted(light, targets - 1e-12)
    return np.unique([*cuts, *heavy, *(heavy[heavy > 0] - 1), len(mass) - 1])
