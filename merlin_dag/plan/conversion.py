"""Batches in the inner form, to and from the forms that users and their operators hold."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.constraints import for_other_rows
from merlin_io.tables.casting import (
    cast_batch,
    cast_table,
    may_be_absent,
    target_field,
    target_type,
)
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.memory import plain_fields
from merlin_schema import ColumnSchema, DType, Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column, Lists, Numbers, arrow_type_of
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.dicts import as_arrays, has_no_nulls
from merlin_schema.arrays.export import as_arrow, as_table
from merlin_schema.arrays.frames import converted, named_columns
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.dtype import unwrap_arrow_type
from merlin_schema.model.logical_types import logical_field, require_readable

Columns: TypeAlias = dict[str, Column]


def is_untyped(column: ColumnSchema) -> bool:
    """Return whether a column's type or shape is unknown."""
    return column.dtype == dtypes.unknown or column.shape.is_unknown


def as_read(schema: Schema) -> Schema:
    """Return what steps get of data that meets a schema.

    Operators compute in the widths that they were told, and a column that is absent reads as null.
    """
    read = schema.copy()
    for column in schema:
        if column.open_width and column.dtype.is_numeric:
            read[column.name] = column = column.with_facts(open_width=False)
        if may_be_absent(column):
            read[column.name] = for_other_rows(column).with_facts(nullable=True)
    return read


def batch_of(data: Any, schema: Schema, fill_absent: bool = False) -> Batch:
    """Return the schema's columns of any table, in the schema's types.

    With `fill_absent`, a column that the schema lets the table lack is null.
    """
    return _in_types(*_converted(data, schema, fill_absent), schema)


def input_of(data: Any, schema: Schema) -> tuple[Batch, pa.Schema]:
    """Return a workflow's input as a batch, and the fields of its columns that are not plain."""
    held, rows = _converted(data, schema, fill_absent=True)
    fields = list(data.schema) if isinstance(data, pa.Table | pa.RecordBatch) else []
    typed = {field.name: field for field in fields if field.name in held}
    for name, values in held.items():
        if isinstance(values, pa.ChunkedArray):
            typed.setdefault(name, pa.field(name, values.type))
    odd = pa.schema(logical_fields(typed.values()).values())
    return _in_types(held, rows, schema), plain_fields(
        pa.table([held[n] for n in odd.names], schema=odd)
    )


def logical_fields(fields: Iterable[pa.Field]) -> dict[str, pa.Field]:
    """Return the columns whose types the inner form would lose: logical types, and maps."""
    found = ((field, logical_field(field)) for field in fields)
    return {f.name: logical or f for f, logical in found if logical or "map<" in str(f.type)}


def _in_types(held: Mapping[str, Any], rows: int, schema: Schema) -> Batch:
    return Batch({column.name: in_type(held[column.name], column) for column in schema}, rows)


def _converted(data: Any, schema: Schema, fill_absent: bool) -> tuple[dict[str, Any], int]:
    named, rows = named_columns(data)
    held = dict(named)
    if missing := [name for name in schema.keys() if name not in held]:  # noqa: SIM118
        if lacking := [n for n in missing if not (fill_absent and may_be_absent(schema[n]))]:
            raise ValueError(f"the table lacks {lacking}; its columns are {list(held)}")
        held |= dict.fromkeys(missing, pa.chunked_array([pa.nulls(rows)]))
    return {name: converted(held[name]) for name in schema.column_names}, rows


def in_type(values: Column | pa.ChunkedArray, column: ColumnSchema) -> Column:
    """Return values in a column's type. A cast that would change one is an error."""
    is_arrow = isinstance(values, pa.ChunkedArray)
    if not is_arrow and _has_type(values, column.dtype, len(column.shape.list_dims)):
        return values
    if isinstance(values, pa.ChunkedArray) and _needs_no_cast(values.type, column):
        return from_arrow(values)
    if isinstance(values, pa.ChunkedArray):
        require_readable(column.name, values.type)
    if column.dtype == dtypes.unknown and column.shape.is_unknown:
        return from_arrow(values) if is_arrow else values
    if not is_arrow and common_namespace([values]) is not np:
        types = {column.name: target_type(column, arrow_type_of(values))}
        cast = cast_batch(Batch({column.name: values}, len(values)), types, [column.name], types)
        return cast.columns[column.name]
    array: pa.ChunkedArray = values if is_arrow else pa.chunked_array([as_arrow(values)])
    if array.null_count == len(array) and array.type == pa.float64() and not is_untyped(column):
        # pandas makes floats of values that are all missing, whatever the column is meant to hold.
        array = pa.chunked_array([pa.nulls(len(array))])
    table = pa.table([array], [column.name])
    types = {column.name: target_field(column, table.schema.field(0)).type}
    return from_arrow(cast_table(table, types, list(types), declared=types)[0])


