"""Replacing some of a column's values with a constant."""

from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.ops.kernels.numbers import constant, is_null_type
from merlin_schema import DType
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.devices import moved_to
from merlin_schema.arrays.selection import take


def replaced(column: Column, kept: Array, value: Any) -> Column:
    """Return a column without nulls, which has `value` wherever `kept` is false."""
    if not isinstance(column, Numbers | Strings):
        raise TypeError(f"{value!r} cannot stand in for a list or a struct")
    fill = constant(value, column.dtype)
    if is_null_type(column):
        return repeated(value, column.dtype, len(column), np)
    if isinstance(column, Numbers):
        assert isinstance(fill, Numbers)
        return Numbers(column.dtype, _where(kept, column.values, fill.values))
    assert isinstance(fill, Strings)
    strings = pa.concat_arrays([column.strings, fill.strings.cast(column.strings.type)])
    codes = np.arange(len(column)) if column.codes is None else column.codes.astype(np.int64)
    return Strings(column.dtype, strings, np.where(to_host(kept), codes, len(column.strings)))


def repeated(value: Any, kind: DType, count: int, xp: Any) -> Column:
    """Return a column of one value, many times."""
    return take(moved_to(constant(value, kind), xp), xp.zeros(count, np.int64))


def _where(kept: Array, values: Array, fill: Array) -> Array:
    if values.dtype.kind == "O" or fill.dtype.kind == "O":
        return np.where(kept, values.astype(object), fill.astype(object))
    xp = namespace_of(values)
    kept = to_host(kept) if xp is np else kept
    if values.dtype.kind in "iu":
        # Arithmetic has no branch to mispredict. Wrapping around cancels out.
        number = fill.astype(values.dtype)[0]
        return (values - number) * kept + number if number else values * kept
    return xp.where(kept, values, fill[0])
