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
from merlin_schema.arrays.logical import restored
from merlin_schema.model.logical_types import INT96_ATTR, is_int96, is_ordered, logical_parts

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

    def frame(self, table: pa.Table, types: pa.Schema | None = None) -> Any:
        """Return a table, or for a GPU also a batch, as a frame of this kind.

        On the host, its columns get the logical types that they have in `types`.
        """
        if self.library == "cudf":
            from merlin_schema.arrays.cudf_frames import to_frame

            return to_frame(table)
        if self.library == "cupy":
            assert self.shapes is not None
            return as_arrays(uploaded(table).copied().columns, self.shapes)
        logical = table if types is None else restored(table, types)
        if self.library == "arrow":
            return logical
        if self.library == "polars":
            return _as_polars(logical)

        import pandas as pd

        columns = zip(table.column_names, table.schema.types, logical.columns, strict=True)
        series = {name: self._series(name, plain, values, pd) for name, plain, values in columns}
        frame = pd.DataFrame(series, index=pd.RangeIndex(len(table)), copy=False)
        if types and (from_spark := [f.name for f in logical.schema if is_int96(f)]):
            frame.attrs[INT96_ATTR] = from_spark
        return frame

    def _series(self, name: str, plain: pa.DataType, values: pa.ChunkedArray, pd: Any) -> Any:
        arrow_type, before = self.pandas_dtypes.get(name, (None, None))
        if pa.types.is_dictionary(values.type):
            return _as_categorical(values, pd)
        if getattr(values.type, "extension_name", "").startswith("pandas."):
            return values.to_pandas().astype(before) if arrow_type == plain else values.to_pandas()
        if arrow_type is None or arrow_type != plain or isinstance(before, pd.ArrowDtype):
            return pd.Series(pd.arrays.ArrowExtensionArray(values), copy=False)
        if isinstance(before, pd.SparseDtype):
            return values.to_pandas().astype(before)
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
        partitions = self.kind.rows_of(self.table.in_pieces()).partitions
        types = self.table.arrow_schema
        return (self.kind.frame(part.whole(self.columns), types) for part in partitions)


def numpy_frame(table: pa.Table) -> Any:
    """Return a table as a pandas frame that is backed by NumPy wherever NumPy has the type."""
    import pandas as pd

    series = {}
    for name, values in zip(table.column_names, table.columns, strict=True):
        kind = values.type
        is_whole = pa.types.is_integer(kind) or pa.types.is_boolean(kind)
        try:
            if pa.types.is_decimal(kind) and not kind.scale:
                values, is_whole = values.cast(pa.int64()), True
            if pa.types.is_decimal(values.type):  # Arrow's own cast misses the nearest float.
                values = values.cast(pa.string()).cast(pa.float64())
            elif (is_whole and values.null_count) or pa.types.is_null(kind):
                values = values.cast(pa.float64())
        except pa.ArrowInvalid as error:
            raise ValueError(
                f"NumPy cannot hold column {name!r} exactly: {error}; "
                "fill its nulls, encode it, or leave it out"
            ) from None
        series[name] = values.to_pandas()
    return pd.DataFrame(series, index=pd.RangeIndex(len(table)), copy=True)


def _as_categorical(values: pa.ChunkedArray, pd: Any) -> Any:
    """pandas sorts Arrow's own dictionaries by their values, whatever their order."""
    coded = values.combine_chunks() if values.num_chunks > 1 else values.chunk(0)
    categories = pd.Index(pa.chunked_array([coded.dictionary]).to_pandas())
    return pd.Series(pd.Categorical.from_codes(coded.indices.fill_null(-1), categories, True))


def _as_polars(table: pa.Table) -> Any:
    """Polars takes an ordered dictionary for an unordered one."""
    polars = import_module("polars")

    def with_enums(held: Any, values: pa.Array) -> Any:
        if isinstance(values, pa.DictionaryArray):
            is_text = pa.types.is_string(values.type.value_type)
            return polars.Enum(values.dictionary.to_pylist()) if is_text else held
        if isinstance(held, polars.Struct):
            fields = zip(held.fields, values.flatten(), strict=True)
            return polars.Struct({f.name: with_enums(f.dtype, inner) for f, inner in fields})
        if isinstance(held, polars.List | polars.Array):
            sizes = [held.size] if isinstance(held, polars.Array) else []
            return type(held)(with_enums(held.inner, values.values), *sizes)
        return held

    frame = polars.from_arrow(table)
    ordered = (f.name for f in table.schema if any(map(is_ordered, logical_parts(f))))
    return frame.cast({n: with_enums(frame.schema[n], table[n].combine_chunks()) for n in ordered})


def _cannot_hold_nulls(pandas_dtype: Any) -> bool:
    return isinstance(pandas_dtype, np.dtype) and pandas_dtype.kind in "biu"
