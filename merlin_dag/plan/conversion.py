"""Converting between batches and the tables that users and their operators hold."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.plan.column_types import is_untyped, logical_fields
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
from merlin_schema.arrays.frames import converted, named_columns, naming_column
from merlin_schema.model.logical_types import SPARK_INT96, logical_field, require_readable


def batch_of(data: Any, schema: Schema, fill_absent: bool = False) -> Batch:
    """Return the schema's columns of any table, in the schema's types.

    With `fill_absent`, a column that the schema lets the table lack is null.
    """
    return _in_types(*_converted(data, schema, fill_absent), schema)


def input_of(data: Any, schema: Schema) -> tuple[Batch, pa.Schema]:
    """Return a workflow's input as a batch, and the fields that have logical types."""
    held, rows = _converted(data, schema, fill_absent=True)
    fields = list(data.schema) if isinstance(data, pa.Table | pa.RecordBatch) else []
    typed = {field.name: field for field in fields if field.name in held}
    for name, values in held.items():
        if isinstance(values, pa.ChunkedArray) and (
            name not in typed or values.type == SPARK_INT96
        ):
            typed[name] = pa.field(name, values.type)
    logical = pa.schema(logical_fields(typed.values()).values())
    table = pa.table([held[name] for name in logical.names], schema=logical)
    return _in_types(held, rows, schema), plain_fields(table)


def _in_types(held: Mapping[str, Any], rows: int, schema: Schema) -> Batch:
    return Batch({column.name: cast_column(held[column.name], column) for column in schema}, rows)


def _converted(data: Any, schema: Schema, fill_absent: bool) -> tuple[dict[str, Any], int]:
    named, rows = named_columns(data)
    held = dict(named)
    if missing := [name for name in schema.keys() if name not in held]:  # noqa: SIM118
        if lacking := [n for n in missing if not (fill_absent and may_be_absent(schema[n]))]:
            raise ValueError(f"the table lacks {lacking}; its columns are {list(held)}")
        held |= dict.fromkeys(missing, pa.chunked_array([pa.nulls(rows)]))
    columns = {}
    for name in schema.column_names:
        with naming_column(name):
            columns[name] = converted(held[name])
    return columns, rows


def cast_column(values: Column | pa.ChunkedArray, column: ColumnSchema) -> Column:
    """Return values in a column's type. A cast that would change one is an error."""
    is_arrow = isinstance(values, pa.ChunkedArray)
    if isinstance(values, pa.ChunkedArray):
        if _needs_no_cast(values.type, column):
            return from_arrow(values)
        require_readable(column.name, values.type)
    elif _has_type(values, column.dtype, len(column.shape.list_dims)):
        return values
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
    """Return a batch in an operator's `data_form`. The operator may edit what it gets.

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
        for field in table.schema
        if (dtype := _familiar_dtype(batch.columns[field.name])) is not None
        and not (types and logical_field(types.field(field.name)))
    }
    return FrameKind("pandas", familiar).frame(table, types)


def _has_type(values: Column, dtype: DType, depth: int) -> bool:
    while isinstance(values, Lists):
        values, depth = values.items, depth - 1
    return depth == 0 and getattr(values, "dtype", None) == dtype


def _needs_no_cast(kind: pa.DataType, column: ColumnSchema) -> bool:
    """Return whether a type is the column's own. Finding a cast is slow for small batches."""
    for _ in column.shape.list_dims:
        if not (pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)):
            return False
        kind = kind.value_type
    is_plain = column.dtype.element_size or column.dtype == dtypes.string
    return bool(is_plain and kind == column.dtype.to_arrow)


def _familiar_dtype(column: Column) -> Any:
    """Return the NumPy-backed dtype that most pandas code expects, unless it would lose values."""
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
