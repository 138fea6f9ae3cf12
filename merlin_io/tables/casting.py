"""Giving columns the schema's types. A cast that would change a value is an error.

Only rounding is allowed: to a float, and from a float to a decimal.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from uuid import UUID

import numpy as np
import pyarrow as pa

from merlin_io.tables.device_casting import cast_on_device
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, uploaded
from merlin_schema import ColumnSchema, Schema, dtype, dtypes
from merlin_schema.arrays.arrow import flat_lists, from_arrow, table_of_rows, unwrapped
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Lists, Numbers, arrow_type_of
from merlin_schema.arrays.export import as_arrow, as_table
from merlin_schema.arrays.selection import leaves_of
from merlin_schema.checking.matching import type_matches
from merlin_schema.constraints.lists import lengths_for
from merlin_schema.model.dtype import is_list_type, unwrap_arrow_type
from merlin_schema.model.logical_types import (
    children_of,
    is_uuid,
    plain_field,
    plain_type,
    type_as_declared,
    with_children,
)

_ARROW_ERRORS = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError)


def conformed(table: LazyTable, schema: Schema, across_kinds: bool = False) -> LazyTable:
    """Return the schema's columns of `table`, in its order and its types.

    With `across_kinds` any cast that Arrow knows is tried, such as from strings to numbers.
    """
    found = types_of(table.arrow_schema)
    for column in schema:
        if column.name not in found and not may_be_absent(column):
            raise ValueError(
                f"the data lacks the column {column.name!r}, which its schema requires"
            )
    target = target_fields(schema, table.arrow_schema, across_kinds)
    types = types_of(target)
    # A cast may make different keys equal.
    same_keys = all(types.get(key) == found[key] for key in table.partitioned_by)
    keys = table.partitioned_by if same_keys else ()
    if types == found:
        return LazyTable(target, lambda: table.partitions, keys)
    spelled = {
        f.name for f in table.arrow_schema if types.get(f.name) == pa.string() and is_uuid(f)
    }
    cast, inputs = partial(_cast_part, types, spelled), partial(_among, set(found))
    return LazyTable(
        target,
        lambda: [
            Mapped(p, cast, inputs, True, keeps_fresh=True, takes_batches=not spelled)
            for p in table.partitions
        ],
        keys,
    )


def may_be_absent(column: ColumnSchema) -> bool:
    """Return whether data may lack a column, which then reads as null."""
    environments = column.in_environments or column.not_in_environments
    return bool(column.optional or column.deprecated or environments)


def types_of(fields: pa.Schema) -> dict[str, pa.DataType]:
    """Return each column's type by its name."""
    return dict(zip(fields.names, fields.types, strict=True))


def target_fields(schema: Schema, found: pa.Schema, across_kinds: bool = False) -> pa.Schema:
    """Return the fields that a schema's columns are read in. One that is not found is null."""
    held = {field.name: field for field in found}
    return pa.schema(
        target_field(c, held[c.name] if c.name in held else pa.field("", pa.null()), across_kinds)
        for c in schema
    )


def target_field(column: ColumnSchema, found: pa.Field, across_kinds: bool = False) -> pa.Field:
    """Return the field that a column is read in. It keeps its logical type, unless it is cast."""
    kind = target_type(column, type_as_declared(found, column), across_kinds)
    return plain_field(found.with_name(column.name), kind)


