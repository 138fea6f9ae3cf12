"""The types that declared columns are read as."""

import pyarrow as pa

from merlin_schema import ColumnSchema, dtypes


def text_type(column: ColumnSchema) -> pa.DataType:
    """Return the type of a column. Lists may have any length, so that it can be reported."""
    arrow = element_type(column)
    for _ in column.shape.list_dims:
        arrow = pa.list_(arrow)
    return arrow


def element_type(column: ColumnSchema) -> pa.DataType:
    """Return the type of a column's single values; Arrow's null type if the dtype is unknown.

    Integers and decimals are widened, so that a value that does not fit can be reported.
    Floats keep their width, so that they are rounded as they would be in Parquet.
    """
    arrow = column.dtype.to_arrow
    if column.fields:
        return pa.struct([(field.name, text_type(field)) for field in column.fields])
    if column.dtype.is_integer and column.dtype != dtypes.uint64:
        return pa.int64()
    if pa.types.is_decimal128(arrow):
        return pa.decimal128(38, arrow.scale)
    return pa.decimal256(76, arrow.scale) if pa.types.is_decimal256(arrow) else arrow
