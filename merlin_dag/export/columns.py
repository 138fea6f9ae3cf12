"""Symbolic counterparts of the column kernels: numbers, nulls, lists, and rows of a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import ColumnSchema, DType, dtype, dtypes
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Structs
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.tensors import (
    OnnxBuilder,
    OnnxTensor,
    full_like,
    gathered,
    guarded,
    like,
    masked,
)


@dataclass(frozen=True, eq=False)
class OnnxColumn:
    """A column as flat tensors. What lies under a null is arbitrary, in a null list too.

    Attributes:
        dtype: The type of the values. Times are int64 counts of their unit, and decimals are
            int64 without their point.
        values: A value for each row, or the elements of all lists.
        valid: For each value, whether it is not null; None if none is null.
        offsets: For lists, where each starts in `values`, and where the last one ends.
        list_valid: For each list, whether it is not null; None if none is null.
    """

    dtype: DType
    values: OnnxTensor
    valid: OnnxTensor | None = None
    offsets: OnnxTensor | None = None
    list_valid: OnnxTensor | None = None

    def with_values(self, values: OnnxTensor) -> "OnnxColumn":
        """Return the same lists and nulls around other values. Their type becomes the column's."""
        kind = dtypes.string if values.dtype.kind == "O" else dtype(values.dtype)
        return replace(self, dtype=kind, values=values)


def storage_of(kind: DType) -> np.dtype[Any]:
    """Return the type of tensor that holds a column's values, or refuse."""
    if kind == dtypes.string:
        return np.dtype(object)
    if kind.is_temporal or (kind.scale is not None and kind.to_arrow.precision <= 18):
        return np.dtype(np.int64)
    if kind.is_integer or kind.is_float or kind == dtypes.boolean:
        return kind.to_numpy
    raise NotImplementedError(f"ONNX has no tensor for {kind}; cast it to numbers or strings")


def array_of(column: Any) -> Array:
    """Return the values of a column of scalars as its tensor holds them."""
    storage = storage_of(column.dtype)
    if isinstance(column, Numbers):
        return column.values.astype(storage, copy=False)
    return np.array(as_arrow(column).fill_null("").to_pylist(), object)


def numbers(column: OnnxColumn) -> OnnxTensor:
    """Return a column's values as bools, integers or floats. Decimals become floats."""
    if column.dtype.scale is None:
        return column.values
    return column.values.astype(np.float64) / 10.0**column.dtype.scale


def converted(column: OnnxColumn, wanted: ColumnSchema) -> OnnxColumn:
    """Return numbers in another type. Floats round; an integer that would change fails."""
    if column.dtype == wanted.dtype:
        return column
    if not all(kind.is_integer or kind.is_float for kind in (column.dtype, wanted.dtype)):
        raise NotImplementedError(f"`{wanted.name}` is {column.dtype}; cast it to {wanted.dtype}")
    column = compacted(column)
    given = masked(column.valid, column.values, 0)
    values = given.astype(storage_of(wanted.dtype))
    if wanted.dtype.is_integer:
        signs = (given < 0) == (values < 0)
        same = signs & (values.astype(given.dtype) == given)
        values = guarded(values, same, f"a value of {wanted.name!r} is no {wanted.dtype}")
    return column.with_values(values)


def present(column: OnnxColumn) -> OnnxTensor | None:
    """Return which values are neither null nor NaN, or None if that is known of all."""
    if not column.dtype.is_float:
        return column.valid
    is_number = ~column.values.op("IsNaN")
    return is_number if column.valid is None else column.valid & is_number


def rank(values: OnnxTensor, edges: Array) -> OnnxTensor:
    """Return how many of the rising `edges` are at or below each value."""
    if not len(edges):
        return full_like(values, 0, np.int64)
    if len(edges) <= 64:
        reached = values.op("Unsqueeze", [1]).op("GreaterOrEqual", edges)
        return reached.astype(np.int64).op("ReduceSum", [1], keepdims=0)
    # A binary search, whose memory does not grow with the edges. The last one is repeated.
    bits, count = len(edges).bit_length(), like(values, 0, np.int64)
    table = like(values, np.pad(edges, (1, 2**bits - len(edges)), "edge"))
    for bit in reversed(range(bits)):
        tried = count + 2**bit
        reached = values >= table.op("Gather", tried)
        count = reached.where(tried, count)
    return count.op("Min", len(edges))


