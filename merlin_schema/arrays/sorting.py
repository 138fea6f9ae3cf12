"""Sorting rows by several arrays, and finding the equal ones, on NumPy or CuPy."""

from collections.abc import Sequence

import numpy as np

from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, namespace_of


def sort_keys(column: Numbers | Strings) -> Array:
    """Return numbers that compare as a column's values do. Strings compare by their bytes."""
    if isinstance(column, Numbers):
        return column.values
    if not len(column.strings):  # Every value is null.
        return np.zeros(len(column), np.uint64)
    import pyarrow.compute as pc

    return column.spread(to_numpy(pc.rank(column.strings, tiebreaker="dense")))


def order_by(arrays: Sequence[Array]) -> Array:
    """Return the rows in a stable order of the first array, then of the second, and so on.

    CuPy's own `lexsort` wants all its keys in one dtype.
    """
    xp = namespace_of(arrays[0])
    order = xp.argsort(arrays[-1], kind="stable")
    for array in reversed(arrays[:-1]):
        order = order[xp.argsort(array[order], kind="stable")]
    return order


def differs_from_previous(arrays: Sequence[Array]) -> Array:
    """Return which rows differ from the one before in some array. The first one does."""
    differs = namespace_of(arrays[0]).zeros(len(arrays[0]), bool)
    differs[:1] = True
    for array in arrays:
        differs[1:] |= array[1:] != array[:-1]
    return differs


def unique_counts(values: Array) -> tuple[Array, Array]:
    """Return the distinct values in ascending order with their counts, faster than `np.unique`."""
    # CuPy's `bincount` keeps all the counters once for each block of threads.
    if (xp := namespace_of(values)) is not np:
        return tuple(xp.unique(values, return_counts=True))
    if values.dtype.kind in "iu" and values.dtype != np.uint64 and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low <= len(values):
            counts = _bincount(values, low, high - low + 1)
            found = np.flatnonzero(counts != 0)
            return found + low, counts[found]
    ordered = np.sort(values)
    starts = np.flatnonzero(differs_from_previous([ordered]))
    counts = np.empty(len(starts), np.int64)
    np.subtract(starts[1:], starts[:-1], out=counts[:-1])
    counts[-1:] = len(values) - starts[-1:]
    return ordered[starts], counts


def _bincount(values: Array, low: int, span: int) -> Array:
    """Return how often each of `span` integers from `low` on occurs."""
    if span > 256 or len(values) < 1024 * span:
        return np.bincount(np.subtract(values, low, dtype=np.int64))
    # `bincount` is slow and holds the GIL, so values that fit a byte are counted two at a time.
    narrow = values.astype(np.uint8)
    narrow -= np.uint8(low % 256)
    pairs = np.bincount(narrow[len(narrow) % 2 :].view(np.uint16), minlength=256 * span)
    pairs = pairs.reshape(span, 256)[:, :span]
    counts = pairs.sum(axis=0) + pairs.sum(axis=1)
    counts[narrow[0]] += len(narrow) % 2
    return counts
