"""Casts of numbers on a device. One that is in any doubt is left to Arrow, which says why."""

import numpy as np

from merlin_schema import DType, dtypes
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, is_on_device, namespace_of

_EXACT_IN_FLOAT64 = 2**53


def cast_on_device(column: Column, to: DType) -> Column | None:
    """Return a column with its values in another dtype, if it is on a device and they all fit."""
    if isinstance(column, Lists):
        items = cast_on_device(column.items, to)
        return None if items is None else Lists(column.offsets, items, column.validity)
    if not (isinstance(column, Numbers) and is_on_device(column.values)):
        return None
    if not all(k.is_integer or k.is_float or k == dtypes.boolean for k in (column.dtype, to)):
        return None
    values, xp = column.values, namespace_of(column.values)
    if column.validity is not None:
        values = xp.where(column.validity, values, values.dtype.type(0))
    with np.errstate(all="ignore"):
        cast = values.astype(to.to_numpy)
    return Numbers(to, cast, column.validity) if not len(values) or _fits(values, cast) else None


def _fits(values: Array, cast: Array) -> bool:
    xp, is_float = namespace_of(values), values.dtype.kind == "f"
    if cast.dtype.kind == "f" and (is_float or cast.itemsize < 8):  # It may round, not overflow.
        return not (xp.isinf(cast) & xp.isfinite(values) if is_float else xp.isinf(cast)).any()
    if is_float and not (values == xp.floor(values)).all():
        return False
    if cast.dtype.kind in "iu":
        low, high = np.iinfo(cast.dtype).min, np.iinfo(cast.dtype).max
    else:
        low, high = (0, 1) if cast.dtype.kind == "b" else (-_EXACT_IN_FLOAT64, _EXACT_IN_FLOAT64)
    return bool(low <= values.min().item() and values.max().item() <= high)
