"""From the inner form back to Arrow."""

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, Structs, to_host
from merlin_schema.model.dtype import ElementType, is_list_type


def as_arrow(column: Column) -> pa.Array:
    """Return a column as an Arrow array in the usual layout, without a copy where possible."""
    validity = None if column.validity is None else _bits(column.validity)
    if isinstance(column, Lists):
        items = as_arrow(column.items)
        if len(items) >= 2**31:
            raise ValueError("a batch holds 2^31 list items or more; use smaller partitions")
        buffers = [validity, _buffer(column.offsets.astype(np.int32, copy=False))]
        return pa.Array.from_buffers(pa.list_(items.type), len(column), buffers, children=[items])
    if isinstance(column, Structs):
        fields = {name: as_arrow(field) for name, field in column.fields.items()}
        kind = pa.struct([(name, field.type) for name, field in fields.items()])
        return pa.Array.from_buffers(kind, len(column), [validity], children=list(fields.values()))
    if isinstance(column, Strings):
        return _strings(column, validity).cast(column.dtype.to_arrow)
    if column.dtype.element_type is ElementType.Unknown:
        return pa.nulls(len(column))
    return pa.Array.from_buffers(column.dtype.to_arrow, len(column), [validity, _data(column)])


def as_table(batch: Batch) -> pa.Table:
    """Return a batch as an Arrow table."""
    if not batch.columns:
        return table_of_rows(batch.rows)
    return pa.Table.from_arrays(list(map(as_arrow, batch.columns.values())), list(batch.columns))


def for_cudf(table: pa.Table) -> pa.Table:
    """Return a partition in types that cuDF takes, and without metadata.

    Partitions have no dictionaries or large lists to begin with.
    """
    fields = [(field.name, _cudf_type(field.name, field.type)) for field in table.schema]
    return table.cast(pa.schema(fields)).replace_schema_metadata()


def _cudf_type(name: str, kind: pa.DataType) -> pa.DataType:
    if is_list_type(kind):
        return pa.list_(_cudf_type(name, kind.field(0).type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _cudf_type(name, field.type)) for field in kind])
    if pa.types.is_binary(kind) or pa.types.is_decimal256(kind) or pa.types.is_time(kind):
        raise TypeError(f"cuDF cannot hold the {kind} values of {name!r}; use to_arrow()")
    return pa.float32() if pa.types.is_float16(kind) else kind


def _strings(column: Strings, validity: pa.Buffer | None) -> pa.Array:
    if column.codes is None and column.validity is None and not column.strings.null_count:
        return column.strings
    codes = np.arange(len(column)) if column.codes is None else to_host(column.codes)
    kind = pa.from_numpy_dtype(codes.dtype)
    return column.strings.take(pa.Array.from_buffers(kind, len(codes), [validity, _buffer(codes)]))


def _data(column: Numbers) -> pa.Buffer:
    values, dtype = to_host(column.values), column.dtype
    if dtype.element_type is ElementType.Bool:
        return _bits(values)
    if dtype.element_type is not ElementType.Decimal:
        storage = f"int{dtype.to_arrow.bit_width}" if dtype.is_temporal else dtype.to_numpy
        return _buffer(values.astype(storage, copy=False))
    width = dtype.to_arrow.byte_width
    if values.dtype == object:
        return pa.py_buffer(b"".join(v.to_bytes(width, "little", signed=True) for v in values))
    words = np.repeat(values.astype(np.int64)[:, None] >> 63, width // 8, axis=1)
    words[:, 0] = values
    return _buffer(words.ravel())


def _bits(flags: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(to_host(flags), bitorder="little"))


def _buffer(values: Array) -> pa.Buffer:
    return pa.py_buffer(np.ascontiguousarray(to_host(values)))
