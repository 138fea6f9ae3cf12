"""The types that features are read in: what the schema declares, and else what the data shows."""

import pyarrow as pa

from merlin_schema import ColumnSchema, dtypes


def wider(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return the type that holds the features of both. If their kinds differ, `one`'s stays."""
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        return pa.struct(
            fields | {f.name: wider(fields.get(f.name, f.type), f.type) for f in other}
        )
    if pa.types.is_list(one) or pa.types.is_list(other):
        return pa.list_(wider(_items(one), _items(other)))
    return other if one == pa.null() or (one, other) == (pa.string(), pa.binary()) else one


def read_type(seen: pa.DataType, column: ColumnSchema | None, steps: int = 0) -> pa.DataType:
    """Return the type of a feature, or with one level of `steps` that of a feature list."""
    if column is None:
        return seen
    if pa.types.is_struct(seen):
        declared = {field.name: field for field in column.fields}
        fields = {f.name: pa.list_(pa.null()) for f in column.fields if counts_nulls(f)}
        fields |= {field.name: field.type for field in seen}
        return pa.struct({n: read_type(kind, declared.get(n), 1) for n, kind in fields.items()})
    if steps:
        seen = seen.value_type
    leaf, is_list = _declared_leaf(column), len(column.shape.list_dims) > steps
    if leaf is None:
        is_text = column.dtype == dtypes.string and _items(seen) != pa.binary()
        leaf = pa.string() if is_text else _items(seen)
    is_list = pa.types.is_list(seen) if column.shape.is_unknown else is_list
    kind = pa.list_(leaf) if is_list else leaf
    return pa.list_(kind) if steps else kind


def is_settled(column: ColumnSchema) -> bool:
    """Return whether a column's declaration alone says which type it is read in."""
    return _declared_leaf(column) is not None and not column.shape.is_unknown


def counts_nulls(column: ColumnSchema) -> bool:
    """Return whether a feature must be in some share of all rows, and not in each of the files."""
    is_excused = column.optional or column.in_environments or column.not_in_environments
    is_counted = column.min_non_null_count or column.min_non_null_fraction
    return bool(is_counted and column.nullable and not is_excused)


def _declared_leaf(column: ColumnSchema) -> pa.DataType | None:
    dtype = column.dtype
    if dtype.is_integer or dtype.is_float:
        return pa.int64() if dtype.is_integer else pa.float32()
    # TFX's BYTES may be any bytes, unless its domain is one of text.
    may_be_binary = column.open_width and not (column.allowed_values or column.parses_as)
    if dtype in (dtypes.boolean, dtypes.binary) or (dtype == dtypes.string and not may_be_binary):
        return dtype.to_arrow
    return None


def _items(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_list(kind) else kind
