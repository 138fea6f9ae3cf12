"""The kinds of data that every case runs on. Each imports its libraries on first use."""

import uuid
from collections.abc import Iterator, Mapping
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pytest

from merlin_conformance.runs.summary import NOT_APPLICABLE
from merlin_conformance.tables import is_list, plain_type, values_of
from merlin_io import Dataset
from merlin_schema import Report, Schema, check

if TYPE_CHECKING:
    from merlin_schema import Profile

_VALUES, _OFFSETS = "__values", "__offsets"
_ANCHOR = "__on_device"


class Backend:
    """A kind of data, and the way between it and the Arrow tables in which cases are stated."""

    def __init__(self, name: str, *libraries: str) -> None:
        self.name, self._libraries = name, libraries

    def __repr__(self) -> str:
        return self.name

    def why_not(self) -> str | None:
        """Return why this backend cannot run here, or None if it can."""
        for library in self._libraries:
            try:
                import_module(library)
            except Exception as error:  # GPU libraries raise their own errors without a driver.
                return f"{library} cannot be imported: {error}"
        if "cupy" in self._libraries:
            try:
                import_module("cupy").arange(2).sum().item()
            except Exception as error:
                return f"CuPy cannot run on a GPU: {error}"
        return None

    def cannot_hold(self, column: pa.ChunkedArray) -> str | None:
        """Return what this kind of data has no form for, such as "nulls", or None."""
        return None

    def require(self, *tables: pa.Table) -> None:
        """End the test as not applicable, unless this kind of data can hold the tables."""
        for table in tables:
            missing = next(filter(None, map(self.cannot_hold, table.columns)), None)
            if self.name != "arrow" and len(set(table.column_names)) < table.num_columns:
                missing = "two columns of one name"
            if missing:
                pytest.skip(f"{NOT_APPLICABLE}{self.name} cannot hold {missing}")

    def from_arrow(self, table: pa.Table) -> Any:
        """Return a table as this kind of data. The test ends here if `require` says so."""
        self.require(table)
        return self._from_arrow(table)

    def to_arrow(self, data: Any) -> pa.Table:
        """Return this kind of data, or an Arrow table, as an Arrow table."""
        return data if isinstance(data, pa.Table) else self._to_arrow(data)

    def dataset(
        self, table: pa.Table, schema: Schema | None = None, npartitions: int = 1
    ) -> Dataset:
        """Return a dataset that is made from this kind of data."""
        return Dataset(self.from_arrow(table), schema=schema, npartitions=npartitions)

    def check(self, table: pa.Table, schema: Schema, **options: Any) -> Report:
        """Return the report on a table that is given as this kind of data."""
        return check(self.from_arrow(table), schema, **options)

    def profile(self, table: pa.Table) -> "Profile":
        """Return the profile of a table that is given as this kind of data."""
        from merlin_schema import profile

        return profile(self.from_arrow(table))

    def partitions(self, table: pa.Table) -> list[Any]:
        """Return a table as this kind of data holds it in memory, in one piece or more."""
        return [self.from_arrow(table)]

    def _from_arrow(self, table: pa.Table) -> Any:
        return table

    def _to_arrow(self, data: Any) -> pa.Table:
        raise AssertionError(f"expected {self.name} data, not a {type(data).__name__}")


class Pandas(Backend):
    """Frames with pandas' usual dtypes where those lose nothing, and Arrow's elsewhere.

    In a float column that NumPy backs, NaN means null.
    """

    def _from_arrow(self, table: pa.Table) -> Any:
        pd = import_module("pandas")
        series = {name: self._series(table[name], pd) for name in table.column_names}
        return pd.DataFrame(series, index=pd.RangeIndex(len(table)))

    def _series(self, column: pa.ChunkedArray, pd: Any) -> Any:
        kind = column.type
        if kind == pa.bool_() and column.null_count:
            return pd.Series(column.to_pylist(), dtype="boolean")
        if pa.types.is_integer(kind) and column.null_count:
            masked = str(kind).replace("u", "U").replace("int", "Int")
            return pd.Series(column.to_pylist(), dtype=masked)
        if kind == pa.string() and column.null_count:  # A part with only None would show no type.
            return pd.Series(column.to_pylist(), dtype="string")
        if pa.types.is_floating(kind):
            is_usual = all(value == value for value in values_of(column))
        elif kind in (pa.string(), pa.dictionary(pa.int32(), pa.string())):
            is_usual = column.null_count < len(column)  # Else Python objects would show no type.
        else:
            is_usual = kind == pa.bool_() or pa.types.is_integer(kind) or _is_clock(kind)
        if is_usual:
            return column.to_pandas().copy()
        return pd.Series(pd.arrays.ArrowExtensionArray(column))

    def _to_arrow(self, data: Any) -> pa.Table:
        if not isinstance(data, import_module("pandas").DataFrame):
            return super()._to_arrow(data)
        return pa.Table.from_pandas(data, preserve_index=False).replace_schema_metadata()


