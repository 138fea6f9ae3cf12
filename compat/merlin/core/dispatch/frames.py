"""Making, joining and reading pandas frames. `device` and `like_df` have no effect."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from merlin._bridge.absent import unsupported
from merlin._bridge.numpy_frames import as_array, without_arrow
from merlin.core.dispatch import lists


def get_lib() -> Any:
    """Return the library of frames, which is pandas."""
    return pd


def make_df(_like_df: Any = None, device: Any = None) -> Any:
    """Return a frame of this data."""
    return pd.DataFrame(_like_df)


def make_series(_like_ser: Any = None, device: Any = None) -> Any:
    """Return a series of this data."""
    return pd.Series(_like_ser)


def nullable_series(data: Any, like_df: Any, dtype: Any) -> Any:
    """Return a series in the pandas type that holds both `dtype` and nulls."""
    return pd.Series(data, dtype=pd.array(np.empty(0, dtype)).dtype)


def is_dataframe_object(x: Any) -> bool:
    """Return whether `x` is a frame."""
    return isinstance(x, pd.DataFrame)


def is_series_object(x: Any) -> bool:
    """Return whether `x` is a series."""
    return isinstance(x, pd.Series)


def is_cpu_object(x: Any) -> bool:
    """Return whether `x` is a frame or a series of pandas."""
    return isinstance(x, pd.DataFrame | pd.Series)


def is_string_dtype(dtype: Any) -> bool:
    """Return whether a type is for strings, as `object` is."""
    return bool(pd.api.types.is_string_dtype(dtype))


def series_has_nulls(s: Any) -> bool:
    """Return whether any row is null."""
    return bool(s.isna().any())


def add_to_series(series: Any, to_add: Any, prepend: bool = True) -> Any:
    """Return a series with values added at its start, or else at its end."""
    parts = [pd.Series(to_add), series]
    return pd.concat(parts if prepend else parts[::-1])


def hex_to_int(s: Any, dtype: Any = None) -> Any:
    """Return hexadecimal text as nullable int32, in which `ffffffff` is -1."""
    numbers = [None if pd.isna(text) or not text else _signed_32(text) for text in s]
    return pd.Series(numbers, index=s.index, name=s.name, dtype="Int32").astype(dtype or "Int32")


def _signed_32(text: str) -> int:
    number = int(text, 16)
    if not 0 <= number < 2**32:
        raise ValueError(f"the hexadecimal value {text!r} does not fit 32 bits")
    return number - 2**32 if number >= 2**31 else number


def concat(objs: Sequence[Any], **kwargs: Any) -> Any:
    """Return the rows of frames or series, one after another."""
    return pd.concat(objs, **kwargs)


def concat_columns(args: Sequence[Any]) -> Any:
    """Return frames, or dicts or tables of columns, side by side.

    Rows are paired by position, and a shorter frame is filled with NaN.
    """
    if len(args) == 1:
        return args[0]
    if not args or is_cpu_object(args[0]):
        return pd.concat([frame.reset_index(drop=True) for frame in args], axis=1)
    return type(args[0])({name: column for part in args for name, column in part.items()})


def df_from_dict(col_dict: Mapping[str, Any]) -> Any:
    """Return arrays as a frame. A list column is a pair, two suffixed keys or a dense array."""
    columns = {}
    for name, values in lists.group_values_offsets(col_dict).items():
        if isinstance(values, tuple):
            columns[name] = lists.create_multihot_col(values[1], values[0])
        elif (array := as_array(values)).ndim > 1:
            columns[name] = pd.Series(list(array), dtype=object)
        else:
            columns[name] = pd.Series(array, dtype=object if array.dtype.kind in "OU" else None)
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise ValueError(f"columns of {sorted(lengths)} rows make no frame")
    return pd.DataFrame(columns)


def dict_from_df(df: Any) -> dict[str, Any]:
    """Return a frame as arrays, with the keys `x__values` and `x__offsets` for a list `x`."""
    return lists.ungroup_values_offsets({name: arrays_of(series) for name, series in df.items()})


def arrays_of(series: Any) -> Any:
    """Return a series as an array, or if it holds lists as the pair of values and offsets."""
    if lists.is_list_dtype(series):
        return tuple(map(as_array, lists.pull_apart_list(series)))
    return as_array(series)


def to_arrow(x: Any) -> Any:
    """Return a frame as an Arrow table, without its index."""
    return pa.Table.from_pandas(x, preserve_index=False)


def convert_data(
    x: Any, cpu: bool = True, to_collection: bool | None = None, npartitions: int = 1
) -> Any:
    """Return data as a pandas frame, or as a Dask frame if it is one or if `to_collection` says."""
    if not cpu:
        raise NotImplementedError(unsupported("frames on a GPU", "use cudf.from_pandas"))
    if hasattr(x, "map_partitions"):
        return x
    frame = x if is_cpu_object(x) else without_arrow(x)
    if not to_collection:
        return frame
    # Dask would turn lists into strings.
    with import_module("dask").config.set({"dataframe.convert-string": False}):
        return import_module("dask.dataframe").from_pandas(frame, npartitions, sort=False)


def read_dispatch(
    df: Any = None, cpu: bool | None = None, collection: bool = False, fmt: str = "parquet"
) -> Callable[..., Any]:
    """Return the reader of a format: Dask's for a `collection`, and else that of pandas."""
    library = import_module("dask.dataframe") if collection else pd
    reader: Callable[..., Any] = getattr(library, f"read_{fmt}")
    return reader


def read_parquet_dispatch(df: Any) -> Callable[..., Any]:
    """Return the Parquet reader of pandas."""
    return read_dispatch(df)


def read_parquet_metadata(path: Any) -> tuple[int, int, list[str]]:
    """Return the rows, row groups and column names of a Parquet file or a `_metadata` file."""
    footer = pq.read_metadata(path)
    return footer.num_rows, footer.num_row_groups, footer.schema.to_arrow_schema().names
