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
        """Return a table as a frame of this kind."""
        if self.library == "arrow":
            return table
        if self.library == "polars":
            return import_module("polars").from_arrow(table)
        if self.library == "cudf":  # Not yet run on a GPU.
            return import_module("cudf").DataFrame.from_arrow(for_cudf(table))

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
        return (self.kind.frame(part.whole(self.columns)) for part in self.table.partitions)


def for_cudf(table: pa.Table) -> pa.Table:
    """Return a partition in types that cuDF takes, and without metadata.

    Partitions have no dictionaries or large lists to begin with.
    """
    fields = [(field.name, _cudf_type(field.name, field.type)) for field in table.schema]
    return table.cast(pa.schema(fields)).replace_schema_metadata()


def _cannot_hold_nulls(pandas_dtype: Any) -> bool:
    return isinstance(pandas_dtype, np.dtype) and pandas_dtype.kind in "biu"


def _cudf_type(name: str, kind: pa.DataType) -> pa.DataType:
    if is_list_type(kind):
        return pa.list_(_cudf_type(name, kind.field(0).type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _cudf_type(name, field.type)) for field in kind])
    if pa.types.is_binary(kind) or pa.types.is_decimal256(kind):
        raise TypeError(f"cuDF cannot hold the {kind} values of {name!r}; use to_arrow()")
    return pa.float32() if pa.types.is_float16(kind) else kind
