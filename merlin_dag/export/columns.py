"""Symbolic counterparts of the column kernels: numbers, nulls, lists, and rows of a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import ColumnSchema, DType, dtype, dtypes
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Structs
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.tensors import OnnxBuilder, OnnxTensor


@dataclass(frozen=True)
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


def numbers(onnx: OnnxBuilder, column: OnnxColumn) -> OnnxTensor:
    """Return a column's values as bools, integers or floats. Decimals become floats."""
    if column.dtype.scale is None:
        return column.values
    return onnx.op("Div", onnx.cast(column.values, np.float64), 10.0**column.dtype.scale)


def converted(onnx: OnnxBuilder, column: OnnxColumn, wanted: ColumnSchema) -> OnnxColumn:
    """Return numbers in another type. Floats round; an integer that would change fails."""
    if column.dtype == wanted.dtype:
        return column
    if not all(kind.is_integer or kind.is_float for kind in (column.dtype, wanted.dtype)):
        raise NotImplementedError(f"`{wanted.name}` is {column.dtype}; cast it to {wanted.dtype}")
    column = compacted(onnx, column)
    given = onnx.where(column.valid, column.values, 0)
    values = onnx.cast(given, storage_of(wanted.dtype))
    if wanted.dtype.is_integer:
        signs = onnx.op("Equal", onnx.op("Less", given, 0), onnx.op("Less", values, 0))
        same = onnx.op("And", signs, onnx.op("Equal", onnx.cast(values, given.dtype), given))
        values = onnx.checked(values, same, f"a value of {wanted.name!r} is no {wanted.dtype}")
    return column.with_values(values)


def present(onnx: OnnxBuilder, column: OnnxColumn) -> OnnxTensor | None:
    """Return which values are neither null nor NaN, or None if that is known of all."""
    if not column.dtype.is_float:
        return column.valid
    return onnx.all_of(column.valid, onnx.op("Not", onnx.op("IsNaN", column.values)))


def between(onnx: OnnxBuilder, values: OnnxTensor, low: Any, high: Any) -> OnnxTensor:
    """Return which values are from `low` to `high`."""
    above, below = onnx.op("GreaterOrEqual", values, low), onnx.op("LessOrEqual", values, high)
    return onnx.op("And", above, below)


def rank(onnx: OnnxBuilder, values: OnnxTensor, edges: Array) -> OnnxTensor:
    """Return how many of the rising `edges` are at or below each value."""
    if not len(edges):
        return onnx.full(0, np.int64, values)
    if len(edges) <= 64:
        reached = onnx.op("GreaterOrEqual", onnx.op("Unsqueeze", values, [1]), edges)
        return onnx.op("ReduceSum", onnx.cast(reached, np.int64), [1], keepdims=0)
    # A binary search, whose memory does not grow with the edges. The last one is repeated.
    bits, count = len(edges).bit_length(), onnx.constant(0)
    table = onnx.constant(np.pad(edges, (1, 2**bits - len(edges)), "edge"))
    for bit in reversed(range(bits)):
        tried = onnx.op("Add", count, 2**bit)
        reached = onnx.op("GreaterOrEqual", values, onnx.op("Gather", table, tried))
        count = onnx.op("Where", reached, tried, count)
    return onnx.op("Min", count, len(edges))


def blank(storage: np.dtype[Any]) -> Any:
    """Return what a null is in an output tensor."""
    return {"O": "", "f": np.nan}.get(storage.kind, 0)


def take(onnx: OnnxBuilder, values: pa.Array | pa.ChunkedArray, rows: OnnxTensor) -> OnnxColumn:
    """Return rows of a constant column, which may hold lists. Row -1 is null."""
    chunks = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    table = from_arrow(pa.chunked_array([*chunks, pa.nulls(1, values.type)]))
    if not isinstance(table, Lists):
        return _gathered(onnx, table, rows)
    starts, lengths = (
        onnx.op("Gather", a.astype(np.int64), rows) for a in (table.offsets[:-1], table.lengths)
    )
    offsets, positions = runs(onnx, starts, lengths)
    items = _gathered(onnx, table.items, positions)
    return replace(items, offsets=offsets, list_valid=onnx.op("Gather", table.validity, rows))


