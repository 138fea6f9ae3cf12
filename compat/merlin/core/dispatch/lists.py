"""List columns: a series of cells, or flat values with the offsets at which rows start."""

from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from merlin._bridge.numpy_frames import as_array, cut_into_cells, numpy_series

_CELLS = (list, tuple, np.ndarray)


def is_list_dtype(ser: Any) -> bool:
    """Return whether each row of a series, an array or a TensorColumn holds a list."""
    if hasattr(type(ser), "is_list"):
        return bool(ser.is_list)
    if isinstance(ser, list):
        ser = pd.Series(ser, dtype=object)
    if not isinstance(ser, pd.Series):
        return len(getattr(ser, "shape", ())) > 1
    if isinstance(ser.dtype, pd.ArrowDtype):
        return ser.dtype.type is list
    if ser.dtype != object:
        return False
    return isinstance(next((cell for cell in ser if not _is_null(cell)), None), _CELLS)


def list_val_dtype(ser: Any) -> Any:
    """Return the NumPy type of the innermost elements, or None if the rows are not lists."""
    if not is_list_dtype(ser):
        return None
    if isinstance(ser, pd.Series):
        while is_list_dtype(ser):
            ser = flatten_list_column_values(ser)
        return getattr(ser.dtype, "numpy_dtype", ser.dtype)
    return getattr(ser.dtype, "to_numpy", ser.dtype)


def pull_apart_list(original: Any, device: Any = None) -> tuple[Any, Any]:
    """Return the values and the offsets of a list column, as two series. A null row is empty."""
    cells = [() if _is_null(cell) else cell for cell in numpy_series(pd.Series(original))]
    offsets = np.cumsum([0, *map(len, cells)])
    arrays = [cell for cell in cells if isinstance(cell, np.ndarray) and cell.ndim == 1]
    filled = [cell for cell in arrays if len(cell)] or arrays  # `np.array([])` is float64.
    types = {cell.dtype for cell in filled}
    if len(types) == 1 and types.pop().kind not in "OU" and sum(map(len, filled)) == offsets[-1]:
        values = pd.Series(np.concatenate(filled))
    else:
        values = _series_of(list(chain.from_iterable(cells)))
    return values, pd.Series(offsets)


def flatten_list_column_values(s: Any) -> Any:
    """Return the elements of all rows as one series."""
    return pull_apart_list(s)[0]


def flatten_list_column(s: Any) -> Any:
    """Return the elements of all rows as a frame of one column."""
    return pd.DataFrame({s.name: flatten_list_column_values(s)})


def create_multihot_col(offsets: Any, elements: Any) -> Any:
    """Return a series of arrays, cut from `elements` at the offsets."""
    return cut_into_cells(as_array(elements), offsets)


def encode_list_column(original: Any, encoded: Any, dtype: Any = None) -> Any:
    """Return flat values as lists of the lengths that `original` has, under its index."""
    offsets, values = pull_apart_list(original)[1], as_array(encoded)
    if len(values) != offsets.iloc[-1]:
        raise ValueError(f"the lists hold {offsets.iloc[-1]} elements, not {len(values)}")
    lists = create_multihot_col(offsets, values if dtype is None else values.astype(dtype))
    return lists.set_axis(pd.Series(original).index)


def columnwise_explode(series: Any) -> Any:
    """Return lists of one length as a frame, with a column `<name>_<i>` for each position."""
    values, offsets = pull_apart_list(series)
    lengths = set(np.diff(offsets).tolist()) or {0}
    if len(lengths) > 1:
        raise ValueError(f"the lists of {series.name!r} differ in length, so they fill no columns")
    width = lengths.pop()
    columns = {
        f"{series.name}_{i}": values.iloc[i::width].set_axis(series.index) for i in range(width)
    }
    return pd.DataFrame(columns, index=series.index)


def dataframe_columnwise_explode(dataframe: Any) -> Any:
    """Return a frame in which each list column has become columns at the end."""
    lists = [name for name in dataframe if is_list_dtype(dataframe[name])]
    exploded = [columnwise_explode(dataframe[name]) for name in lists]
    return pd.concat([dataframe.drop(columns=lists), *exploded], axis=1)


def group_values_offsets(flat_cols: Mapping[str, Any]) -> dict[str, Any]:
    """Return a dict in which the keys `x__values` and `x__offsets` are a pair under `x`."""
    grouped = {}
    for key in flat_cols:
        name, _, part = str(key).rpartition("__")
        pair = f"{name}__values", f"{name}__offsets"
        if part in ("values", "offsets") and all(one in flat_cols for one in pair):
            grouped[name] = tuple(flat_cols[one] for one in pair)
        else:
            grouped[key] = flat_cols[key]
    return grouped


def ungroup_values_offsets(grouped_cols: Mapping[str, Any]) -> dict[str, Any]:
    """Return a dict in which each pair `x` has become the keys `x__values` and `x__offsets`."""
    flat = {}
    for name, value in grouped_cols.items():
        if isinstance(value, tuple):
            flat[f"{name}__values"], flat[f"{name}__offsets"] = value
        else:
            flat[name] = value
    return flat


def _is_null(cell: Any) -> bool:
    return cell is None or cell is pd.NA or (isinstance(cell, float) and cell != cell)


def _series_of(elements: list[Any]) -> Any:
    kind = pd.api.types.infer_dtype(elements)
    if kind in ("integer", "boolean") and any(map(_is_null, elements)):
        return pd.Series(pd.array(elements))
    numeric = kind in ("integer", "boolean", "floating", "mixed-integer-float", "datetime64")
    return pd.Series(elements, dtype=None if numeric else object)
