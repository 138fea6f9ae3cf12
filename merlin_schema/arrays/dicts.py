"""From the inner form back to a dict of arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Column, Lists, Numbers, is_on_device, to_host
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.frames import OFFSETS_SUFFIX, VALUES_SUFFIX
from merlin_schema.model.schema import Schema


def as_arrays(columns: Mapping[str, Column], schema: Schema) -> dict[str, Any]:
    """Return NumPy or CuPy arrays: masked where there are nulls, and dense for fixed lists.

    CuPy has no form for nulls, times or ragged lists within lists, so those come as NumPy's.
    """
    arrays = {}
    for name, column in columns.items():
        dims = schema[name].shape.list_dims if isinstance(column, Lists) else ()
        if isinstance(column, Lists) and (dense := _dense(column, dims)) is not None:
            arrays[name] = dense
        elif (
            isinstance(column, Lists)
            and not isinstance(column.items, Lists)
            and has_no_nulls(column)
        ):
            values, offsets = _flat(column.items), column.offsets.astype(np.int64, copy=False)
            arrays[name + VALUES_SUFFIX] = values
            arrays[name + OFFSETS_SUFFIX] = offsets if is_on_device(values) else to_host(offsets)
        else:
            arrays[name] = _flat(column)
    return arrays


def has_no_nulls(column: Column) -> bool:
    """Return whether no value of a column is null. It does not look inside lists."""
    return column.validity is None or bool(column.validity.all())


def _dense(column: Column, dims: tuple[Any, ...]) -> Any:
    shape = [len(column)]
    for dim in dims:
        if not (isinstance(column, Lists) and dim.is_fixed and (column.lengths == dim.min).all()):
            return None
        column = column.items
        shape.append(dim.min)
    return None if isinstance(column, Lists) else _flat(column).reshape(shape)


def _flat(column: Column) -> Any:
    if not isinstance(column, Numbers) or column.dtype.to_numpy.kind == "O":
        return np.fromiter(as_arrow(column).to_pylist(), object, len(column))
    values = column.values
    if column.dtype.is_temporal:
        values = to_host(values).astype(np.int64).view(column.dtype.to_numpy)
    if has_no_nulls(column):
        return values
    return np.ma.MaskedArray(to_host(values), ~to_host(column.validity))
