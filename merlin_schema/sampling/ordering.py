"""Sorting the lists of a column with an `order`. Their values stay, so its other rules hold."""

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow, from_numpy, to_numpy
from merlin_schema.arrays.column import Numbers, Strings
from merlin_schema.arrays.sorting import order_by, sort_keys
from merlin_schema.model.column import ColumnSchema, columns_by_path


def in_order(array: pa.Array, column: ColumnSchema) -> pa.Array:
    """Return newly made cells of a column, with its lists and its fields' lists sorted."""
    if not any(inner.order for inner in columns_by_path([column]).values()):
        return array
    if pa.types.is_struct(array.type):
        children = [in_order(array.field(field.name), field) for field in column.fields]
    elif not pa.types.is_list(array.type):
        return array
    elif pa.types.is_nested(array.values.type):
        children = [in_order(array.values, column)]
    else:
        children = [array.values.take(from_numpy(_sorted_positions(array, column)))]
    own = array.buffers()[: array.type.num_buffers]
    return pa.Array.from_buffers(array.type, len(array), own, children=children)


def _sorted_positions(lists: pa.ListArray, column: ColumnSchema) -> np.ndarray:
    items = from_arrow(lists.values)
    assert isinstance(items, Numbers | Strings)
    step = 1 if column.order == "ascending" else -1
    owners = np.repeat(step * np.arange(len(lists)), np.diff(to_numpy(lists.offsets)))
    return np.ascontiguousarray(order_by([owners, sort_keys(items)])[::step])
