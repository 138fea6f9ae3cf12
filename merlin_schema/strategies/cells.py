"""Strategies for one cell: a scalar, a list, a struct as a dict, or None."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_numpy, offsets_of
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.shapes import Dimension
from merlin_schema.sampling.domains import array_of, with_nulls
from merlin_schema.sampling.generators import struct_array
from merlin_schema.strategies.scalars import scalars, with_edge_cases

_DRAWN_ITEMS = 6  # A longer list repeats its first items, since each draw takes time.
_REACHED_LENGTH = 1_000


def cells(column: ColumnSchema) -> st.SearchStrategy[Any]:
    """Return the cells that meet a column's rules on single rows."""
    return _or_null(_level(column, 0), column.nullable)


def cells_of_one_length(
    columns: Sequence[ColumnSchema], dim: Dimension
) -> st.SearchStrategy[dict[str, Any]]:
    """Return a row of list columns with equal lengths. A null counts as empty."""
    rows = _lists(st.tuples(*(_items(column, 1) for column in columns)), dim)
    empty = {column.name: _or_null(st.just([]), column.nullable) for column in columns}
    return rows.flatmap(
        lambda items: (
            st.just(dict(zip(empty, map(list, zip(*items, strict=True)), strict=True)))
            if items
            else st.fixed_dictionaries(empty)
        )
    )


def cells_array(column: ColumnSchema, held: Sequence[Any], level: int = 0) -> pa.Array:
    """Return a column's cells as an Arrow array."""
    present = [cell for cell in held if cell is not None]
    if level < len(column.shape.list_dims):
        offsets = offsets_of(np.array([len(cell) for cell in present], np.int64))
        items = cells_array(column, [item for cell in present for item in cell], level + 1)
        array = pa.ListArray.from_arrays(from_numpy(offsets.astype(np.int32)), items)
    elif column.dtype == dtypes.struct:
        fields = {f.name: cells_array(f, [cell[f.name] for cell in present]) for f in column.fields}
        array = struct_array(fields, len(present))
    else:
        array = array_of(column.dtype, present)
    return with_nulls(array, np.array([cell is not None for cell in held], bool))


def _level(column: ColumnSchema, level: int) -> st.SearchStrategy[Any]:
    if level < len(dims := column.shape.list_dims):
        return _lists(_items(column, level + 1), dims[level])
    if column.dtype == dtypes.struct:
        return st.fixed_dictionaries({field.name: cells(field) for field in column.fields})
    return scalars(column)


def _items(column: ColumnSchema, level: int) -> st.SearchStrategy[Any]:
    return _or_null(_level(column, level), column.allow_null_elements)


def _lists(items: st.SearchStrategy[Any], dim: Dimension) -> st.SearchStrategy[list[Any]]:
    if items.is_empty:
        return st.nothing() if dim.min else st.just([])
    most = _DRAWN_ITEMS if dim.max is None else min(dim.max, _DRAWN_ITEMS)
    short = st.lists(items, min_size=dim.min, max_size=most) if dim.min <= most else st.nothing()
    ends = [dim.min, *([dim.max] if dim.max and dim.max <= _REACHED_LENGTH else [])]
    if not (long := [length for length in ends if length > most]):
        return short
    firsts = st.lists(items, min_size=1, max_size=_DRAWN_ITEMS)
    return short | st.builds(_repeated, firsts, st.sampled_from(long))


def _repeated(items: list[Any], length: int) -> list[Any]:
    return list(islice(cycle(items), length))


def _or_null(values: st.SearchStrategy[Any], nullable: bool) -> st.SearchStrategy[Any]:
    return with_edge_cases(values, None) if nullable else values
