"""Batches in the inner form, to and from the forms that users and their operators hold."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_dag.expressions.constraints import for_other_rows
from merlin_io.tables.casting import cast_table, may_be_absent, target_type
from merlin_io.tables.frame_kind import FrameKind
from merlin_schema import ColumnSchema, DType, Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow, table_of_rows
from merlin_schema.arrays.column import Column, Lists, Numbers, arrow_type_of, is_on_device
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.frames import OFFSETS_SUFFIX, VALUES_SUFFIX, converted, named_columns
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.dtype import unwrap_arrow_type

Columns: TypeAlias = dict[str, Column]


class Batch(NamedTuple):
    """Columns in the inner form. It has rows even if it has no columns."""

    columns: Columns
    rows: int


def is_open(column: ColumnSchema) -> bool:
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
    named, rows = named_columns(data)
    held = dict(named)
    if missing := [name for name in schema.keys() if name not in held]:  # noqa: SIM118
        if lacking := [n for n in missing if not (fill_absent and may_be_absent(schema[n]))]:
            raise ValueError(f"the table lacks {lacking}; its columns are {list(held)}")
        held |= dict.fromkeys(missing, pa.chunked_array([pa.nulls(rows)]))
    return Batch({c.name: in_type(converted(held[c.name]), c) for c in schema}, rows)


def in_type(values: Column | pa.ChunkedArray, column: ColumnSchema) -> Column:
    """Return values in a column's type. A cast that would change one is an error."""
    is_arrow = isinstance(values, pa.ChunkedArray)
    if not is_arrow and _has_type(values, column.dtype, len(column.shape.list_dims)):
        return values
    if column.dtype == dtypes.unknown and column.shape.is_unknown:
        return from_arrow(values) if is_arrow else values
    array: pa.ChunkedArray = values if is_arrow else pa.chunked_array([as_arrow(values)])
    if array.null_count == len(array) and array.type == pa.float64() and not is_open(column):
        # pandas makes floats of values that are all missing, whatever the column is meant to hold.
        array = pa.chunked_array([pa.nulls(len(array))])
    types = {column.name: target_type(column, array.type)}
    return from_arrow(cast_table(pa.table([array], [column.name]), types, [column.name])[0])


def as_table(batch: Batch) -> pa.Table:
    """Return a batch as an Arrow table."""
    if not batch.columns:
        return table_of_rows(batch.rows)
    return pa.Table.from_arrays(list(map(as_arrow, batch.columns.values())), list(batch.columns))


def as_arrays(columns: Columns, schema: Schema) -> dict[str, Any]:
    """Return NumPy or CuPy arrays: masked where there are nulls, and dense for fixed lists."""
    arrays = {}
    for name, column in columns.items():
        dims = schema[name].shape.list_dims if isinstance(column, Lists) else ()
        if isinstance(column, Lists) and (dense := _dense(column, dims)) is not None:
            arrays[name] = dense
        elif (
            isinstance(column, Lists) and not isinstance(column.items, Lists) and _no_nulls(column)
        ):
            arrays[name + VALUES_SUFFIX] = _flat(column.items)
            arrays[name + OFFSETS_SUFFIX] = column.offsets.astype(np.int64, copy=False)
        else:
            arrays[name] = _flat(column)
    return arrays


def for_operator(batch: Batch, form: str, schema: Schema, library: str) -> Any:
    """Return a batch in the form that an operator asks for. The operator may edit what it gets."""
    if form == "columns":
        return batch.columns
    if form == "arrays":
        return {name: array.copy() for name, array in as_arrays(batch.columns, schema).items()}
    table = as_table(batch)
    if form == "arrow":
        return table
    if library == "cudf":
        return FrameKind("cudf").frame(table)
    familiar = {name: _familiar_dtype(column) for name, column in batch.columns.items()}
    types = zip(table.column_names, table.schema.types, strict=True)
    kind = FrameKind("pandas", {n: (t, familiar[n]) for n, t in types if familiar[n] is not None})
    return kind.frame(table)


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
        known[field.name] = column
    return known


def _has_type(values: Column, dtype: DType, depth: int) -> bool:
    while isinstance(values, Lists):
        values, depth = values.items, depth - 1
    return depth == 0 and getattr(values, "dtype", None) == dtype


def _no_nulls(column: Column) -> bool:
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
        values = values.astype(np.int64).view(column.dtype.to_numpy)
    if _no_nulls(column):
        return values
    assert column.validity is not None
    if is_on_device(values):
        raise ValueError("a CuPy array cannot hold nulls; fill them in the workflow")
    return np.ma.MaskedArray(values, ~column.validity)


def _familiar_dtype(column: Column) -> Any:
    """Return the pandas dtype that most code expects, unless it would lose something."""
    import pandas as pd

    if not isinstance(column, Numbers):
        is_string = getattr(column, "dtype", None) == dtypes.string
        return pd.StringDtype("pyarrow") if is_string else None
    if column.dtype.is_float:
        nans = column.values != column.values
        has_nan = (nans if column.validity is None else nans & column.validity).any()
        return None if has_nan else column.dtype.to_numpy
    if column.dtype.is_integer or column.dtype == dtypes.boolean:
        numpy = column.dtype.to_numpy
        return numpy if _no_nulls(column) else pd.array(np.zeros(0, numpy)).dtype
    timed = (
        column.dtype.element_unit and not column.dtype.zone and column.dtype.to_numpy.kind != "O"
    )
    return column.dtype.to_numpy if timed else None
