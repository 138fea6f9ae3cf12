"""Between Arrow arrays and the inner form.

Everything here goes through raw buffers. That copies least, and PyArrow's own conversions
import pandas, which takes longer than most checks.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, Structs
from merlin_schema.model.dtype import (
    DType,
    ElementType,
    from_arrow_type,
    is_list_type,
    is_text,
    unwrap_arrow_type,
)

_OFFSET_TYPES = {
    pa.string(): np.int32,
    pa.binary(): np.int32,
    pa.large_string(): np.int64,
    pa.large_binary(): np.int64,
}
_MS_PER_DAY = 86_400_000


def from_arrow(array: pa.Array | pa.ChunkedArray) -> Column:
    """Return an Arrow array of any layout as a column, without a copy where possible."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if type(array) in _PLAIN_NUMBERS and not array.null_count:  # Most columns, so it is short.
        dtype, storage = _PLAIN_NUMBERS[type(array)]
        return Numbers(dtype, _view(array.buffers()[1], storage, array.offset, len(array)), None)
    array = unwrapped(array)
    kind = array.type
    if isinstance(kind, pa.DictionaryType):
        return _from_dictionary(array)
    if is_list_type(kind):
        return _from_lists(array)
    if isinstance(kind, pa.StructType):
        validity = validity_of(array)
        fields = {f.name: _from_field(array.field(at), validity) for at, f in enumerate(kind)}
        return Structs(fields, len(array), validity)
    dtype, storage = _leaf(kind)
    if is_text(dtype):
        strings = array if kind in _OFFSET_TYPES else array.cast(f"large_{dtype.name}")
        return Strings(dtype, strings, None, validity_of(array))
    if storage is not None:
        values = _view(array.buffers()[1], storage, array.offset, len(array))
        values = values // _MS_PER_DAY if kind.id == pa.date64().id else values
    elif dtype.element_type is ElementType.Bool:
        values = _bits(array.buffers()[1], array.offset, len(array))
    elif dtype.element_type is ElementType.Decimal:
        values = _unscaled(array)
    else:  # Nulls, or a type that no rule can look into.
        values = np.zeros(len(array), np.uint8)
    return Numbers(dtype, values, validity_of(array))


def unwrapped(array: pa.Array) -> pa.Array:
    """Return the plain values of an extension or run-end type. Tensors become nested lists."""
    if isinstance(array.type, pa.FixedShapeTensorType):
        return _nested_lists(transposed(array.storage, array.type), array.type)
    if isinstance(array.type, pa.Bool8Type):
        return array.storage.cast(pa.bool_())
    if isinstance(array.type, pa.BaseExtensionType):
        return unwrapped(array.storage)
    if isinstance(array.type, pa.RunEndEncodedType):
        import pyarrow.compute as pc

        return unwrapped(pc.run_end_decode(array))
    return array


def transposed(
    flat: pa.Array, tensor: pa.FixedShapeTensorType, to_storage: bool = False
) -> pa.Array:
    """Return flat tensors with their items in the order of the permuted axes, or back again."""
    order = np.arange(size := flat.type.list_size).reshape(tensor.shape)
    order = order.transpose(tensor.permutation or range(order.ndim)).ravel()
    if (order == np.arange(size)).all():
        return flat
    starts = (np.arange(len(flat)) + flat.offset)[:, None] * size
    items = flat.values.take(
        from_numpy((starts + (order.argsort() if to_storage else order)).ravel())
    )
    return pa.FixedSizeListArray.from_arrays(items, type=flat.type, mask=flat.is_null())


def _nested_lists(flat: pa.Array, tensor: pa.FixedShapeTensorType) -> pa.Array:
    size = flat.type.list_size
    items = flat.values.slice(flat.offset * size, len(flat) * size)
    outer, *inner = unwrap_arrow_type(tensor)[1][: len(tensor.shape)]
    for dim in reversed(inner):
        items = pa.FixedSizeListArray.from_arrays(items, dim.max)
    mask = flat.is_null() if flat.null_count else None
    return pa.FixedSizeListArray.from_arrays(items, outer.max, mask=mask)


def flat_lists(nested: pa.Array, flat: pa.FixedSizeListType) -> pa.Array:
    """Return the nested lists of tensors as one flat list for each row."""
    items = nested
    for _ in range(len(unwrap_arrow_type(nested.type)[1]) - len(unwrap_arrow_type(flat)[1]) + 1):
        items = items.flatten()  # This leaves out the null rows.
    lists = pa.FixedSizeListArray.from_arrays(items.cast(flat.value_type), type=flat)
    if (valid := validity_of(nested)) is None:
        return lists
    rows = from_numpy(np.cumsum(valid) - 1).buffers()[1]
    return lists.take(
        pa.Array.from_buffers(pa.int64(), len(valid), [from_numpy(valid).buffers()[1], rows])
    )


def columns_of(table: pa.Table | pa.RecordBatch | Batch) -> dict[str, Column]:
    """Return each column of a table by its name."""
    if isinstance(table, Batch):
        return table.columns
    return dict(zip(table.column_names, map(from_arrow, table.columns), strict=True))


def batch_from(table: pa.Table | Batch) -> Batch:
    """Return a table as a batch."""
    return Batch(columns_of(table), len(table))


def validity_of(array: pa.Array) -> Array | None:
    """Return which values are not null, or None if all of them are not."""
    if isinstance(array, pa.UnionArray):  # Its members hold its nulls, which PyArrow 19 overlooks.
        return np.fromiter((value.is_valid for value in array), bool, len(array))
    if not array.null_count:
        return None
    if array.null_count == len(array):
        return np.zeros(len(array), bool)
    return _bits(array.buffers()[0], array.offset, len(array))


