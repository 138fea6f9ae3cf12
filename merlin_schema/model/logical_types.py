"""Arrow types that mean more than their storage, such as UUIDs, tensors and ordered categoricals.

Rows travel in plain types, so that no kernel needs to know these. The logical type travels beside
them, in the metadata of the column's field, and is put back when the rows leave.
"""

import base64
from collections.abc import Iterator, Sequence

import pyarrow as pa

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import (
    STRUCT,
    UNKNOWN,
    from_arrow_type,
    is_list_type,
    unwrap_arrow_type,
)

# Spark's timestamps are instants, though the INT96 that it stores them in has no zone.
SPARK_INT96 = pa.opaque(pa.timestamp("us", "UTC"), "INT96", "spark")
INT96_ATTR = "merlin_schema.spark_int96"  # In a pandas frame's `attrs`: the columns that were so.

_LOGICAL = b"merlin_schema.logical_type"
_CATEGORIES = b"merlin_schema.categories"
_EXTENSION = b"ARROW:extension:name"  # It stays in the metadata if the type is not registered.
_MEANINGFUL_KEYS = (b"ARROW:extension:", _CATEGORIES, b"_PL_ENUM")


def children_of(kind: pa.DataType) -> list[pa.Field]:
    """Return the fields of a struct, or the one field of a list or a map."""
    nested = isinstance(kind, pa.StructType) or is_list_type(kind)
    return [kind.field(at) for at in range(kind.num_fields)] if nested else []


def with_children(kind: pa.DataType, children: Sequence[pa.Field]) -> pa.DataType:
    """Return a type like `kind` around other fields. Lists get the usual layout."""
    if isinstance(kind, pa.StructType):
        return pa.struct(children)
    if isinstance(kind, pa.MapType):
        key, item = children[0].type
        return pa.map_(key.with_nullable(False), item)
    return pa.list_(children[0], getattr(kind, "list_size", -1)) if children else kind


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Return a type in its usual layout: no extension, dictionary, view or 64-bit offsets."""
    if is_list_type(kind) or isinstance(kind, pa.StructType):
        named, inner = isinstance(kind, pa.StructType), children_of(kind)
        children = [pa.field(f.name if named else "item", plain_type(f.type)) for f in inner]
        return with_children(kind, children)
    if isinstance(kind, pa.DictionaryType | pa.RunEndEncodedType):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.FixedShapeTensorType):
        plain = plain_type(kind.value_type)
        for dim in reversed(unwrap_arrow_type(kind)[1][: len(kind.shape)]):
            plain = pa.list_(plain, dim.max)
        return plain
    if isinstance(kind, pa.BaseExtensionType):
        return pa.bool_() if isinstance(kind, pa.Bool8Type) else plain_type(kind.storage_type)
    return kind if (held := from_arrow_type(kind)) in (UNKNOWN, STRUCT) else held.to_arrow


def require_readable(name: str, kind: pa.DataType) -> None:
    """Raise for a type that can be passed on as it is, but that no kernel can look into."""
    leaf = unwrap_arrow_type(kind)[0]
    if from_arrow_type(leaf) == UNKNOWN and not pa.types.is_null(leaf):
        raise ValueError(f"column {name!r} holds {leaf}, whose values cannot be computed with")
    for field in children_of(leaf):
        require_readable(name, field.type)


def extension_name(field: pa.Field) -> str | None:
    """Return the name of a field's extension type, whether or not that is registered."""
    if isinstance(field.type, pa.OpaqueType):
        return f"{field.type.vendor_name}.{field.type.type_name}"
    if isinstance(field.type, pa.BaseExtensionType):
        return str(field.type.extension_name)
    return (field.metadata or {}).get(_EXTENSION, b"").decode(errors="replace") or None


def is_uuid(field: pa.Field) -> bool:
    """Return whether a column holds UUIDs, in their logical type or as plain values."""
    return extension_name(logical_field(field) or field) == "arrow.uuid"


def is_int96(field: pa.Field) -> bool:
    """Return whether a column holds Spark's timestamps, and has not been cast since."""
    is_instant = field.type in (SPARK_INT96, SPARK_INT96.storage_type)
    return is_instant and (logical_field(field) or field).type == SPARK_INT96


def is_ordered(field: pa.Field) -> bool:
    """Return whether a field is an ordered categorical. Its values need not be encoded."""
    return bool(getattr(field.type, "ordered", False)) or _CATEGORIES in (field.metadata or {})


def logical_parts(field: pa.Field) -> Iterator[pa.Field]:
    """Yield the extension types and ordered categoricals in a field, at any depth."""
    if is_ordered(field) or extension_name(field):
        yield field
    else:
        for child in children_of(field.type):
            yield from logical_parts(child)


def logical_field(field: pa.Field) -> pa.Field | None:
    """Return a column in its logical type, or None if it has only a plain one."""
    if stored := (field.metadata or {}).get(_LOGICAL):
        return fields_from_text(stored).field(0).with_name(field.name)
    return field if any(logical_parts(field)) else None


def plain_field(field: pa.Field, kind: pa.DataType | None = None) -> pa.Field:
    """Return a column in its plain type, or in `kind`, with as much of its logical type as fits."""
    plain = pa.field(field.name, plain_type(field.type) if kind is None else kind)
    logical = logical_field(field)
    return plain if logical is None else marked(plain, overlaid(plain, logical))


