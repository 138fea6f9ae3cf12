"""TFDV's histograms: each table has ten buckets of its own, which are then aligned."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.summary import Summary

# Values by the low and the high edge of their bucket. Equal edges are a single value.
Buckets: TypeAlias = dict[tuple[Any, Any], float]

_BUCKETS = 10
_INF = math.inf


def standard_buckets(column: ColumnProfile, summary: Summary | None) -> Buckets:
    """Return buckets of one width, each with its high edge, and one for each infinity."""
    buckets: Buckets = defaultdict(float)
    buckets[-_INF, -_INF] += column.negative_infinities
    buckets[_INF, _INF] += column.positive_infinities
    if summary and summary.moments:
        low, high = Fraction(summary.moments.low), Fraction(summary.moments.high)
        edges: list[Any] = [low + (high - low) * i / _BUCKETS for i in range(_BUCKETS + 1)]
        if summary.dtype.is_float:
            edges = [*map(float, edges)]
        up_to = summary.cdf(edges[1:] if summary.dtype.is_float else [*map(math.floor, edges[1:])])
        counts = np.diff(up_to, prepend=0) * summary.total
        for bucket, count in zip(pairwise(edges), counts.tolist(), strict=True):
            buckets[bucket] += count
    return buckets


def quantile_buckets(column: ColumnProfile, summary: Summary | None) -> Buckets:
    """Return the buckets between deciles. Those with one high edge share its values evenly."""
    keys: list[Any] = [-_INF]
    counts: list[float] = [column.negative_infinities]
    if summary and summary.moments:
        own, shares = summary.weighted()
        keys += [summary.moments.low, *own.tolist(), summary.moments.high]
        counts += [1e-6, *(shares * summary.total).tolist(), 1e-6]  # A sample may lack the ends.
    keys, counts = [*keys, _INF], [*counts, column.positive_infinities]
    if not len(held := np.flatnonzero(counts)):
        return {}
    up_to = np.cumsum(counts)
    inner = np.searchsorted(up_to, up_to[-1] * np.arange(1, _BUCKETS) / _BUCKETS + 1e-9, "right")
    edges = [keys[at] for at in (held[0], *inner, held[-1])]
    at_most = dict(zip(keys, up_to.tolist(), strict=True))
    gained = {high: at_most[high] - at_most[low] for low, high in pairwise(dict.fromkeys(edges))}
    sharing = Counter(edges[1:])
    buckets: Buckets = defaultdict(float, {(edges[0], edges[1]): at_most[edges[0]]})
    for low, high in pairwise(edges):
        buckets[low, high] += gained.get(high, 0) / sharing[high]
    return buckets


def aligned(pair: list[Buckets], nans: list[int]) -> Array:
    """Return a row of shares for each table, with every bucket spread evenly over its range.

    Two oddities are TFDV's, and limits were tuned with them: what is not finite matches nothing in
    the other table, and NaN is left out if the tables' edges differ.
    """
    finite = [
        {(Fraction(b[0]), Fraction(b[1])): n for b, n in buckets.items() if _is_finite(b)}
        for buckets in pair
    ]
    unmatched = np.array(
        [sum(n for b, n in buckets.items() if not _is_finite(b)) for buckets in pair]
    )
    one, other = ({edge for bucket in buckets for edge in bucket} for buckets in finite)
    if one == other or not (one and other):
        unmatched = unmatched + nans
    points = sorted({(low, high) for buckets in finite for low, high in buckets if low == high})
    spans = list(pairwise(sorted(one | other)))
    counts = [
        [*(buckets.get(point, 0) for point in points), *(_within(span, buckets) for span in spans)]
        for buckets in finite
    ]
    both = np.column_stack([np.array(counts, float), np.diag(unmatched)])
    return both / both.sum(axis=1, keepdims=True)


def _is_finite(bucket: tuple[Any, Any]) -> bool:
    return _INF not in map(abs, bucket)


def _within(span: tuple[Fraction, Fraction], buckets: Buckets) -> float:
    start, end = span
    return sum(
        count * float((end - start) / (high - low))
        for (low, high), count in buckets.items()
        if low <= start and end <= high
    )