def to_numpy(array: pa.Array | pa.ChunkedArray) -> Array:
    """Return the values of a bool or number array, with False or 0 for null."""
    column = from_arrow(array)
    assert isinstance(column, Numbers)
    return column.values if column.validity is None else column.values * column.validity


def from_numpy(values: Array) -> pa.Array:
    """Return a NumPy array of bools or numbers as an Arrow array."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    buffer = pa.py_buffer(np.ascontiguousarray(data))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, buffer])


def from_bytes(values: Sequence[bytes]) -> pa.Array:
    """Return byte strings as an Arrow array."""
    offsets = np.cumsum([0, *map(len, values)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def string_buffers(strings: pa.Array) -> tuple[Array, Array]:
    """Return the offsets and the bytes of a string or binary array."""
    _, offsets, data = strings.buffers()
    if not len(strings):
        return np.zeros(1, np.int32), np.zeros(0, np.uint8)
    bounds = _view(offsets, _OFFSET_TYPES[strings.type], strings.offset, len(strings) + 1)
    return bounds, _view(data, np.uint8, 0, int(bounds[-1]))


@lru_cache(maxsize=256)
def _leaf(kind: pa.DataType) -> tuple[DType, np.dtype[Any] | None]:
    """Return a type's dtype, and the NumPy type that views its buffer if there is one."""
    dtype = from_arrow_type(kind)
    if dtype.is_temporal:
        return dtype, np.dtype(f"int{kind.bit_width}")
    return dtype, dtype.to_numpy if dtype.element_size else None


_PLAIN_NUMBERS = {
    pa.Int32Array: _leaf(pa.int32()),
    pa.Int64Array: _leaf(pa.int64()),
    pa.FloatArray: _leaf(pa.float32()),
    pa.DoubleArray: _leaf(pa.float64()),
}


def _view(buffer: pa.Buffer | None, storage: Any, start: int, count: int) -> Array:
    if not count or buffer is None:
        return np.zeros(0, storage)
    return np.frombuffer(buffer, storage, start + count)[start:]


def _bits(buffer: pa.Buffer | None, start: int, count: int) -> Array:
    skipped = start % 8
    packed = _view(buffer, np.uint8, start // 8, (skipped + count + 7) // 8 if count else 0)
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + count].view(bool)


def _unscaled(array: pa.Array) -> Array:
    width = array.type.byte_width
    if width <= 8:
        return _view(array.buffers()[1], f"int{width * 8}", array.offset, len(array))
    per_value = width // 8
    words = _view(array.buffers()[1], np.int64, array.offset * per_value, len(array) * per_value)
    words = words.reshape(len(array), per_value)
    if (words[:, 1:] == words[:, :1] >> 63).all():
        return words[:, 0]
    return np.array([int.from_bytes(row.tobytes(), "little", signed=True) for row in words], object)


def _from_dictionary(array: pa.DictionaryArray) -> Column:
    # Readers leave codes unchecked. This raises for one that damage has put out of bounds.
    pa.DictionaryArray.from_arrays(array.indices, array.dictionary)
    entries = from_arrow(array.dictionary)
    if not len(entries):
        return from_arrow(pa.nulls(len(array), array.type.value_type))
    if not isinstance(entries, Strings) or entries.codes is not None:
        return from_arrow(array.dictionary_decode())
    codes, validity = to_numpy(array.indices), validity_of(array.indices)
    if entries.validity is not None:
        named = entries.validity[codes]
        validity = named if validity is None else validity & named
    codes = codes.view(np.int64) if codes.dtype == np.uint64 else codes
    return Strings(entries.dtype, entries.strings, codes, validity)


def _from_field(field: pa.Array, parents: Array | None) -> Column:
    """Return a struct's field, with null wherever `parents` says that the struct is null."""
    if parents is None:
        return from_arrow(field)
    field = unwrapped(field)
    if isinstance(field, pa.UnionArray):  # It has no bitmap, and flattening would end the process.
        column = from_arrow(field)
        return replace(column, validity=parents & column.validity)
    kind, bitmap = pa.struct([("", field.type)]), from_numpy(parents).buffers()[1]
    alone = pa.Array.from_buffers(kind, len(field), [bitmap], children=[field])
    return from_arrow(alone.flatten()[0])


def _from_lists(array: pa.Array) -> Lists:
    validity = validity_of(array)
    if not len(array):
        return Lists(np.zeros(1, np.int32), from_arrow(array.values[:0]))
    if isinstance(array, pa.ListViewArray | pa.LargeListViewArray):
        sizes = to_numpy(array.sizes)
        lengths = sizes if validity is None else sizes * validity
        return Lists(offsets_of(lengths), from_arrow(array.flatten()), validity)
    if isinstance(array, pa.FixedSizeListArray):
        offsets = np.arange(array.offset, array.offset + len(array) + 1) * array.type.list_size
    else:
        storage = np.int64 if isinstance(array, pa.LargeListArray) else np.int32
        offsets = _view(array.buffers()[1], storage, array.offset, len(array) + 1)
    items = array.values[int(offsets[0]) : int(offsets[-1])]
    if validity is not None and (lengths := np.diff(offsets))[~validity].any():
        # Arrow lets a null list span items. They belong to no row.
        items = array.flatten()
        offsets = offsets_of(lengths * validity)
    return Lists(offsets - offsets[0] if offsets[0] else offsets, from_arrow(items), validity)


def offsets_of(lengths: Array) -> Array:
    """Return the offsets of lists with these lengths."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def table_of_rows(rows: int) -> pa.Table:
    """Return a table with rows but no columns."""
    return pa.table([pa.nulls(rows)], names=[""]).select([])
