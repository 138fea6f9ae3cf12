"""Giving data back in the kind of frame that it came in."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from merlin_io.tables.lazy_table import LazyTable
from merlin_schema.model.dtype import is_list_type


@dataclass(frozen=True)
class FrameKind:
    """A library, and for pandas the dtypes that the columns had.

    Other pandas columns are backed by Arrow, which keeps nulls, NaN and large integers apart.

    Attributes:
        library: Whose frames to make.
        pandas_dtypes: For a column that came from pandas, its Arrow type then, and its dtype.
    """

    library: Literal["arrow", "pandas", "polars", "cudf"] = "pandas"
    pandas_dtypes: Mapping[str, tuple[pa.DataType, Any]] = field(default_factory=dict)

    def forgetting(self, names: Iterable[str]) -> "FrameKind":
        """Return a kind without the dtypes of columns that may have gained nulls or values."""
        gone = set(names)
        return replace(
            self, pandas_dtypes={n: d for n, d in self.pandas_dtypes.items() if n not in gone}
        )

    @property
    def for_dask(self) -> "FrameKind":
        """The kind of a Dask frame's partitions."""
        return self if self.library == "cudf" else replace(self, library="pandas")

    def frame(self, table: pa.Table) -> Any:
        """Return a table as a frame of this kind."""
        if self.library == "arrow":
            return table
        if self.library == "polars":
            return import_module("polars").from_arrow(table)
        if self.library == "cudf":  # Not yet run on a GPU.
            types = pa.schema([(f.name, _without_fixed_sizes(f.type)) for f in table.schema])
            return import_module("cudf").DataFrame.from_arrow(table.cast(types))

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
        if before.kind in "biu" and values.null_count:
            return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)
        return values.to_pandas().copy()  # Arrow's memory is read-only, and not the user's to edit.


@dataclass(frozen=True)
class Frames:
    """A table's partitions as frames, read anew on each pass."""

    table: LazyTable
    columns: Sequence[str]
    kind: FrameKind

    def __iter__(self) -> Iterator[Any]:
        return (self.kind.frame(part.whole(self.columns)) for part in self.table.partitions)


def _without_fixed_sizes(kind: pa.DataType) -> pa.DataType:
    return pa.list_(_without_fixed_sizes(kind.field(0).type)) if is_list_type(kind) else kind
