"""Converting Arrow, pandas, Polars and cuDF tables and dicts of arrays to columns."""

import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import (
    Column,
    Lists,
    Numbers,
    arrow_type_of,
    is_on_device,
    namespace_of,
    to_host,
)
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.libraries import is_from as is_from
from merlin_schema.arrays.selection import leaves_of
from merlin_schema.arrays.streams import is_stream, stream_of
from merlin_schema.model.dtype import dtype
from merlin_schema.model.logical_types import INT96_ATTR, SPARK_INT96, is_int96

VALUES_SUFFIX, OFFSETS_SUFFIX = "__values", "__offsets"
_DEEPEST = 100


class NoArrowTypeError(TypeError):
    """A column's values have no Arrow type. The message says what they are."""


@contextmanager
def naming_column(name: str) -> Iterator[None]:
    """Turn a `NoArrowTypeError` into a `TypeError` that names the column."""
    try:
        yield
    except NoArrowTypeError as error:
        cause = f": {error.__cause__}" if error.__cause__ else ""
        raise TypeError(f"column {name!r} holds {error}{cause}") from None


def device_library(data: Any) -> Literal["cudf", "cupy"] | None:
    """Return the GPU library that holds `data`, if any of it is on a device."""
    if isinstance(data, Mapping):
        has_devices = "cupy" in sys.modules or "torch" in sys.modules
        return "cupy" if has_devices and any(map(_stays_on_device, data.values())) else None
    return "cudf" if is_from(data, "cudf", "DataFrame") else None


def rereadable(data: Any) -> Any:
    """Return a lazy source or a stream as one Arrow table, and other data as it is."""
    return pa.concat_tables(stream_of(data).tables()) if is_stream(data) else data


def with_index_as_columns(frame: Any) -> Any:
    """Return a frame with the named levels of its index among the columns, as they are data."""
    index = getattr(frame, "index", None)
    names = getattr(index, "names", None) or [getattr(index, "name", None)]
    named = [name for name in names if name is not None and name not in frame.columns]
    if not named:
        return frame
    return frame.reset_index() if named == list(names) else frame.reset_index(named)


