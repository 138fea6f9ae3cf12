"""Giving data back in the kind of frame that it came in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema
from merlin_schema.arrays.dicts import as_arrays

ON_DEVICE = ("cudf", "cupy")


@dataclass(frozen=True)
class FrameKind:
    """A library, and for pandas the dtypes that the columns had.

    Other pandas columns are backed by Arrow, which keeps nulls, NaN and large integers apart.

    Attributes:
        library: Whose frames to make. CuPy's are dicts of arrays.
        pandas_dtypes: For a column that came from pandas, its Arrow type then, and its dtype.
        shapes: For CuPy, the schema that says which lists are fixed.
    """

    library: Literal["arrow", "pandas", "polars", "cudf", "cupy"] = "pandas"
    pandas_dtypes: Mapping[str, tuple[pa.DataType, Any]] = field(default_factory=dict)
    shapes: Schema | None = None

    @property
    def on_device(self) -> bool:
        """Whether its frames are on a GPU."""
        return self.library in ON_DEVICE

    def rows_of(self, table: LazyTable) -> LazyTable:
        """Return a table whose partitions give their rows where these frames are."""
        return table.on_device() if self.on_device else table

    def forgetting(self, names: Iterable[str]) -> "FrameKind":
        """Return a kind without the dtypes of columns that may have gained nulls or values."""
        gone = set(names)
        return replace(
            self, pandas_dtypes={n: d for n, d in self.pandas_dtypes.items() if n not in gone}
        )

    def renamed(self, names: Mapping[str, str], gain_nulls: bool) -> "FrameKind":
        """Return the kind for these columns under new names."""
        dtypes = {
            names[name]: (kind, before)
            for name, (kind, before) in self.pandas_dtypes.items()
            if name in names and not (gain_nulls and _cannot_hold_nulls(before))
        }
        return replace(self, pandas_dtypes=dtypes)

    @property
    def for_dask(self) -> "FrameKind":
        """The kind of a Dask frame's partitions."""
        return self if self.library == "cudf" else replace(self, library="pandas")

    def frame(self, table: pa.Table) -> Any:
        """Return a table, or for a GPU also a batch, as a frame of this kind."""
        if self.library == "arrow":
            return table
        if self.library == "polars":
            return import_module("polars").from_arrow(table)
        if self.library == "cudf":
            from merlin_schema.arrays.cudf_frames import to_frame

            return to_frame(table)
        if self.library == "cupy":
            assert self.shapes is not None
            return as_arrays(uploaded(table).copied().columns, self.shapes)

        import pandas as pd

        columns = zip(table.column_names, table.columns, strict=True)
        series = {name: self._series(name, values, pd) for name, values in columns}
        return pd.DataFrame(series, index=pd.RangeIndex(len(table)), copy=False)

    def _series(self, name: str, values: pa.ChunkedArray, pd: Any) -> Any:
        arrow_type, before = self.pandas_dtypes.get(name, (None, None))
        if arrow_type is None or arrow_type != values.type or isinstance(before, pd.ArrowDtype):
            return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)
        if isinstance(before, pd.CategoricalDtype):
            return pd.Series(values.to_pylist(), dtype=object).astype(before)
        if not isinstance(before, np.dtype):
            return values.to_pandas(types_mapper=lambda _: before)
        if before.kind == "O":
            return pd.Series(values.to_pylist(), dtype=object)
        if _cannot_hold_nulls(before) and values.null_count:
            return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)
        return values.to_pandas().copy()  # Arrow's memory is read-only, and not the user's to edit.


@dataclass(frozen=True)
class Frames:
    """A table's partitions as frames, read anew on each pass."""

    table: LazyTable
    columns: Sequence[str]
    kind: FrameKind

    def __iter__(self) -> Iterator[Any]:
        partitions = self.kind.rows_of(self.table).partitions
        return (self.kind.frame(part.whole(self.columns)) for part in partitions)


def _cannot_hold_nulls(pandas_dtype: Any) -> bool:
    return isinstance(pandas_dtype, np.dtype) and pandas_dtype.kind in "biu"