def blank(storage: np.dtype[Any]) -> Any:
    """Return what a null is in an output tensor."""
    return {"O": "", "f": np.nan}.get(storage.kind, 0)


def take(values: pa.Array | pa.ChunkedArray, rows: OnnxTensor) -> OnnxColumn:
    """Return rows of a constant column, which may hold lists. Row -1 is null."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    table = from_arrow(pa.chunked_array([*chunks, pa.nulls(1, values.type)]))
    if not isinstance(table, Lists):
        return _gathered(table, rows)
    starts, lengths = (
        gathered(a.astype(np.int64), rows) for a in (table.offsets[:-1], table.lengths)
    )
    offsets, positions = runs(starts, lengths)
    items = _gathered(table.items, positions)
    return replace(items, offsets=offsets, list_valid=gathered(table.validity, rows))


def spans(column: OnnxColumn) -> tuple[OnnxTensor, OnnxTensor]:
    """Return where each list starts, and its length. That of a null list is 0."""
    assert column.offsets is not None
    starts = column.offsets.op("Slice", [0], [-1])
    lengths = column.offsets.op("Slice", [1], [2**62]) - starts
    return starts, masked(column.list_valid, lengths, 0)


def runs(starts: OnnxTensor, lengths: OnnxTensor) -> tuple[OnnxTensor, OnnxTensor]:
    """Return the offsets of lists of these lengths, and `start, start + 1, ...` for each."""
    ends = lengths.op("CumSum", 0)
    offsets = like(ends, [0]).op("Concat", ends, axis=0)
    total = offsets.op("Gather", -1)
    # An element's row is the number of lists that end at or before it.
    zeros = like(total, 0).op("Expand", total.op("Add", [1]))
    ones = full_like(ends, 1, np.int64)
    endings = zeros.op("ScatterElements", ends, ones, reduction="add")
    rows = endings.op("CumSum", 0).op("Slice", [0], [-1])
    shifts = starts - (ends - lengths)
    return offsets, like(total, 0).op("Range", total, 1) + shifts.op("Gather", rows)


def sliced(column: OnnxColumn, starts: OnnxTensor, lengths: OnnxTensor) -> OnnxColumn:
    """Return a list for each row, of a run of the column's values."""
    offsets, positions = runs(starts, lengths)
    valid = None if column.valid is None else column.valid.op("Gather", positions)
    values = column.values.op("Gather", positions)
    return replace(column, values=values, valid=valid, offsets=offsets)


def compacted(column: OnnxColumn) -> OnnxColumn:
    """Return a column whose null lists are empty, so that every value is one that counts."""
    return column if column.list_valid is None else sliced(column, *spans(column))


def even_offsets(onnx: OnnxBuilder, width: int) -> OnnxTensor:
    """Return the offsets of lists that all have one length."""
    count = onnx.rows.op("Gather", 0) + 1
    return like(count, 0).op("Range", count, 1) * width


def padded(
    onnx: OnnxBuilder,
    column: OnnxColumn,
    starts: OnnxTensor,
    lengths: OnnxTensor,
    width: int,
    fill: Any,
    left: bool = False,
) -> OnnxColumn:
    """Return a run of values for each row, filled up to one length on the right or the left."""
    starts, lengths = (tensor.op("Unsqueeze", [1]) for tensor in (starts, lengths))
    places = like(starts, 0).op("Range", width, 1)
    if left:
        places = places - width + lengths
    inside = places >= 0 if left else places < lengths
    positions = inside.where(starts + places, -1).op("Reshape", [-1])

    def placed(tensor: OnnxTensor, last: Any) -> OnnxTensor:
        return tensor.op("Concat", [last], axis=0).op("Gather", positions)

    valid = None if column.valid is None else placed(column.valid, True)
    return OnnxColumn(column.dtype, placed(column.values, fill), valid, even_offsets(onnx, width))


def _gathered(table: Column, rows: OnnxTensor) -> OnnxColumn:
    if isinstance(table, Lists | Structs):
        raise NotImplementedError("ONNX has no tensor for structs or lists of lists; leave it out")
    valid = None if table.validity is None else gathered(table.validity, rows)
    return OnnxColumn(table.dtype, gathered(array_of(table), rows), valid)