def target_type(
    column: ColumnSchema, found: pa.DataType, across_kinds: bool = False
) -> pa.DataType:
    """Return the type that a column is read in. The data settles what the schema leaves open."""
    found = plain_type(found)
    if _holds_map(found) and column.dtype in (dtypes.struct, dtypes.unknown):
        return found
    leaf, dims = unwrap_arrow_type(found)
    held, all_null = dtype(leaf), pa.types.is_null(leaf)
    sizes = [dim.max for dim in dims]
    if lengths_for(column, len(dims), all_null) is None:
        raise ValueError(f"column {column.name!r} holds {found}, but its shape is {column.shape}")
    if all_null:
        sizes += [None] * (len(column.shape.list_dims) - len(dims))
    matches = all_null or type_matches(column, held, strict=False)
    is_number = held.is_numeric or (held == dtypes.boolean and column.dtype.is_integer)
    if not (matches or across_kinds or (is_number and column.dtype.is_numeric)):
        raise ValueError(f"column {column.name!r} holds {held}, but is declared as {column.dtype}")
    if column.dtype == dtypes.struct:
        inside = {field.name: field.type for field in leaf} if held == dtypes.struct else {}
        declared = [field for field in column.fields if all_null or field.name in inside]
        inside |= {f.name: target_type(f, inside.get(f.name, pa.null())) for f in declared}
        return _nested(pa.struct(inside), sizes)
    keeps_width = column.open_width and not all_null and type_matches(column, held, strict=True)
    keeps = keeps_width or column.dtype == dtypes.unknown
    return _nested(leaf if keeps else column.dtype.to_arrow, sizes)


def cast_table(
    table: pa.Table,
    types: Mapping[str, pa.DataType],
    columns: Sequence[str],
    where: str = "",
    declared: Collection[str] = (),
) -> pa.Table:
    """Return these columns in these types. One that the table lacks is null.

    Large integers round to float64 only in columns that a schema has `declared` so.
    """
    if not columns:
        return table_of_rows(len(table))
    held = dict(zip(table.column_names, table.columns, strict=True))
    arrays = []
    for name in columns:
        try:
            values = held[name] if name in held else pa.chunked_array([pa.nulls(len(table))])
            if name in declared and values.type != types[name]:
                values = _integers_rounded(values, types[name])
            arrays.append(values if values.type == types[name] else _cast(values, types[name]))
        except _ARROW_ERRORS as error:
            place = f" of {where}" if where else ""
            raise ValueError(
                f"column {name!r}{place} does not fit {types[name]}: {error}"
            ) from None
    return pa.Table.from_arrays(arrays, schema=pa.schema([(name, types[name]) for name in columns]))


def cast_batch(
    batch: Batch,
    types: Mapping[str, pa.DataType],
    columns: Sequence[str],
    declared: Collection[str] = (),
) -> Batch:
    """Do `cast_table` on a device. Only casts other than between numbers pass the host."""
    cast, others = {}, []
    for name in columns:
        if (column := batch.columns.get(name)) is not None:
            (held, nesting), (leaf, dims) = map(
                unwrap_arrow_type, (arrow_type_of(column), types[name])
            )
            if len(nesting) != len(dims):
                column = None
            elif held != leaf:
                column = cast_on_device(column, dtype(leaf))
        if column is None:
            others.append(name)
        else:
            cast[name] = column
    if others:
        table = as_table(batch.select([name for name in others if name in batch.columns]))
        cast |= uploaded(cast_table(table, types, others, declared=declared)).columns
    return Batch({name: cast[name] for name in columns}, batch.rows)


