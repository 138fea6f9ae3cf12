"""Columns as Arrow fields."""

import pyarrow as pa

from merlin_schema.model.column import ColumnSchema


def arrow_type(column: ColumnSchema) -> pa.DataType:
    """Return the Arrow type of a column. Lists of one length become fixed-size lists."""
    arrow = pa.struct(map(arrow_field, column.fields)) if column.fields else column.dtype.to_arrow
    for dim in reversed(column.shape.list_dims):
        arrow = pa.list_(arrow, dim.min if dim.is_fixed and 0 < dim.min < 2**31 else -1)
    return arrow


def arrow_field(column: ColumnSchema) -> pa.Field:
    """Return a column's name, type and nullability as an Arrow field."""
    arrow = arrow_type(column)
    return pa.field(column.name, arrow, nullable=column.nullable or pa.types.is_null(arrow))