def spans(onnx: OnnxBuilder, column: OnnxColumn) -> tuple[OnnxTensor, OnnxTensor]:
    """Return where each list starts, and its length. That of a null list is 0."""
    starts = onnx.op("Slice", column.offsets, [0], [-1])
    lengths = onnx.op("Sub", onnx.op("Slice", column.offsets, [1], [2**62]), starts)
    return starts, onnx.where(column.list_valid, lengths, 0)


def runs(
    onnx: OnnxBuilder, starts: OnnxTensor, lengths: OnnxTensor
) -> tuple[OnnxTensor, OnnxTensor]:
    """Return the offsets of lists of these lengths, and `start, start + 1, ...` for each."""
    ends = onnx.op("CumSum", lengths, 0)
    offsets = onnx.op("Concat", [0], ends, axis=0)
    total = onnx.op("Gather", offsets, -1)
    # An element's row is the number of lists that end at or before it.
    zeros = onnx.op("Expand", 0, onnx.op("Add", total, [1]))
    ones = onnx.full(1, np.int64, ends)
    endings = onnx.op("ScatterElements", zeros, ends, ones, reduction="add")
    rows = onnx.op("Slice", onnx.op("CumSum", endings, 0), [0], [-1])
    shifts = onnx.op("Sub", starts, onnx.op("Sub", ends, lengths))
    return offsets, onnx.op("Add", onnx.op("Range", 0, total, 1), onnx.op("Gather", shifts, rows))


def sliced(
    onnx: OnnxBuilder, column: OnnxColumn, starts: OnnxTensor, lengths: OnnxTensor
) -> OnnxColumn:
    """Return a list for each row, of a run of the column's values."""
    offsets, positions = runs(onnx, starts, lengths)
    valid = column.valid and onnx.op("Gather", column.valid, positions)
    values = onnx.op("Gather", column.values, positions)
    return replace(column, values=values, valid=valid, offsets=offsets)


def compacted(onnx: OnnxBuilder, column: OnnxColumn) -> OnnxColumn:
    """Return a column whose null lists are empty, so that every value is one that counts."""
    return sliced(onnx, column, *spans(onnx, column)) if column.list_valid else column


def even_offsets(onnx: OnnxBuilder, width: int) -> OnnxTensor:
    """Return the offsets of lists that all have one length."""
    count = onnx.op("Add", onnx.op("Gather", onnx.rows, 0), 1)
    return onnx.op("Mul", onnx.op("Range", 0, count, 1), width)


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
    starts, lengths = (onnx.op("Unsqueeze", tensor, [1]) for tensor in (starts, lengths))
    places = onnx.op("Range", 0, width, 1)
    if left:
        places = onnx.op("Add", onnx.op("Sub", places, width), lengths)
    inside = onnx.op("GreaterOrEqual", places, 0) if left else onnx.op("Less", places, lengths)
    positions = onnx.op("Where", inside, onnx.op("Add", starts, places), -1)
    positions = onnx.op("Reshape", positions, [-1])

    def gathered(tensor: OnnxTensor, last: Any) -> OnnxTensor:
        return onnx.op("Gather", onnx.op("Concat", tensor, [last], axis=0), positions)

    valid = column.valid and gathered(column.valid, True)
    return OnnxColumn(column.dtype, gathered(column.values, fill), valid, even_offsets(onnx, width))


def _gathered(onnx: OnnxBuilder, table: Column, rows: OnnxTensor) -> OnnxColumn:
    if isinstance(table, Lists | Structs):
        raise NotImplementedError("ONNX has no tensor for structs or lists of lists; leave it out")
    valid = None if table.validity is None else onnx.op("Gather", table.validity, rows)
    return OnnxColumn(table.dtype, onnx.op("Gather", array_of(table), rows), valid)
