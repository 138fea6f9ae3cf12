"""Reading requests: a dict of arrays, one row, or a row with candidates.

With so few rows, conversions are most of the cost, so plain values take a short way.
"""

import struct
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.plan.conversion import batch_of
from merlin_schema import Schema, dtypes
from merlin_schema.arrays.arrow import validity_of
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column, Numbers, Strings
from merlin_schema.arrays.export import as_arrow
from merlin_schema.records.json_values import Decoder, decoder

Record = Mapping[str, Any]

_FEW = 16
_NULL = type(None)
_STRING = pa.string()


class Converted(dict[str, Any]):
    """Columns that are already as `reader` would make them."""

    def __init__(self, columns: Mapping[str, Any], reader: "RequestReader") -> None:
        super().__init__(columns)
        self.reader = reader


class RequestReader:
    """Turns dicts into batches of one schema. Plain numbers and strings need no cast.

    Times may be text. With `is_json`, so may decimals and bytes, and a bool is no number.
    """

    def __init__(self, schema: Schema, is_json: bool = False) -> None:
        self.schema = schema
        self._readers: dict[str, Callable[[Any], Column | None]] = {}
        for column in schema:
            if column.is_list or column.shape.is_unknown:
                continue
            if column.dtype == dtypes.string:
                self._readers[column.name] = _strings
            elif column.dtype.element_size:
                storage = column.dtype.to_numpy
                self._readers[column.name] = partial(
                    _numbers, column.dtype, storage, *_limits(storage)
                )
        self._others = schema.excluding_by_name(self._readers)
        self._depths = {c.name: len(c.shape.list_dims) for c in schema if not c.shape.is_unknown}
        self._decoders = {c.name: d for c in schema if (d := decoder(c, not is_json, is_json))}

    def from_row(self, row: Record) -> tuple[dict[str, Any], bool]:
        """Return a row as a dict of lists, and whether it has candidates."""
        listed, count = self.candidates(row)
        arrays = {name: value if name in listed else [value] * count for name, value in row.items()}
        return arrays, bool(listed)

    def batch(self, data: Mapping[str, Any]) -> Batch:
        """Return a dict of arrays as a batch."""
        if type(data) is Converted and data.reader is self:
            return Batch(data, len(next(iter(data.values()))))
        columns: dict[str, Column] = {}
        for name, read in self._readers.items():
            if (column := read(data.get(name))) is not None:
                columns[name] = column
        if len(columns) < len(self.schema):
            usual = len(columns) == len(self._readers)
            others = self._others if usual else self.schema.excluding_by_name(columns)
            data = _decoded(data, self._decoders, others) if self._decoders else data
            columns |= batch_of(data, others, fill_absent=True).columns
        lengths = set(map(len, columns.values()))
        if len(lengths) == 1:
            return Batch(columns, lengths.pop())
        return batch_of(data, self.schema, fill_absent=True)

    def candidates(self, row: Record) -> tuple[list[str], int]:
        """Return the keys of a row that have a value for each candidate, and the number of rows.

        Those are the keys with one level of lists more than their columns have.
        """
        depths = self._depths
        names = [
            name
            for name, value in row.items()
            if hasattr(value, "__len__") and name in depths and _is_deeper(value, depths[name])
        ]
        if len({len(row[name]) for name in names}) > 1:
            lengths = ", ".join(f"{name!r} has {len(row[name])}" for name in names)
            raise ValueError(f"the lists of candidates differ in length: {lengths}")
        return names, len(row[names[0]]) if names else 1


def is_row(data: Any) -> bool:
    """Return whether `data` is one row: a dict in which some value is not a sequence."""
    return isinstance(data, Mapping) and not all(map(_is_sequence, data.values()))


def first_row(batch: Batch) -> dict[str, Any] | None:
    """Return a batch's first row as Python values, or None if it has no rows."""
    if batch.rows > 1:
        raise ValueError(f"the row became {batch.rows} rows; give a dict of arrays to get them all")
    return {name: _first(column) for name, column in batch.columns.items()} if batch.rows else None


def _is_sequence(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _is_deeper(value: Any, depth: int) -> bool:
    """Return whether a value has more than `depth` levels of lists."""
    if hasattr(value, "ndim") and value.dtype != object:
        return bool(value.ndim > depth)
    return _is_sequence(value) and (not depth or any(_is_deeper(v, depth - 1) for v in value))


def _decoded(
    arrays: Mapping[str, Any], decoders: Mapping[str, Decoder], schema: Schema
) -> dict[str, Any]:
    decoded = dict(arrays)
    for name in decoders.keys() & arrays.keys() & schema.keys():
        try:
            if isinstance(arrays[name], list | tuple | np.ndarray):
                decoded[name] = decoders[name](arrays[name])
        except ValueError as error:
            raise ValueError(f"column {name!r}: {error}") from None
    return decoded


def _first(column: Column) -> Any:
    if column.validity is not None and not column.validity[0]:
        return None
    if isinstance(column, Numbers) and column.dtype.element_size:
        return column.values.item(0)
    return as_arrow(column)[0].as_py()


def _strings(values: Any) -> Strings | None:
    """Return a column if the values are a list of strings. NaN is pandas' missing one."""
    if type(values) is not list:
        return None
    if not {str, _NULL}.issuperset(map(type, values)) and not all(
        isinstance(v, str | None) or (isinstance(v, float) and v != v) for v in values
    ):
        return None
    try:
        if len(values) == 1 and type(values[0]) is str:
            return Strings(dtypes.string, _one_string(values[0].encode()))
        strings = pa.array(values, pa.string(), from_pandas=True)
    except UnicodeError:
        return None
    is_whole = isinstance(strings, pa.Array)  # Arrow cuts more than 2 GiB into chunks.
    return Strings(dtypes.string, strings, None, validity_of(strings)) if is_whole else None


def _one_string(text: bytes) -> pa.Array:
    """This takes less than half the time of `pa.array`."""
    buffers = [None, pa.py_buffer(struct.pack("2i", 0, len(text))), pa.py_buffer(text)]
    return pa.Array.from_buffers(_STRING, 1, buffers, 0)


def _limits(storage: np.dtype[Any]) -> tuple[Any, Any, set[type]]:
    if storage.kind == "f":
        most = min(float(np.finfo(storage).max), 2.0**53)
        return -most, most, {int, float, _NULL}
    return np.iinfo(storage).min, np.iinfo(storage).max, {int, _NULL}


def _numbers(
    dtype: Any, storage: Any, low: Any, high: Any, kinds: set[type], values: Any
) -> Numbers | None:
    """Return a column if the values need no cast, and else None."""
    if type(values) is np.ndarray and values.ndim == 1:
        if values.dtype == storage:
            return Numbers(dtype, values)
        values = values.tolist() if len(values) <= _FEW and values.dtype.kind in "iuf" else None
    if type(values) is not list or not values or not kinds.issuperset(map(type, values)):
        return None
    validity = None
    if None in values:
        validity = np.array([value is not None for value in values])
        values = [0 if value is None else value for value in values]
    fits = low <= min(values) and max(values) <= high
    return Numbers(dtype, np.array(values, storage), validity) if fits else None
