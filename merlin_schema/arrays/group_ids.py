"""Numbering the groups of equal rows, on NumPy or CuPy. Null equals null, and NaN equals NaN."""

from collections.abc import Sequence

import numpy as np

from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.sorting import differs_from_previous, order_by


def group_ids(keys: Sequence[Numbers | Strings]) -> tuple[Array, Array, Array]:
    """Return each row's group, from 0, and one row of each group, and the groups' sizes."""
    xp, ids, count = common_namespace(keys), None, 1
    for key in keys:
        codes, size = _codes(key)
        if key.validity is not None:
            codes, size = (codes + 1) * key.validity, size + 1
        codes = array_moved_to(codes, xp)
        ids, count = (codes, size) if ids is None else _narrowed(ids * size + codes)
    assert ids is not None
    sizes = group_sizes(ids, count)
    if not (used := sizes > 0).all():
        ids, sizes = xp.asarray(np.cumsum(used) - 1)[ids], sizes[used]
    rows = xp.full(len(sizes), -1, np.int64)
    for some in (ids[: 64 * len(sizes)], ids):  # The first rows often have every group.
        if (rows < 0).any():
            rows[some] = xp.arange(len(some), dtype=np.int64)
    return ids, rows, sizes


def group_sizes(ids: Array, count: int, mask: Array | None = None) -> Array:
    """Return, on the host, how many rows each group has, or how many of them a mask marks."""
    xp = namespace_of(ids)
    if mask is None and xp is not np:  # Without weights, CuPy's `bincount` takes gigabytes.
        mask = xp.ones(len(ids), bool)
    weights = None if mask is None else array_moved_to(mask, xp)
    return to_host(xp.bincount(ids, weights, count)).astype(np.int64)


def group_extremes(values: Array, ids: Array | None, count: int, end: str) -> tuple[Array, Array]:
    """Return the groups that have values, and the `min` or `max` of each."""
    if ids is None:
        extreme = values.min() if end == "min" else values.max()
        return np.zeros(1, int), np.array([to_host(extreme)], values.dtype)
    if namespace_of(values) is np:
        extremes, found = np.zeros(count, values.dtype), np.zeros(count, bool)
        extremes[ids], found[ids] = values, True
        (np.minimum if end == "min" else np.maximum).at(extremes, ids, values)
        return np.flatnonzero(found), extremes[found]
    order = order_by([ids, values])[:: 1 if end == "min" else -1]
    firsts = order[differs_from_previous([ids[order]])]
    return ids[firsts], values[firsts]


def _codes(key: Numbers | Strings) -> tuple[Array, int]:
    if isinstance(key, Strings):
        encoded = key.strings.dictionary_encode()
        codes = key.spread(to_numpy(encoded.indices).astype(np.int64))
        return codes, max(len(encoded.dictionary), 1)
    values, xp = key.values, namespace_of(key.values)
    if values.dtype.kind == "f":  # Adding to 0.0 leaves no -0.0.
        values = xp.where(xp.isnan(values), np.nan, 0.0 + values.astype(np.float64)).view(np.int64)
    return _narrowed(values if values.dtype == object else values.astype(np.int64, copy=False))


def _narrowed(values: Array) -> tuple[Array, int]:
    """Return numbers from 0 that are equal where `values` are, and a small bound on them."""
    low, high = int(values.min()), int(values.max())
    if high - low <= len(values) and values.dtype != object:  # Then no sort is needed.
        return values - low if low else values, high - low + 1
    distinct, codes = namespace_of(values).unique(values, return_inverse=True)
    return codes.astype(np.int64), len(distinct)
