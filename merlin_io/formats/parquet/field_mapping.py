"""Finding a table's columns in a data file, whose names and types may be those of long ago."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.discovery.table_log import TableColumn
from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.arrays.arrow import from_numpy, unwrapped
from merlin_schema.model.logical_types import children_of, plain_type

_FIELD_ID = b"PARQUET:field_id"


def matched(columns: Sequence[TableColumn], fields: Sequence[pa.Field]) -> list[int | None]:
    """Return the position of each column among a file's fields, or None where it has none."""
    if columns and columns[0].id is not None:
        ids = {(f.metadata or {}).get(_FIELD_ID): at for at, f in enumerate(fields)}
        if ids.keys() - {None}:
            return [ids.get(b"%d" % (column.id or 0)) for column in columns]
        if not any(column.stored_names for column in columns):
            raise UnreadableFileError(
                "the file has no field IDs, and its table has no name mapping",
                "set the table's property schema.name-mapping.default",
            )
    names = {field.name: at for at, field in enumerate(fields)}
    names = {name.lower(): at for name, at in names.items()} | names  # Spark ignores case.

    def position(column: TableColumn) -> int | None:
        spellings = (*column.stored_names, *map(str.lower, column.stored_names))
        return next((names[name] for name in spellings if name in names), None)

    return list(map(position, columns))


def is_as_stored(column: TableColumn, held: pa.DataType) -> bool:
    """Return whether a file's values need no change. A struct's fields may have traded names."""
    return held == column.field.type and not (column.children and "struct<" in str(held))


def converted(values: pa.Array, column: TableColumn) -> pa.Array:
    """Return a file's values in the table's type and names. Strings may stay dictionaries."""
    values, kind = unwrapped(values), column.field.type
    if isinstance(values, pa.DictionaryArray):
        if kind not in (pa.string(), pa.binary()):
            return converted(values.dictionary_decode(), column)
        return pa.DictionaryArray.from_arrays(values.indices, values.dictionary.cast(kind))
    if not column.children or pa.types.is_null(values.type):
        return values.cast(plain_type(kind))
    nulls = values.is_null() if values.null_count else None
    if isinstance(kind, pa.StructType) and isinstance(values, pa.StructArray):
        found = zip(column.children, matched(column.children, list(values.type)), strict=True)
        fields = [
            repeated(child, child.default, len(values))
            if at is None
            else converted(values.field(at), child)
            for child, at in found
        ]
        return pa.StructArray.from_arrays(fields, [field.name for field in kind], mask=nulls)
    if isinstance(kind, pa.StructType) or isinstance(values, pa.StructArray):
        raise pa.ArrowTypeError(f"it is stored as {values.type}")
    if isinstance(kind, pa.MapType) and isinstance(values, pa.MapArray):
        parts = zip((values.keys, values.items), column.children, strict=True)
        keys, items = (converted(part, child) for part, child in parts)
        return pa.MapArray.from_arrays(values.offsets, keys, items, mask=nulls)
    if not isinstance(values, pa.ListArray):
        values = values.cast(
            pa.list_(children_of(values.type)[0] if values.type.num_fields else kind)
        )
    items = converted(values.values, column.children[0])
    return pa.ListArray.from_arrays(values.offsets, items, mask=nulls)


def repeated(column: TableColumn, value: Any, rows: int) -> pa.Array:
    """Return a column that has one value in all its rows. A string is dictionary-encoded."""
    kind = plain_type(column.field.type)
    if value is None:
        return pa.nulls(rows, kind)
    one, zeros = pa.array([value], kind), from_numpy(np.zeros(rows, np.int32))
    is_text = kind in (pa.string(), pa.binary())
    return pa.DictionaryArray.from_arrays(zeros, one, safe=False) if is_text else one.take(zeros)
