"""A mergeable sketch for the median, in bounded memory. Partitioning does not change it.

A sketch counts each distinct value. When there are too many, it cuts all values to the most
significant bits that leave few enough. How many those are depends only on the set of values.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from merlin_schema.arrays.column import Array, namespace_of, to_host
from merlin_schema.arrays.selection import run_sums
from merlin_schema.arrays.sorting import differs_from_previous, unique_counts

MAX_DISTINCT = 2**16
_ALL_BITS = 64


class Sketch(NamedTuple):
    """Values in order, cut to a number of significant bits, and how often each was seen."""

    values: Array
    counts: Array
    bits: int


def sketch_of(values: Array) -> Sketch:
    """Return the sketch of an array of finite numbers. The sketch is on the host."""
    distinct, counts = unique_counts(values)
    wide = {"f": np.float64, "u": np.uint64}.get(values.dtype.kind, np.int64)
    return _shrunk(distinct.astype(wide) + wide(0), counts, _ALL_BITS)  # -0.0 becomes 0.0.


def merged(sketches: Sequence[Sketch]) -> Sketch:
    """Return the sketch of all that these have seen."""
    sketches = [sketch for sketch in sketches if len(sketch.values)] or sketches
    values, counts, bits = zip(*sketches, strict=True)
    order = np.argsort(joined := np.concatenate(values), kind="stable")
    return _shrunk(joined[order], np.concatenate(counts)[order], min(bits))


def median_of(sketch: Sketch) -> int | float:
    """Return the mean of the middle values, rounded to even for integers; 0 without values."""
    if not len(sketch.values):
        return 0
    passed = sketch.counts.cumsum()
    middle = np.searchsorted(passed, [(passed[-1] - 1) // 2, passed[-1] // 2], side="right")
    low, high = map(Fraction, sketch.values[middle].tolist())
    return float((low + high) / 2) if sketch.values.dtype.kind == "f" else round((low + high) / 2)


def _shrunk(values: Array, counts: Array, most: int) -> Sketch:
    def fits(bits: int) -> bool:
        return len(_run_starts(_cut(values, bits))) <= MAX_DISTINCT

    bits = most if fits(most) else most - bisect_left(range(most, 0, -1), True, key=fits)
    starts = _run_starts(cut := _cut(values, bits))
    return Sketch(to_host(cut[starts]), to_host(run_sums(counts, starts)), bits)


def _run_starts(values: Array) -> Array:
    return namespace_of(values).flatnonzero(differs_from_previous([values]))


def _cut(values: Array, bits: int) -> Array:
    """Return values rounded toward zero to some significant bits, which keeps their order."""
    if bits == _ALL_BITS:
        return values
    xp = namespace_of(values)
    if values.dtype.kind == "f":
        fractions, powers = xp.frexp(values)
        return xp.ldexp(xp.trunc(fractions * 2.0**bits), powers - bits)
    sizes = xp.abs(values).view(np.uint64)
    larger = np.uint64(1) << np.arange(bits, _ALL_BITS, dtype=np.uint64)
    dropped = xp.searchsorted(xp.asarray(larger), sizes, side="right").astype(np.uint64)
    return (sizes >> dropped << dropped).view(values.dtype) * xp.sign(values)
