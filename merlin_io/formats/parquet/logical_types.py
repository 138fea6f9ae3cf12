"""Parquet's logical types, where PyArrow does not carry them to Arrow or back."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_schema.arrays.categoricals import decoded
from merlin_schema.arrays.logical import restored
from merlin_schema.model.logical_types import (
    SPARK_INT96,
    children_of,
    extension_name,
    logical_field,
    logical_parts,
    with_children,
)

_PRINTED = re.compile(r" int96 |\((Interval|BSON|Variant|Geometry|Geography|UUID|JSON)\b")
_WITHOUT_ARROW_TYPE = ("Interval", "BSON", "Geometry", "Geography")
_VARIANT_FIELDS = {"metadata", "value", "typed_value"}
_SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"


def labelled(schema: pa.Schema, footer: pq.FileMetaData, text: str) -> pa.Schema:
    """Return a file's columns, with an extension type wherever PyArrow gives bare storage.

    `text` is the footer's schema in print, which alone shows a group's logical type.
    """
    printed, keys = set(_PRINTED.findall(text)), footer.metadata or {}
    if not printed and b"geo" not in keys:
        return schema
    # Spark stores only instants as INT96. Other writers copy its key along with the rows.
    by_spark = _SPARK_SCHEMA in keys and (footer.created_by or "").startswith("parquet-mr")
    leaves = map(footer.schema.column, range(footer.num_columns))

    def label(field: pa.Field) -> pa.Field:
        kind = field.type
        if extension_name(field) or pa.types.is_dictionary(kind):
            for _ in range(count_leaves(kind)):
                next(leaves)
            return field
        if children := [label(child) for child in children_of(kind)]:
            names = {child.name for child in children}
            if "Variant" in printed and {"metadata"} < names <= _VARIANT_FIELDS:
                return field.with_type(pa.opaque(kind, "VARIANT", "parquet"))
            is_same = children == children_of(kind)
            return field if is_same else field.with_type(with_children(kind, children))
        leaf = next(leaves)
        if leaf.physical_type == "INT96":
            return field.with_type(SPARK_INT96) if by_spark else field
        name = "Geometry" if leaf.path in _geo_columns(keys) else str(leaf.logical_type)
        if (name := name.partition("(")[0]) in _WITHOUT_ARROW_TYPE:
            return field.with_type(pa.opaque(kind, name.upper(), "parquet"))
        return field.with_type({"UUID": pa.uuid(), "JSON": pa.json_()}.get(name, kind))

    return pa.schema(list(map(label, schema)), schema.metadata)


def count_leaves(kind: pa.DataType) -> int:
    """Return how many of Parquet's columns a type takes."""
    if isinstance(kind, pa.BaseExtensionType):
        return count_leaves(kind.storage_type)
    return sum(count_leaves(child.type) for child in children_of(kind)) or 1


def refuse_unwritable(field: pa.Field) -> None:
    """Raise if a column has one of Parquet's logical types that PyArrow cannot write."""
    for part in logical_parts(logical_field(field) or field):
        if isinstance(part.type, pa.OpaqueType) and part.type.vendor_name == "parquet":
            raise ValueError(
                f"column {field.name!r} holds Parquet's {part.type.type_name}, which PyArrow "
                "cannot write; leave it out, or name it in dtypes= to write only its storage"
            )


def for_parquet(table: pa.Table, types: pa.Schema) -> pa.Table:
    """Return a table with the logical types that its columns have in `types`, ready to write."""
    table = decoded(restored(table, types))
    for field, values in zip(table.schema, table.columns, strict=True):
        if logical_field(field) and any(map(_has_null_fixed_list, values.chunks)):
            _require_null_fixed_lists(field.name)
    return table


def _geo_columns(keys: dict[bytes, bytes]) -> Iterator[str]:
    """Yield the geometries that GeoParquet's metadata names."""
    with suppress(KeyError, TypeError, ValueError):
        yield from json.loads(keys[b"geo"])["columns"]


def _has_null_fixed_list(values: pa.Array) -> bool:
    values = getattr(values, "storage", values)
    if isinstance(values, pa.FixedSizeListArray) and values.null_count:
        return True
    if isinstance(values, pa.StructArray):
        return any(map(_has_null_fixed_list, values.flatten()))
    return bool(children_of(values.type)) and _has_null_fixed_list(values.values)


def _require_null_fixed_lists(name: str) -> None:
    if not _reads_null_fixed_lists():
        raise ValueError(
            f"column {name!r} has a null tensor or fixed-size list, which PyArrow {pa.__version__} "
            "could not read back; upgrade it, or name the column in dtypes= to write plain lists"
        )


@cache
def _reads_null_fixed_lists() -> bool:
    sink = pa.BufferOutputStream()
    try:
        pq.write_table(pa.table([pa.nulls(1, pa.list_(pa.int8(), 1))], ["probe"]), sink)
        pq.ParquetFile(pa.BufferReader(sink.getvalue())).read()
    except pa.ArrowException:
        return False
    return True
