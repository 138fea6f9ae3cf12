"""Tables and frames in memory, as lazy tables."""

from itertools import pairwise
from typing import Any

import pyarrow as pa

from merlin_io.tables.casting import cast_table, common_schema
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import InMemory
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.frames import MixedValuesError, is_from, named_columns, to_arrow


def from_memory(data: Any, npartitions: int) -> tuple[LazyTable, FrameKind]:
    """Return a table, a frame or a dict of arrays in partitions of equal length, and its kind."""
    table = as_arrow(data)
    plain = common_schema([("the table", table.schema)])
    table = cast_table(table, dict(zip(plain.names, plain.types, strict=True)), plain.names)
    cuts = [len(table) * i // npartitions for i in range(npartitions + 1)]
    partitions = [InMemory(table.slice(start, stop - start)) for start, stop in pairwise(cuts)]
    return LazyTable(plain, lambda: partitions), kind_of(data, plain)


def as_arrow(data: Any) -> pa.Table:
    """Return a table, a frame or a dict of arrays as an Arrow table."""
    named, rows = named_columns(with_index_as_columns(data))
    arrays = []
    for name, values in named:
        try:
            # NumPy arrays are copied, or the user's later edits would show through.
            arrays.append(to_arrow(values.copy() if _shares_memory(values) else values))
        except MixedValuesError as error:
            raise TypeError(f"column {name!r} holds objects of no single type: {error}") from None
    return pa.table(arrays, [name for name, _ in named]) if arrays else table_of_rows(rows)


def with_index_as_columns(frame: Any) -> Any:
    """Return a frame with the named levels of its index among the columns, as they are data."""
    index = getattr(frame, "index", None)
    names = getattr(index, "names", None) or [getattr(index, "name", None)]
    named = [name for name in names if name is not None and name not in frame.columns]
    if not named:
        return frame
    return frame.reset_index() if named == list(names) else frame.reset_index(named)


def kind_of(data: Any, types: pa.Schema) -> FrameKind:
    """Return the kind of frame that `data` is, given the Arrow types of its columns."""
    if is_from(data, "pandas", "DataFrame"):
        before = with_index_as_columns(data.iloc[:0]).dtypes
        return FrameKind(
            "pandas", dict(zip(types.names, zip(types.types, before, strict=True), strict=True))
        )
    if is_from(data, "cudf", "DataFrame"):
        return FrameKind("cudf")
    return FrameKind("polars" if is_from(data, "polars", "DataFrame") else "arrow")


def _shares_memory(values: Any) -> bool:
    return is_from(values, "numpy", "ndarray") or is_from(values, "pandas", "Series")