def marked(plain: pa.Field, logical: pa.Field) -> pa.Field:
    """Return a plain field that remembers the form in which its values are to leave."""
    if logical.equals(plain, check_metadata=True):
        return plain
    return plain.with_metadata({_LOGICAL: fields_as_text([logical.with_name("")])})


def fields_as_text(fields: Sequence[pa.Field]) -> bytes:
    """Return fields as a value for a file's metadata, which other readers expect to be text."""
    return base64.b64encode(pa.schema(fields).serialize())


def fields_from_text(text: bytes) -> pa.Schema:
    """Return what `fields_as_text` was given."""
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def overlaid(plain: pa.Field, logical: pa.Field) -> pa.Field:
    """Return `plain` with the logical types of another field, wherever the values are the same.

    It may have more lists around them, as after a `Groupby`.
    """
    ours, theirs = children_of(plain.type), children_of(logical.type)
    is_part = is_ordered(logical) or extension_name(logical)
    if is_part and _ragged(plain_type(logical.type)) == _ragged(plain.type):
        return _normalized(logical).with_name(plain.name).with_nullable(plain.nullable)
    if is_list_type(plain.type) and _depth(plain.type) > _depth(logical.type):
        return plain.with_type(with_children(plain.type, [overlaid(ours[0], logical)]))
    if is_part or is_list_type(plain.type) != is_list_type(logical.type):
        return plain
    if is_list_type(plain.type):
        outer = logical.type if isinstance(logical.type, pa.MapType) else plain.type
        return plain.with_type(with_children(outer, [overlaid(ours[0], theirs[0])]))
    by_name = {child.name: child for child in theirs}
    children = [overlaid(child, by_name.get(child.name, child)) for child in ours]
    return plain.with_type(with_children(plain.type, children))


def categories_of(field: pa.Field) -> pa.Array | None:
    """Return the values of an ordered categorical, lowest first, if they are known."""
    if not (stored := (field.metadata or {}).get(_CATEGORIES)):
        return None
    return pa.ipc.open_stream(base64.b64decode(stored)).read_next_batch().column(0)


def with_categories(field: pa.Field, categories: pa.Array | None) -> pa.Field:
    """Return an ordered categorical that has these values, or whose order is not known."""
    if categories is None:
        return field.with_metadata({_CATEGORIES: b""})
    batch, sink = pa.record_batch([categories], [""]), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    text = base64.b64encode(sink.getvalue())  # Other readers expect a file's metadata to be text.
    return field.with_metadata({**(field.metadata or {}), _CATEGORIES: text})


def without_categories(field: pa.Field) -> pa.Field:
    """Return a field without our note of its categories, for when its dictionary has them."""
    kept = {key: value for key, value in (field.metadata or {}).items() if key != _CATEGORIES}
    return pa.field(field.name, field.type, field.nullable, kept or None)


def type_as_declared(field: pa.Field, column: ColumnSchema) -> pa.DataType:
    """Return the type to hold a column against. A schema may declare a logical type's storage."""
    logical = logical_field(field)
    if logical is None or (logical.type == SPARK_INT96 and not is_int96(field)):
        return field.type
    declared = plain_type(_as_declared(logical.type, column))
    return field.type if declared == plain_type(logical.type) else declared


def _as_declared(kind: pa.DataType, column: ColumnSchema) -> pa.DataType:
    if kind == SPARK_INT96 and not column.dtype.zone and column.dtype != UNKNOWN:
        return pa.timestamp("us")
    if isinstance(kind, pa.Bool8Type) and column.dtype.is_numeric and not column.open_width:
        return pa.int8()
    if isinstance(kind, pa.FixedShapeTensorType):
        last = column.shape.list_dims[-len(kind.shape) :]
        is_flat = 0 < len(last) < len(kind.shape) and last[-1].allows(kind.storage_type.list_size)
        return kind.storage_type if is_flat else kind
    inner = {field.name: field for field in column.fields}
    is_struct = isinstance(kind, pa.StructType)
    declared = (
        (child, inner.get(child.name, ColumnSchema("")) if is_struct else column)
        for child in children_of(kind)
    )
    return with_children(kind, [f.with_type(_as_declared(f.type, c)) for f, c in declared])


def _normalized(part: pa.Field) -> pa.Field:
    """Return a logical part without its layout and other metadata, so that like equals like."""
    kept = {k: v for k, v in (part.metadata or {}).items() if k.startswith(_MEANINGFUL_KEYS)}
    if not is_ordered(part):
        return pa.field("", part.type, metadata=kept or None)
    values = part.type.value_type if pa.types.is_dictionary(part.type) else part.type
    values = values if isinstance(values, pa.BaseExtensionType) else plain_type(values)
    return pa.field("", values, metadata={_CATEGORIES: b""} | kept)


def _ragged(kind: pa.DataType) -> pa.DataType:
    return pa.list_(_ragged(kind.field(0).type)) if is_list_type(kind) else kind


def _depth(kind: pa.DataType) -> int:
    return len(unwrap_arrow_type(kind)[1])
