"""pandas frames that NumPy backs, as code written for pandas 1 expects."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema import Schema


def without_arrow(frame: Any, schema: Schema | None = None) -> Any:
    """Return a table or a frame as a pandas frame in which Arrow backs no column.

    Python's numbers have no width, so lists of them become arrays where `schema` states one.
    """
    if not isinstance(frame, pd.DataFrame):
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else frame
        frame = table.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    columns = dict(frame.items())
    for column in schema or ():
        cells, dtype = columns.get(column.name), column.dtype
        narrow = dtype.element_size and dtype.name not in ("int64", "float64")
        if cells is not None and cells.dtype == object and column.is_list and narrow:
            kind = dtype.to_arrow
            for _ in column.shape.list_dims:
                kind = pa.list_(kind)
            columns[column.name] = _from_arrow(pa.array(cells, kind)).set_axis(frame.index)
    backed = {name: numpy_series(series) for name, series in columns.items()}
    return pd.DataFrame(backed, index=frame.index, copy=False)


def numpy_series(series: Any) -> Any:
    """Return a series that Arrow backs as one that NumPy does. No integer becomes a float."""
    if not isinstance(series.dtype, pd.ArrowDtype):
        return series
    return _from_arrow(pa.array(series)).set_axis(series.index).rename(series.name)


def _from_arrow(values: Any) -> Any:
    """Return an Arrow array as a series: of arrays for lists, and masked if integers have nulls."""
    kind = values.type
    if values.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        masked = pd.array(np.empty(0, kind.to_pandas_dtype())).dtype
        return values.to_pandas(types_mapper=lambda _: masked)
    if pd.ArrowDtype(kind).type is str:  # Since version 3, pandas would leave strings in Arrow.
        return pd.Series(values.to_numpy(zero_copy_only=False), dtype=object)
    if pd.ArrowDtype(kind).type is list and not pa.types.is_map(kind):
        return _cells_from_arrow(values)
    series = values.to_pandas(integer_object_nulls=True, date_as_object=False)
    return series.copy()  # Arrow's memory is read-only.


def as_array(values: Any) -> Any:
    """Return a series or an array as a NumPy array. Integers beside nulls become objects."""
    if not isinstance(values, pd.Series):
        return np.asarray(values)
    series = numpy_series(values)
    if not isinstance(series.dtype, np.dtype) and series.dtype.kind in "biu" and series.hasnans:
        return series.to_numpy(object, na_value=None)
    return series.to_numpy()


def cut_into_cells(values: Any, offsets: Any) -> Any:
    """Return a series of arrays, one for each pair of neighbouring offsets."""
    bounds = np.asarray(offsets).tolist()
    return pd.Series([values[start:stop] for start, stop in pairwise(bounds)], dtype=object)


def _cells_from_arrow(lists: Any) -> Any:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    elements = np.array(as_array(_from_arrow(pc.list_flatten(lists))))
    cells = cut_into_cells(elements, np.concatenate([[0], np.cumsum(lengths)]))
    cells[np.asarray(lists.is_null())] = None
    return cells
