"""Numbering the groups of equal rows, on NumPy or CuPy. Null equals null, and NaN equals NaN."""

from collections.abc import Sequence

import numpy as np

from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, namespace_of
from merlin_schema.arrays.devices import array_moved_to, common_namespace


def group_ids(keys: Sequence[Numbers | Strings]) -> tuple[Array, Array]:
    """Return each row's group, from 0, and one row of each group. There must be rows."""
    xp, ids, count = common_namespace(keys), None, 1
    for key in keys:
        codes, size = _codes(key)
        if key.validity is not None:
            codes, size = (codes + 1) * key.validity, size + 1
        codes = array_moved_to(codes, xp)
        ids, count = (codes, size) if ids is None else _narrowed(ids * size + codes)
    assert ids is not None
    rows = xp.full(count, -1, np.int64)
    rows[ids] = xp.arange(len(ids), dtype=np.int64)
    used = rows >= 0
    return (ids, rows) if used.all() else ((xp.cumsum(used, dtype=np.int64) - 1)[ids], rows[used])


def _codes(key: Numbers | Strings) -> tuple[Array, int]:
    if isinstance(key, Strings):
        encoded = key.strings.dictionary_encode()
        codes = key.spread(to_numpy(encoded.indices).astype(np.int64))
        return codes, max(len(encoded.dictionary), 1)
    values, xp = key.values, namespace_of(key.values)
    if values.dtype.kind == "f":  # Adding to 0.0 leaves no -0.0.
        values = xp.where(xp.isnan(values), np.nan, 0.0 + values.astype(np.float64)).view(np.int64)
    return _narrowed(values if values.dtype == object else values.astype(np.int64))


def _narrowed(values: Array) -> tuple[Array, int]:
    """Return numbers from 0 that are equal where `values` are, and a small bound on them."""
    low, high = int(values.min()), int(values.max())
    if high - low <= len(values) and values.dtype != object:  # Then no sort is needed.
        return values - low, high - low + 1
    distinct, codes = namespace_of(values).unique(values, return_inverse=True)
    return codes.astype(np.int64), len(distinct)
