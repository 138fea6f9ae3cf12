"""Merlin's kinds of table, to and from those that merlin-schema takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from merlin._bridge.absent import unsupported
from merlin._bridge.numpy_frames import as_array, without_arrow
from merlin.dag.operator import DataFormats
from merlin.table import NumpyColumn, TensorflowColumn, TensorTable, TorchColumn
from merlin_schema import ColumnSchema, Schema

FRAME = DataFormats.PANDAS_DATAFRAME
_COLUMN_CLASSES = {
    DataFormats.NUMPY_TENSOR_TABLE: NumpyColumn,
    DataFormats.TORCH_TENSOR_TABLE: TorchColumn,
    DataFormats.TF_TENSOR_TABLE: TensorflowColumn,
}
_LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)
ON_HOST = (FRAME, DataFormats.NUMPY_DICT_ARRAY, *_COLUMN_CLASSES)
_ON_A_GPU = unsupported("tables on a GPU", "use merlin_dag.Workflow, or move them to the host")


def format_of(transformable: Any) -> DataFormats:
    """Return the kind of a table."""
    if isinstance(transformable, pd.DataFrame):
        return FRAME
    if isinstance(transformable, Mapping):
        held = _as_table(transformable).column_type
        kind = next((kind for kind, known in _COLUMN_CLASSES.items() if known is held), None)
        if kind is None:
            raise NotImplementedError(_ON_A_GPU)
        is_arrays = held is NumpyColumn and not isinstance(transformable, TensorTable)
        return DataFormats.NUMPY_DICT_ARRAY if is_arrays else kind
    if type(transformable).__module__.startswith("cudf."):
        raise NotImplementedError(_ON_A_GPU)
    raise TypeError(
        "expected a pandas frame, a TensorTable or a dict of arrays, "
        f"not a {type(transformable).__name__}"
    )


def chosen(formats: DataFormats, preferred: DataFormats) -> DataFormats:
    """Return the preferred one of some kinds, or else the first that is on the host."""
    for kind in (preferred, *ON_HOST):
        if kind in formats:
            return kind
    raise NotImplementedError(_ON_A_GPU)


def converted(transformable: Any, formats: DataFormats) -> Any:
    """Return a table as one of some kinds. It stays as it is if it is of one."""
    held = format_of(transformable)
    if (kind := chosen(formats, held)) is held:
        return transformable
    table = TensorTable.from_df(transformable) if held is FRAME else TensorTable(transformable)
    return _as_kind(table, kind)


def in_format_of(example: Any, frame: Any) -> Any:
    """Return a frame as the same kind of table as another."""
    return converted(frame, format_of(example))


def to_frame(transformable: Any) -> Any:
    """Return any table as a pandas frame that NumPy backs."""
    if isinstance(transformable, Mapping):
        return converted(transformable, FRAME)
    frame = without_arrow(transformable)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.StringDtype):
            strings = frame[name].to_numpy(object, na_value=None)
            frame[name] = pd.Series(strings, frame.index, object)
    return frame


def to_native(transformable: Any) -> Any:
    """Return a frame as it is, and any other table in Arrow. As in pandas, NaN means null."""
    if format_of(transformable) is FRAME:
        return transformable
    table = _as_kind(_as_table(transformable), DataFormats.NUMPY_TENSOR_TABLE)
    if len(set((lengths := {name: len(column) for name, column in table.items()}).values())) > 1:
        raise ValueError(f"a graph needs columns of one length, but their rows are {lengths}")
    return pa.table({name: _to_arrow(c.values, c.offsets) for name, c in table.items()})


def from_native(table: Any, kind: DataFormats, schema: Schema) -> Any:
    """Return a frame or an Arrow table as a kind. Lists are dense where `schema` says fixed."""
    if kind is FRAME:
        return to_frame(table)
    columns = zip(table.column_names, table.columns, strict=True)
    arrays = {name: _from_arrow(values, schema.get(name), name) for name, values in columns}
    return _as_kind(TensorTable(arrays, _unsafe=True), kind)


def _as_table(columns: Mapping[str, Any]) -> TensorTable:
    return columns if isinstance(columns, TensorTable) else TensorTable(columns, _unsafe=True)


def _as_kind(table: TensorTable, kind: DataFormats) -> Any:
    if kind is FRAME:
        return table.to_df()
    wanted = _COLUMN_CLASSES.get(kind, NumpyColumn)
    if any(type(column) is not wanted for column in table.values()):
        table = table.as_tensor_type(wanted)
    return table if kind in _COLUMN_CLASSES else table.to_dict()


def _to_arrow(values: Any, offsets: Any) -> Any:
    array = pa.array(values.reshape(-1), from_pandas=True)
    for width in reversed(values.shape[1:]):
        array = pa.FixedSizeListArray.from_arrays(array, width)
    return array if offsets is None else pa.ListArray.from_arrays(offsets, array)


def _from_arrow(values: Any, column: ColumnSchema | None, name: str) -> Any:
    """Return an array, or for ragged lists the pair of values and offsets."""
    levels = []
    while isinstance(values.type, _LIST_TYPES):
        levels.append(pc.list_value_length(values).fill_null(0).to_numpy())
        values = pc.list_flatten(values)
    exact = values.null_count and not pa.types.is_floating(values.type)
    flat = np.array(as_array(values.to_pandas(types_mapper=pd.ArrowDtype)) if exact else values)
    if not levels:
        return flat
    stated = column.shape.list_dims if column and column.is_list else ()
    widths: list[int | None] = [_width(lengths) for lengths in levels]
    for depth, dim in enumerate(stated[: len(levels)]):
        if dim.is_fixed and not len(levels[depth]):
            widths[depth] = dim.min
    outer, *inner = widths
    if None in inner:
        raise ValueError(f"{name!r} has ragged lists within lists, which only a frame can hold")
    flat = flat.reshape(int(levels[0].sum()), *map(int, inner))  # type: ignore[arg-type]
    if stated and stated[0].is_fixed and outer is not None:
        return flat.reshape(len(levels[0]), outer, *flat.shape[1:])
    return flat, np.concatenate([[0], np.cumsum(levels[0])]).astype(levels[0].dtype)


def _width(lengths: Any) -> int | None:
    """Return the length that all lists have, if they have one."""
    return int(lengths.max(initial=0)) if (lengths == lengths[:1]).all() else None
