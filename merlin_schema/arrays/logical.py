"""Restoring logical types, such as UUIDs and ordered categoricals, as plain values leave."""

import pyarrow as pa

from merlin_schema.arrays.arrow import flat_lists, transposed
from merlin_schema.arrays.categoricals import positions
from merlin_schema.model.logical_types import (
    SPARK_INT96,
    categories_of,
    children_of,
    extension_name,
    is_ordered,
    logical_field,
    with_children,
    without_categories,
)


def restored(table: pa.Table, types: pa.Schema) -> pa.Table:
    """Return a table with the logical types that its columns have in `types`."""
    for at, name in enumerate(table.column_names):
        if (logical := logical_field(types.field(name))) is not None:
            values = table.column(at)
            chunks = [_restored(c, logical) for c in values.chunks or [pa.nulls(0, values.type)]]
            # Spark's timestamps leave as plain instants, with a note for schemas without a zone.
            field = types.field(name) if logical.type == SPARK_INT96 else logical
            table = table.set_column(at, _field_for(field, chunks[0]), pa.chunked_array(chunks))
    return table


def _restored(values: pa.Array, field: pa.Field) -> pa.Array:
    kind = field.type
    if is_ordered(field):
        return _encoded(values, categories_of(field))
    if kind == SPARK_INT96:
        return values
    if isinstance(kind, pa.FixedShapeTensorType):
        flat = flat_lists(values, kind.storage_type)
        return kind.wrap_array(transposed(flat, kind, to_storage=True))
    if isinstance(kind, pa.BaseExtensionType):
        return kind.wrap_array(values.cast(kind.storage_type))
    if extension_name(field) or not (fields := children_of(kind)):
        return values.cast(kind)
    values = pa.concat_arrays([values])  # Or a slice would bring along all that it was cut from.
    inner = values.flatten() if isinstance(values, pa.StructArray) else [values.values]
    children = list(map(_restored, inner, fields))
    outer = with_children(kind, list(map(_field_for, fields, children)))
    buffers = values.buffers()[: outer.num_buffers]
    return pa.Array.from_buffers(outer, len(values), buffers, children=children)


def _field_for(field: pa.Field, values: pa.Array) -> pa.Field:
    held = field.with_type(values.type)
    return without_categories(held) if isinstance(values, pa.DictionaryArray) else held


def _encoded(values: pa.Array, categories: pa.Array | None) -> pa.Array:
    if categories is None:  # Without an order, they are just values.
        return values
    codes = positions(values, categories)
    if codes.null_count > values.null_count:  # A later row group may bring more of them.
        more = values.filter(codes.is_null()).drop_null().unique()
        return _encoded(values, pa.concat_arrays([categories, more]))
    return pa.DictionaryArray.from_arrays(codes, categories, ordered=True)