class Cudf(Backend):
    """cuDF frames. This has not run on a GPU."""

    def cannot_hold(self, column: pa.ChunkedArray) -> str | None:
        """Return the first type that cuDF lacks, or would change."""
        for kind in _leaves(plain_type(column.type)):
            is_float = kind in (pa.float32(), pa.float64())
            is_number = is_float or pa.types.is_integer(kind) or pa.types.is_decimal128(kind)
            if not (is_number or _is_clock(kind) or kind in (pa.bool_(), pa.string())):
                return f"the type {kind}"
            if getattr(kind, "tz", None):
                return "time zones that come from Arrow"
        return None

    def _from_arrow(self, table: pa.Table) -> Any:
        plain = {
            name: pa.array(values_of(column), plain_type(column.type))
            for name, column in zip(table.column_names, table.columns, strict=True)
        }
        return import_module("cudf").DataFrame.from_arrow(pa.table(plain))

    def _to_arrow(self, data: Any) -> pa.Table:
        if not isinstance(data, import_module("cudf").DataFrame):
            return super()._to_arrow(data)
        return pa.table({name: self._array(series) for name, series in data.items()})

    def _array(self, series: Any) -> pa.Array:
        """cuDF gives Arrow's null type for strings, lists and structs without values."""
        cudf, array = import_module("cudf"), series.to_arrow()
        if isinstance(series.dtype, cudf.ListDtype | cudf.StructDtype):
            return array.cast(series.dtype.to_arrow())
        return array.cast(pa.string()) if array.type == pa.null() else array


class _Parts:
    """Frames by number, which Dask can name without hashing them."""

    def __init__(self, frames: list[Any]) -> None:
        self._frames, self._token = frames, uuid.uuid4().hex

    def __call__(self, number: int) -> Any:
        return self._frames[number]

    def __dask_tokenize__(self) -> str:
        return self._token


