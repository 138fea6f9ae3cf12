"""Tables and frames in memory, as lazy tables."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import pyarrow as pa

from merlin_io.formats.range_index import range_index
from merlin_io.tables.casting import cast_table
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.from_device import from_device
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import InMemory, uploaded
from merlin_schema.arrays.arrow import from_arrow, table_of_rows
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.categoricals import described, lacks_categories
from merlin_schema.arrays.column import Column
from merlin_schema.arrays.frames import (
    converted,
    device_library,
    held_type,
    is_from,
    named_columns,
    naming_column,
    to_arrow,
    with_index_as_columns,
)
from merlin_schema.arrays.libraries import is_frame
from merlin_schema.model.logical_types import plain_type


def from_memory(data: Any, npartitions: int) -> tuple[LazyTable, FrameKind]:
    """Return a table, a frame or a dict of arrays in partitions of equal length, and its kind."""
    if on_device := device_library(data):
        batch, plain = as_batch(data)
        table = batch.copied()  # Or the user's later edits would show through.
    else:
        table = as_arrow(data)
        range_index(table.schema, None)  # Arrow keeps it through a sort, so it only gets a warning.
        plain = plain_fields(table)
        table = cast_table(table, dict(zip(plain.names, plain.types, strict=True)), plain.names)
    cuts = [len(table) * i // npartitions for i in range(npartitions + 1)]
    partitions = [InMemory(table.slice(start, stop - start)) for start, stop in pairwise(cuts)]
    held = LazyTable(plain, lambda: partitions)
    return from_device(held) if on_device else held, kind_of(data, plain)


def as_batch(data: Any) -> tuple[Batch, pa.Schema]:
    """Return a table that is on a device as a batch that shares its memory, and its types."""
    named, rows = named_columns(data)
    columns: dict[str, Column] = {}
    types = []
    for name, values in named:
        with naming_column(name):
            column = converted(values.copy() if _shares_memory(values) else values)
        if isinstance(column, pa.ChunkedArray):
            kind = plain_type(column.type)
            column = from_arrow(cast_table(pa.table([column], [name]), {name: kind}, [name])[0])
        else:
            kind = held_type(values, column)
        columns[name] = column
        types.append((name, kind))
    return uploaded(Batch(columns, rows)), common_schema([("the table", pa.schema(types))])


def as_arrow(data: Any) -> pa.Table:
    """Return a table, a frame or a dict of arrays as an Arrow table."""
    if not isinstance(data, Mapping) and not is_frame(data):  # Its fields may have metadata.
        return data if isinstance(data, pa.Table) else pa.table(data)  # That imports pandas.
    named, rows = named_columns(data)
    arrays = []
    for name, values in named:
        with naming_column(name):
            # NumPy arrays are copied, or the user's later edits would show through.
            arrays.append(to_arrow(values.copy() if _shares_memory(values) else values))
    return pa.table(arrays, [name for name, _ in named]) if arrays else table_of_rows(rows)


def plain_fields(table: pa.Table) -> pa.Schema:
    """Return a table's plain fields, which remember its logical types."""
    fields = list(table.schema)
    for at, field in enumerate(fields):
        if lacks_categories(field):
            chunks = table.column(at).chunks or [pa.nulls(0, field.type)]
            each = (("another chunk", pa.schema([described(field, chunk)])) for chunk in chunks)
            fields[at] = common_schema(each).field(0)
    return common_schema([("the table", pa.schema(fields))])


def kind_of(data: Any, types: pa.Schema) -> FrameKind:
    """Return the kind of frame that `data` is, given the Arrow types of its columns."""
    if is_from(data, "pandas", "DataFrame"):
        before = with_index_as_columns(data.iloc[:0]).dtypes
        return FrameKind(
            "pandas", dict(zip(types.names, zip(types.types, before, strict=True), strict=True))
        )
    if library := device_library(data):
        return FrameKind(library)
    return FrameKind("polars" if is_from(data, "polars", "DataFrame") else "arrow")


def _shares_memory(values: Any) -> bool:
    return is_from(values, "numpy", "ndarray") or is_from(values, "pandas", "Series")