def named_columns(data: Any, index: bool = True) -> tuple[list[tuple[str, Any]], int]:
    """Return a table's columns, not yet converted, with their names; and its number of rows.

    With `index`, the named levels of a frame's index count as columns.
    """
    if isinstance(data, Batch):
        return list(data.columns.items()), data.rows
    if is_from(data, "pandas", "DataFrame") or is_from(data, "cudf", "DataFrame"):
        frame = with_index_as_columns(data) if index else data
        named = [(str(name), series) for name, series in frame.items()]
        return _with_int96(named, getattr(data, "attrs", {}).get(INT96_ATTR, ())), len(data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if is_from(data, "polars", "DataFrame"):
        return [(series.name, series) for series in data], len(data)
    if not isinstance(data := rereadable(data), pa.Table | pa.RecordBatch):
        raise TypeError(
            f"expected a table, a frame or a dict of arrays, not a {type(data).__name__}; "
            "for files and Dask frames use merlin_io.Dataset"
        )
    named = list(zip(data.schema.names, data.columns, strict=True))
    return _with_int96(named, [f.name for f in data.schema if f.metadata and is_int96(f)]), len(
        data
    )


def _with_int96(named: list[tuple[str, Any]], names: Collection[str]) -> list[tuple[str, Any]]:
    """Give the columns that `Dataset` read from Spark's INT96 that type again."""
    for at, (name, values) in enumerate(named) if names else ():
        if name in names and (array := to_arrow(values)).type == SPARK_INT96.storage_type:
            named[at] = name, SPARK_INT96.wrap_array(array)
    return named


def converted(values: Any) -> Column | pa.ChunkedArray:
    """Return one of `named_columns`: arrays of numbers where they are, the rest in Arrow."""
    if isinstance(values, _Ragged):
        return values.converted()
    if isinstance(values, Column):
        return values
    if is_from(values, "cudf", "Series"):
        from merlin_schema.arrays.cudf_frames import from_series

        return from_series(values)
    values = _from_torch(values)
    if is_on_device(values) or (isinstance(values, np.ndarray) and values.dtype.kind in "biuf"):
        return _from_numbers(values)
    return to_arrow(values)


def held_type(values: Any, column: Column) -> pa.DataType:
    """Return the Arrow type of one of `named_columns`, given what `converted` made of it."""
    if isinstance(values, _Ragged) and isinstance(column, Lists):
        return pa.list_(held_type(values.values, column.items))
    sizes = getattr(values, "shape", ())[1:]
    kind = arrow_type_of(leaves_of(column) if sizes else column)
    for size in reversed(sizes):
        kind = pa.list_(kind, size or -1)  # Arrow has no fixed lists of length 0.
    return kind


def to_arrow(values: Any) -> pa.ChunkedArray:
    """Return a series, an array or a sequence as an Arrow array."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if isinstance(values, Column):
        return pa.chunked_array([as_arrow(values)])
    if is_from(values, "cudf", "Series"):
        return to_arrow(converted(values))
    if isinstance(values, _Ragged):
        lists = pa.LargeListArray.from_arrays(
            to_host(values.offsets), to_arrow(values.values).combine_chunks()
        )
        return pa.chunked_array([lists])
    values = to_host(_from_torch(values))
    try:
        array = _to_arrow(values)
    except UnicodeError as e:
        raise NoArrowTypeError("text that is not valid Unicode") from e
    except (ValueError, TypeError, pa.ArrowNotImplementedError, OverflowError) as e:
        if (kind := str(getattr(values, "dtype", "object"))).lower() != "object":
            raise NoArrowTypeError(f"{kind} (a type that Arrow lacks)") from None
        found = (
            "oversized integers" if type(e) is OverflowError else "Python objects of no single type"
        )
        raise NoArrowTypeError(found) from e
    if array.type.num_fields and _is_too_deep(array.type):
        raise NoArrowTypeError(f"lists or structs more than {_DEEPEST} deep")
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def _is_too_deep(kind: pa.DataType) -> bool:
    """JSON can nest deeper than our functions on columns can recurse."""
    level = [kind]
    for _ in range(_DEEPEST + 1):
        if not (level := [t.field(at).type for t in level for at in range(t.num_fields)]):
            return False
    return True


def _to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array):
        return values
    if is_from(values, "polars", "Series"):
        if values.dtype.is_object():  # Arrow would get the objects' addresses.
            return _from_objects(values.to_list())
        return values.to_frame().to_arrow().column(0)
    if is_from(values, "pandas", "Series"):
        if hasattr(values, "sparse"):
            return _to_arrow(values.sparse.to_dense())
        if values.dtype != object:
            return pa.Array.from_pandas(values)
        # NaN marks a missing cell, but inside a list it is a number.
        cells = np.where(values.isna().to_numpy(), None, values.to_numpy())
        try:
            return _from_objects(cells)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Perhaps pandas' NA inside a list.
            return pa.array(cells, from_pandas=True)
    if isinstance(values, np.ndarray) and not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if isinstance(values, np.ndarray) and values.ndim > 1:
        items = _to_arrow(values.reshape(-1, *values.shape[2:]))
        if not values.shape[1]:  # Arrow has no fixed lists of length 0.
            return pa.ListArray.from_arrays(np.zeros(len(values) + 1, np.int32), items)
        return pa.FixedSizeListArray.from_arrays(items, values.shape[1])
    return _from_objects(values)


def _from_objects(values: Any) -> pa.Array | pa.ChunkedArray:
    try:
        return pa.array(values)
    except OverflowError:
        return pa.array(values, pa.uint64())


def _from_torch(tensor: Any) -> Any:
    """Return a torch tensor as a NumPy or CuPy array, and anything else as it is."""
    if not is_from(tensor, "torch", "Tensor"):
        return tensor
    tensor = tensor.detach()
    tensor = tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor
    if _stays_on_device(tensor):  # Not yet run on a GPU.
        return import_module("cupy").from_dlpack(tensor)
    return tensor.cpu().numpy()


def _stays_on_device(array: Any) -> bool:
    if is_from(array, "torch", "Tensor"):
        return bool(array.is_cuda) and find_spec("cupy") is not None
    return is_on_device(array)


def _from_numbers(array: Any) -> Column:
    if array.ndim > 1:
        rows, width = array.shape[:2]
        items = _from_numbers(array.reshape(rows * width, *array.shape[2:]))
        return Lists(namespace_of(array).arange(rows + 1, dtype=np.int64) * width, items)
    validity = None
    if is_from(array, "numpy.ma", "MaskedArray"):
        array, validity = array.data, ~np.ma.getmaskarray(array)
    native = array.astype(array.dtype.newbyteorder("="), copy=False)
    return Numbers(dtype(native.dtype), native, validity)


class _Ragged:
    """A list column that a dict holds as values and offsets."""

    def __init__(self, name: str, values: Any, offsets: Any) -> None:
        values, offsets = _from_torch(values), _from_torch(offsets)
        offsets = offsets if is_on_device(offsets) else np.asarray(offsets)
        self.values, self.offsets = values, array_moved_to(offsets, namespace_of(values))
        if not _are_offsets(self.offsets, len(values)):
            raise ValueError(
                f"the offsets of {name!r} must be whole numbers that start at 0, never fall, "
                f"and end at its number of values, {len(values)}"
            )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def converted(self) -> Lists:
        items = converted(self.values)
        items = from_arrow(items) if isinstance(items, pa.ChunkedArray) else items
        offsets = array_moved_to(self.offsets, common_namespace([items]))
        return Lists(offsets.astype(np.int64, copy=False), items)


def _are_offsets(offsets: Any, count: int) -> bool:
    if offsets.ndim != 1 or offsets.dtype.kind not in "iu" or not len(offsets):
        return False
    return bool(offsets[0] == 0 and offsets[-1] == count and (offsets[1:] >= offsets[:-1]).all())


def _from_mapping(data: Mapping[Any, Any]) -> tuple[list[tuple[str, Any]], int]:
    columns = []
    for key, values in data.items():
        name = str(key)
        if isinstance(values, str | bytes) or not hasattr(values, "__len__") or _is_scalar(values):
            raise TypeError(f"{name!r} holds a single value; give an array with one for each row")
        stem = name.removesuffix(VALUES_SUFFIX).removesuffix(OFFSETS_SUFFIX)
        if stem == name or not {stem + VALUES_SUFFIX, stem + OFFSETS_SUFFIX} <= data.keys():
            columns.append((name, values))
        elif name.endswith(VALUES_SUFFIX):
            columns.append((stem, _Ragged(stem, values, data[stem + OFFSETS_SUFFIX])))
    rows = len(columns[0][1]) if columns else 0
    for name, values in columns:
        if len(values) != rows:
            raise ValueError(f"{name!r} has {len(values)} rows, but {columns[0][0]!r} has {rows}")
    return columns, rows


def _is_scalar(values: Any) -> bool:
    return getattr(values, "ndim", 1) == 0