def _integers_rounded(values: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray:
    """Return a column with those of its integers that are to be floats as such, at any depth."""

    def rounded(held: pa.DataType, wanted: pa.DataType) -> pa.DataType:
        if pa.types.is_integer(held) and wanted in (pa.float32(), pa.float64()):
            return wanted
        inner = {field.name: field.type for field in children_of(wanted)}
        children = [
            f.with_type(rounded(f.type, inner.get(f.name, f.type))) for f in children_of(held)
        ]
        return with_children(held, children)

    plain = plain_type(values.type)
    floats = rounded(plain, target)
    return values if floats == plain else _cast(values, plain).cast(floats, safe=False)


def _cast(values: pa.ChunkedArray, target: pa.DataType) -> pa.ChunkedArray:
    if values.null_count == len(values):
        return pa.chunked_array([pa.nulls(len(values), target)])
    return pa.chunked_array([_cast_chunk(chunk, target) for chunk in values.chunks], target)


def _cast_chunk(chunk: pa.Array, target: pa.DataType) -> pa.Array:
    chunk = _without_runs(chunk)
    if isinstance(chunk, pa.DictionaryArray):  # Views cannot be taken from, so cast first.
        return _cast_chunk(chunk.dictionary, target).take(chunk.indices)
    if chunk.type.num_fields and "fixed_shape_tensor" in str(chunk.type):  # Inside a list, say.
        chunk = as_arrow(from_arrow(chunk))
    if isinstance(target, pa.FixedSizeListType) and _depth(chunk.type) > _depth(target):
        chunk = flat_lists(chunk, pa.list_(unwrap_arrow_type(chunk.type)[0], target.list_size))
    if isinstance(chunk, pa.ListViewArray | pa.LargeListViewArray):
        lists = from_arrow(chunk)
        assert isinstance(lists, Lists)
        chunk = pa.LargeListArray.from_arrays(lists.offsets, chunk.flatten(), mask=chunk.is_null())
    if chunk.offset:  # Narrowing the offsets of a slice counts the bytes before it too.
        chunk = pa.concat_arrays([chunk])
    # A narrow float is meant to round, but not to overflow.
    rounds = dtype(target).without_shape in (dtypes.float16, dtypes.float32)
    cast = chunk.cast(target, safe=not rounds)
    if rounds and _infinities(cast) > _infinities(chunk):
        raise pa.ArrowInvalid("a value is too large")
    # Arrow calls these safe, though they drop a time of day, or all of a number but its truth.
    to, held = dtype(target).without_shape, dtype(chunk.type).without_shape
    narrows = to in (dtypes.boolean, dtypes.date) and (held.is_numeric or held.element_unit)
    if narrows and not cast.cast(chunk.type).equals(chunk):
        raise pa.ArrowInvalid("a value would change")
    return cast


def _without_runs(array: pa.Array) -> pa.Array:
    """Arrow casts no runs, not even those of a struct's field."""
    array = unwrapped(array)
    if not isinstance(array, pa.StructArray) or "run_end_encoded" not in str(array.type):
        return array
    names = [field.name for field in array.type]
    fields = [_without_runs(array.field(at)) for at in range(len(names))]
    return pa.StructArray.from_arrays(fields, names, mask=array.is_null())


def _infinities(array: pa.Array) -> int:
    column = leaves_of(from_arrow(array))
    if not isinstance(column, Numbers) or not column.dtype.is_float:
        return 0
    infinite = np.isinf(column.values)
    return int((infinite if column.validity is None else infinite & column.validity).sum())


def _depth(kind: pa.DataType) -> int:
    return len(unwrap_arrow_type(kind)[1])


def _holds_map(kind: pa.DataType) -> bool:
    while is_list_type(kind) and not isinstance(kind, pa.MapType):
        kind = kind.field(0).type
    return isinstance(kind, pa.MapType)


def _nested(leaf: pa.DataType, sizes: Sequence[int | None]) -> pa.DataType:
    for size in reversed(sizes):
        leaf = pa.list_(leaf, -1 if size is None else size)
    return leaf


def _cast_part(
    types: Mapping[str, pa.DataType],
    uuids: set[str],
    table: pa.Table,
    _: int,
    columns: Sequence[str],
) -> pa.Table:
    for name in uuids.intersection(columns):
        text = pa.array([v and str(UUID(bytes=v)) for v in table[name].to_pylist()], pa.string())
        table = table.set_column(table.column_names.index(name), name, text)
    if isinstance(table, Batch):
        return cast_batch(table, types, columns, types)
    return cast_table(table, types, columns, declared=types)


def _among(present: set[str], columns: Sequence[str]) -> list[str]:
    return [name for name in columns if name in present]
