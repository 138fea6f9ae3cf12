"""The one place that converts cuDF's data. None of it has run on a GPU yet.

It is written against the source of cuDF and pylibcudf 26.4 and 26.10, and uses their public API
alone. Bools, numbers, timestamps, durations and lists of those stay on the device. The rest goes
through Arrow.
"""

from collections.abc import Sequence
from typing import Any

import cudf
import cupy
import numpy as np
import pyarrow as pa
import pylibcudf as plc

from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, is_on_device
from merlin_schema.arrays.export import as_arrow, for_cudf
from merlin_schema.arrays.selection import leaves_of, runs, take
from merlin_schema.model.dtype import DType, ElementType, from_arrow_type

_UNITS = {"SECONDS": "s", "MILLISECONDS": "ms", "MICROSECONDS": "us", "NANOSECONDS": "ns"}
_ARROW_TYPES = {
    "BOOL8": pa.bool_(),
    "FLOAT32": pa.float32(),
    "FLOAT64": pa.float64(),
    **{
        f"{sign}INT{bits}": pa.type_for_alias(f"{sign.lower()}int{bits}")
        for sign in ("", "U")
        for bits in (8, 16, 32, 64)
    },
    **{f"TIMESTAMP_{name}": pa.timestamp(unit) for name, unit in _UNITS.items()},
    **{f"DURATION_{name}": pa.duration(unit) for name, unit in _UNITS.items()},
}


def from_series(series: Any) -> Column | pa.ChunkedArray:
    """Return a series as a column that shares its memory, or else in Arrow."""
    column = leaf = series.to_pylibcudf()[0]
    while leaf.type().id() == plc.TypeId.LIST:
        leaf = leaf.list_view().child()
    kind = _ARROW_TYPES.get(leaf.type().id().name)
    if kind is None or isinstance(series.dtype, cudf.CategoricalDtype):
        return pa.chunked_array([_in_arrow(series)])
    # pandas' own dtype has the zone, and its Arrow dtype has it inside. The values are in UTC.
    zone = getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "tz", None)
    return _from_plc(column, from_arrow_type(pa.timestamp(kind.unit, str(zone)) if zone else kind))


def to_frame(table: Batch | pa.Table) -> Any:
    """Return a table as a frame with memory of its own."""
    if isinstance(table, Batch):
        series = {name: _series(name, column) for name, column in table.columns.items()}
    else:
        series = {name: _from_arrow(name, table[name]) for name in table.column_names}
    return cudf.DataFrame(series) if series else cudf.DataFrame(index=cudf.RangeIndex(len(table)))


def read_row_groups(path: str, groups: Sequence[int], names: Sequence[str]) -> dict[str, Any]:
    """Return some columns of a local Parquet file, decoded on the device."""
    frame = cudf.read_parquet(
        path,
        columns=list(names),
        row_groups=[list(groups)],
        use_pandas_metadata=False,
        dataset_kwargs={"partitioning": None},  # Else it makes columns of the folders' names.
    )
    return {name: from_series(frame[name]) for name in names}


def _in_arrow(series: Any) -> pa.Array:
    """cuDF gives Arrow's null type for strings, lists and structs without values, at any depth."""
    array, held = series.to_arrow(), series.dtype
    is_untyped = array.type == pa.null()
    if isinstance(held, cudf.ListDtype | cudf.StructDtype):
        kind = held.to_arrow()
    else:
        kind = getattr(held, "pyarrow_dtype", pa.string() if is_untyped else array.type)
    return pa.nulls(len(array), kind) if is_untyped else array.cast(kind)


def _from_plc(column: Any, leaf: DType) -> Column:
    validity = _view(plc.unary.is_valid(column), bool) if column.null_count() else None
    if column.type().id() != plc.TypeId.LIST:
        return Numbers(
            leaf, _view(column, np.int64 if leaf.is_temporal else leaf.to_numpy), validity
        )
    lists, first = column.list_view(), column.offset()
    if not column.size():  # It need not have any offsets.
        return Lists(
            cupy.zeros(1, np.int64), _from_plc(plc.copying.empty_like(lists.child()), leaf)
        )
    stored = _ARROW_TYPES[lists.offsets().type().id().name]
    offsets = _view(lists.offsets(), f"int{stored.bit_width}")[first : first + column.size() + 1]
    result = Lists(offsets - offsets[:1], _from_plc(lists.get_sliced_child(), leaf), validity)
    if validity is None or not result.lengths[~validity].any():
        return result
    offsets, kept = runs(result.offsets[:-1], result.lengths * validity)  # A null list spans items.
    return Lists(offsets, take(result.items, kept), validity)


def _view(column: Any, storage: Any) -> Array:
    """Return a column's values, whatever is null, as an array that keeps the column alive."""
    if not column.size():
        return cupy.zeros(0, storage)
    width = np.dtype(storage).itemsize
    size = (column.offset() + column.size()) * width
    memory = cupy.cuda.UnownedMemory(column.data().ptr, size, column)
    start = cupy.cuda.MemoryPointer(memory, column.offset() * width)
    return cupy.ndarray((column.size(),), storage, start)


def _series(name: str, column: Column) -> Any:
    leaves = leaves_of(column)
    if not (
        isinstance(leaves, Numbers)
        and is_on_device(leaves.values)
        and len(leaves)
        and leaves.dtype.element_type not in (ElementType.Date, ElementType.Time)
    ):
        return _from_arrow(name, as_arrow(column))
    series = cudf.Series.from_pylibcudf(_to_plc(column))
    return _in_zone(series, column.dtype.zone if isinstance(column, Numbers) else None)


def _from_arrow(name: str, values: pa.Array | pa.ChunkedArray) -> Any:
    if zone := getattr(values.type, "tz", None):
        values = values.cast(pa.timestamp(values.type.unit))
    array = for_cudf(pa.table([values], [name]))[0].combine_chunks()
    return _in_zone(cudf.Series.from_arrow(array), zone)


def _in_zone(series: Any, zone: str | None) -> Any:
    return series.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else series


def _to_plc(column: Any) -> Any:
    mask, nulls = None, 0
    if column.validity is not None:
        mask, nulls = plc.transform.bools_to_mask(_flat(column.validity, bool, pa.bool_()))
    if isinstance(column, Lists):
        if len(column.items) >= 2**31:
            raise ValueError("a batch holds 2^31 list items or more; use smaller partitions")
        children = [_flat(column.offsets, np.int32, pa.int32()), _to_plc(column.items)]
        kind = plc.DataType(plc.TypeId.LIST)
        return plc.Column(kind, len(column), None, mask, nulls, 0, children)
    kind, storage = column.dtype.to_arrow, column.values.dtype
    if kind == pa.float16():
        kind, storage = pa.float32(), np.float32
    elif column.dtype.is_temporal:
        kind, storage = pa.timestamp(kind.unit) if column.dtype.zone else kind, np.int64
    return _flat(column.values, storage, kind, mask, nulls)


def _flat(values: Array, storage: Any, kind: pa.DataType, mask: Any = None, nulls: int = 0) -> Any:
    data = plc.gpumemoryview(values.astype(storage, order="C"))
    cupy.cuda.get_current_stream().synchronize()  # cuDF reads it on a stream of its own.
    return plc.Column(plc.DataType.from_arrow(kind), len(values), data, mask, nulls, 0, [])
