"""Columns of one framework, by name."""

from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from typing import Any, Self

import numpy as np

from merlin._bridge.numpy_frames import as_array, without_arrow
from merlin.core.dispatch import frames, lists
from merlin.dtypes import DType
from merlin.table.conversions import convert_col
from merlin.table.numpy_column import NumpyColumn
from merlin.table.tensor_column import Device, TensorColumn, column_class
from merlin_schema import ColumnSchema, Schema


class TensorTable(MutableMapping[str, TensorColumn]):
    """A dict of columns that have one framework and device. `len` counts the columns.

    Args:
        columns: Arrays, columns, or pairs of values and offsets, by name. The keys `x__values`
            and `x__offsets` make the ragged column `x`.
        _unsafe: Skip the checks, now and on later changes.
    """

    def __init__(self, columns: Mapping[str, Any] | None = None, _unsafe: bool = False) -> None:
        self._columns: dict[str, TensorColumn] = {}
        self._unsafe = _unsafe
        self.update(lists.group_values_offsets({} if columns is None else columns))

    @classmethod
    def from_df(cls, df: Any, schema: Schema | None = None) -> Self:
        """Return a frame's columns. Lists are ragged, or dense where `schema` says fixed."""
        known = schema or Schema()
        columns = without_arrow(df, known).items()
        return cls({name: _arrays(series, known.get(name)) for name, series in columns})

    @property
    def columns(self) -> list[str]:
        """The names. Assigning as many others renames the columns."""
        return list(self._columns)

    @columns.setter
    def columns(self, names: Sequence[str]) -> None:
        if not len(names) == len(set(names)) == len(self):
            raise ValueError(f"the table needs {len(self)} different names, not {list(names)}")
        self._columns = dict(zip(names, self._columns.values(), strict=True))

    @property
    def column_type(self) -> type[TensorColumn]:
        """The class of the columns."""
        return next(map(type, self.values()), NumpyColumn)

    @property
    def device(self) -> Device:
        """Where the columns are."""
        return next((column.device for column in self.values()), Device.CPU)

    def dtypes(self) -> list[DType]:
        """Return the columns' dtypes, in order."""
        return [column.dtype for column in self.values()]

    def copy(self) -> Self:
        """Return another table of the same columns."""
        return type(self)(self, self._unsafe)

    def cpu(self) -> Self:
        """Return the table on the host."""
        return type(self)({name: column.cpu() for name, column in self.items()}, self._unsafe)

    def gpu(self) -> Self:
        """Return the table on the GPU. Not yet run on one."""
        return type(self)({name: column.gpu() for name, column in self.items()}, self._unsafe)

    def as_tensor_type(self, tensor_type: Any) -> Self:
        """Return the table in the framework of a class of arrays or of columns."""
        if (target := column_class(tensor_type)) is None:
            raise ValueError(
                f"Unsupported tensor type {tensor_type!r}; give the class of arrays or columns "
                "of NumPy, CuPy, PyTorch or TensorFlow"
            )
        movable = self.device in target.supported_devices()
        table = self if movable else self.cpu() if self.device is Device.GPU else self.gpu()
        converted = {name: convert_col(column, target) for name, column in table.items()}
        return type(self)(converted, self._unsafe)

    def to_dict(self) -> dict[str, Any]:
        """Return the arrays, with the keys `x__values` and `x__offsets` for a ragged column."""
        return lists.ungroup_values_offsets(
            {
                name: column.values if column.offsets is None else (column.values, column.offsets)
                for name, column in self.items()
            }
        )

    def to_df(self) -> Any:
        """Return the columns as a pandas frame."""
        return frames.df_from_dict(self.as_tensor_type(NumpyColumn).to_dict())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, list):
            return type(self)({name: self._columns[name] for name in key}, self._unsafe)
        return self._columns[key]

    def __setitem__(self, name: str, value: Any) -> None:
        if not isinstance(value, TensorColumn):
            values, offsets = value if isinstance(value, tuple) else (value, None)
            value = TensorColumn(values, offsets, _unsafe=self._unsafe)
        other = next((key for key in self._columns if key != name), None)
        if other is not None and not self._unsafe:
            _check_alike(name, value, other, self._columns[other])
        self._columns[name] = value

    def __delitem__(self, name: str) -> None:
        del self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"TensorTable({self._columns!r})"


def tensor_table_from_df(df: Any, schema: Schema | None = None) -> TensorTable:
    """Return a frame as a table, as `TensorTable.from_df` does."""
    return TensorTable.from_df(df, schema)


def df_from_tensor_table(table: TensorTable) -> Any:
    """Return a table as a pandas frame."""
    return table.to_df()


def _check_alike(name: str, column: TensorColumn, other_name: str, other: TensorColumn) -> None:
    pair = f"{other_name!r} and {name!r}"
    if column.array_type() is not other.array_type():
        raise TypeError(f"all columns must be from the same framework, and {pair} are not")
    if column.device is not other.device:
        raise ValueError(f"all columns must be on the same device, and {pair} are not")


def _arrays(series: Any, column: ColumnSchema | None) -> Any:
    """Return a series as one array, or as the values and offsets of ragged lists."""
    if column is None or not column.is_list:
        return frames.arrays_of(series)
    values, offsets = lists.pull_apart_list(series)
    if column.is_ragged:
        return as_array(values), as_array(offsets)
    lengths = [int(dim) for dim in column.shape.list_dims]
    for depth, length in enumerate(lengths):
        if depth:
            values, offsets = lists.pull_apart_list(values)
        if (np.diff(offsets) != length).any():
            raise ValueError(
                f"the schema says that {column.name!r} is a fixed {column.shape}, "
                "but its rows have other lengths"
            )
    return as_array(values).reshape(len(series), *lengths)