def for_check(batch: Batch) -> Batch | pa.Table:
    """Return a batch in the form to check: as it is on a device, and else as an Arrow table."""
    return as_table(batch) if common_namespace(batch.columns.values()) is np else batch


def to_data_form(
    batch: Batch, form: str, schema: Schema, library: str, types: pa.Schema | None = None
) -> Any:
    """Return a batch in the form that an operator asks for. The operator may edit what it gets.

    A pandas frame gets the logical types that its columns have in `types`.
    """
    if form == "columns":
        return batch.columns
    if form == "arrays":
        return {name: array.copy() for name, array in as_arrays(batch.columns, schema).items()}
    if form == "frame" and library == "cudf":
        return FrameKind("cudf").frame(batch)
    table = as_table(batch)
    if form == "arrow":
        return table
    familiar = {
        field.name: (field.type, dtype)
        for field, dtype in zip(
            table.schema, map(_familiar_dtype, batch.columns.values()), strict=True
        )
        if dtype is not None and not (types and logical_field(types.field(field.name)))
    }
    return FrameKind("pandas", familiar).frame(table, types)


def observed(column: ColumnSchema, values: Column) -> ColumnSchema:
    """Return a column with the type and nesting that some values have, if they show one."""
    found = arrow_type_of(values)
    leaf, dims = unwrap_arrow_type(found)
    if pa.types.is_null(leaf):
        return column.with_shape((None, *dims)) if dims and column.shape.is_unknown else column
    same_depth = not column.shape.is_unknown and len(column.shape.list_dims) == len(dims)
    return column.with_dtype(leaf).with_shape(column.shape if same_depth else (None, *dims))


def resolved(schema: Schema, types: pa.Schema) -> Schema:
    """Return a schema with the data's types wherever it leaves them open.

    An open width stays 64 bits wide, since later data may need that, unless that cannot hold it.
    """
    known = schema.copy()
    for field in types:
        column = schema.get(field.name)
        if column is None or pa.types.is_null(field.type):
            continue
        found = column_from_arrow(field)
        outgrown = column.open_width and found.dtype in (dtypes.uint64, dtypes.binary)
        if column.dtype in (dtypes.unknown, dtypes.struct) or outgrown:
            column = column.with_dtype(found.dtype).with_facts(fields=column.fields or found.fields)
        nests_otherwise = len(column.shape.dims or ()) != len(found.shape.dims or ())
        if column.shape.is_unknown or (column.allow_flat and nests_otherwise):
            column = column.with_shape(found.shape).with_facts(allow_flat=False)
        known[field.name] = (
            column if column == known[field.name] else without_ineffective_facts(column)
        )
    return known


def _has_type(values: Column, dtype: DType, depth: int) -> bool:
    while isinstance(values, Lists):
        values, depth = values.items, depth - 1
    return depth == 0 and getattr(values, "dtype", None) == dtype


def _needs_no_cast(kind: pa.DataType, column: ColumnSchema) -> bool:
    """Return whether a type is plainly the column's. Finding a cast is slow for small batches."""
    for _ in column.shape.list_dims:
        if not (pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)):
            return False
        kind = kind.value_type
    is_plain = column.dtype.element_size or column.dtype == dtypes.string
    return bool(is_plain and kind == column.dtype.to_arrow)


def _familiar_dtype(column: Column) -> Any:
    """Return the pandas dtype that most code expects, unless it would lose something."""
    try:
        import pandas as pd
    except ModuleNotFoundError:
        raise ImportError("this step works on a pandas frame; install pandas") from None

    if not isinstance(column, Numbers):
        is_string = getattr(column, "dtype", None) == dtypes.string
        return pd.StringDtype("pyarrow") if is_string else None
    if column.dtype.is_float:
        nans = column.values != column.values
        has_nan = (nans if column.validity is None else nans & column.validity).any()
        return None if has_nan else column.dtype.to_numpy
    if column.dtype.is_integer or column.dtype == dtypes.boolean:
        numpy = column.dtype.to_numpy
        return numpy if has_no_nulls(column) else pd.array(np.zeros(0, numpy)).dtype
    timed = (
        column.dtype.element_unit and not column.dtype.zone and column.dtype.to_numpy.kind != "O"
    )
    return column.dtype.to_numpy if timed else None