class Dask(Backend):
    """Dask frames whose partitions are another backend's frames."""

    def __init__(self, name: str, frames: Backend, *libraries: str) -> None:
        super().__init__(name, *libraries)
        self._frames = frames

    def cannot_hold(self, column: pa.ChunkedArray) -> str | None:
        """Return what the partitions cannot hold, or Dask cannot make an empty example of."""
        if {pa.string_view(), pa.binary_view()} & set(_leaves(column.type)):
            return "views of strings"
        return self._frames.cannot_hold(column)

    def dataset(
        self, table: pa.Table, schema: Schema | None = None, npartitions: int = 1
    ) -> Dataset:
        """Return a dataset that is made from a Dask frame."""
        self.require(table)
        return Dataset(self._from_arrow(table, npartitions), schema=schema)

    def check(self, table: pa.Table, schema: Schema, **options: Any) -> Report:
        """Return the report on a frame of two partitions."""
        return self.dataset(table, npartitions=2).check(schema, **options)

    def profile(self, table: pa.Table) -> "Profile":
        """Return the profile of a frame of two partitions."""
        return self.dataset(table, npartitions=2).profile()

    def partitions(self, table: pa.Table) -> list[Any]:
        """Return the two partitions of a frame."""
        parts = self.from_arrow(table).to_delayed(optimize_graph=False)
        return list(import_module("dask").compute(*parts, scheduler="synchronous"))

    def _from_arrow(self, table: pa.Table, npartitions: int = 2) -> Any:
        dask, dd = import_module("dask"), import_module("dask.dataframe")
        for library in self._libraries:  # dask-cudf registers its frames as it is imported.
            import_module(library)
        frame = self._frames.from_arrow(table)
        cuts = [len(table) * i // npartitions for i in range(npartitions + 1)]
        parts = _Parts([frame.iloc[a:b] for a, b in pairwise(cuts)])
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_map(parts, range(npartitions), meta=frame.iloc[:0])

    def _to_arrow(self, data: Any) -> pa.Table:
        if isinstance(data, import_module("dask.dataframe").DataFrame):
            data = data.compute(scheduler="synchronous")
        return self._frames.to_arrow(data)


class Arrays(Backend):
    """Dicts of arrays. Fixed lists are further axes; ragged ones are values and offsets.

    A dataset on a device holds more than arrays do, such as nulls. So it takes every table.
    """

    def dataset(
        self, table: pa.Table, schema: Schema | None = None, npartitions: int = 1
    ) -> Dataset:
        """Return a dataset that is on the device, as far as a device can hold the table."""
        if self._suits_arrays(table):
            return super().dataset(table, schema, npartitions)
        # One array in a dict takes its Arrow columns along to the device.
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns[_ANCHOR] = import_module(self.name).zeros(len(table), bool)
        return Dataset(
            Dataset(columns, columns=table.column_names, npartitions=npartitions), schema=schema
        )

    def check(self, table: pa.Table, schema: Schema, **options: Any) -> Report:
        """Return the report on arrays, or else on a dataset."""
        if self._suits_arrays(table):
            return super().check(table, schema, **options)
        return self.dataset(table).check(schema, **options)

    def profile(self, table: pa.Table) -> "Profile":
        """Return the profile of arrays, or else of a dataset."""
        if self._suits_arrays(table):
            return super().profile(table)
        return self.dataset(table).profile()

    def cannot_hold(self, column: pa.ChunkedArray) -> str | None:
        """Return why a column is not made of numbers without nulls."""
        array, level = column.combine_chunks(), 0
        while is_list(array.type) and not array.null_count:
            if level and not pa.types.is_fixed_size_list(array.type):
                return "ragged lists inside lists"
            array, level = array.flatten(), level + 1
        if array.null_count:
            return "nulls"
        kind = array.type
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_()
        return None if is_number else "values other than numbers"

    def _suits_arrays(self, table: pa.Table) -> bool:
        """Columns of one name suit no dict, which `require` goes on to say."""
        has_twins = len(set(table.column_names)) < table.num_columns
        return has_twins or not any(map(self.cannot_hold, table.columns))

    def _from_arrow(self, table: pa.Table) -> Any:
        arrays = {}
        for name in table.column_names:
            array = table[name].combine_chunks()
            if is_list(array.type) and not pa.types.is_fixed_size_list(array.type):
                arrays[name + _VALUES] = _dense(array.flatten())
                arrays[name + _OFFSETS] = np.cumsum([0, *array.value_lengths().to_pylist()])
            else:
                arrays[name] = _dense(array)
        return {name: import_module(self.name).array(array) for name, array in arrays.items()}

    def _to_arrow(self, data: Any) -> pa.Table:
        if not isinstance(data, Mapping):
            return super()._to_arrow(data)
        columns = {}
        for key, array in data.items():
            name = key.removesuffix(_VALUES)
            if name != key:
                offsets = _nested(data[name + _OFFSETS])
                columns[name] = pa.LargeListArray.from_arrays(offsets, _nested(array))
            elif not key.endswith(_OFFSETS):
                columns[name] = _nested(array)
            is_plain = type(array) is np.ndarray and array.dtype.kind in "biuf"
            if self.name == "cupy" and is_plain and not key.endswith(_OFFSETS):
                raise AssertionError(f"{key!r} came back on the host, but should be on the device")
        return pa.table(columns)


def _is_clock(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_duration(kind))


def _leaves(kind: pa.DataType) -> Iterator[pa.DataType]:
    if not kind.num_fields:
        yield kind
    for i in range(kind.num_fields):
        yield from _leaves(kind.field(i).type)


def _dense(array: pa.Array) -> Any:
    if not is_list(array.type):
        return array.to_numpy(zero_copy_only=False)
    items = _dense(array.flatten())
    return items.reshape(len(array), array.type.list_size, *items.shape[1:])


def _nested(array: Any) -> pa.Array:
    array = array.get() if hasattr(array, "__cuda_array_interface__") else array
    if getattr(array, "ndim", 1) == 1:
        return pa.array(array)
    rows, width = array.shape[:2]
    items = _nested(array.reshape(rows * width, *array.shape[2:]))
    return pa.LargeListArray.from_arrays(np.arange(rows + 1) * width, items)


_PANDAS, _CUDF = Pandas("pandas", "pandas"), Cudf("cudf", "cudf", "cupy")
BACKENDS = {
    backend.name: backend
    for backend in (
        Backend("arrow"),
        _PANDAS,
        Dask("dask", _PANDAS, "dask.dataframe"),
        Arrays("cupy", "cupy"),
        _CUDF,
        Dask("dask-cudf", _CUDF, "dask_cudf", "cupy"),
    )
}
