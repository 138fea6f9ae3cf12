"""The fast path for requests of one row or a few, where conversions are most of the cost."""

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

_FEW = 16


class RequestReader:
    """Turns dicts into batches of one schema. Plain numbers and strings need no cast."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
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

    def batch(self, data: Mapping[str, Any]) -> Batch:
        """Return a dict of arrays as a batch."""
        columns: dict[str, Column] = {}
        for name, read in self._readers.items():
            if (column := read(data.get(name))) is not None:
                columns[name] = column
        if len(columns) < len(self._schema):
            usual = len(columns) == len(self._readers)
            others = self._others if usual else self._schema.excluding_by_name(columns)
            columns |= batch_of(data, others, fill_absent=True).columns
        lengths = set(map(len, columns.values()))
        if len(lengths) == 1:
            return Batch(columns, lengths.pop())
        return batch_of(data, self._schema, fill_absent=True)


def is_row(data: Any) -> bool:
    """Return whether `data` is one row: a dict in which some value is not a sequence."""
    return isinstance(data, Mapping) and any(
        not hasattr(value, "__len__") or isinstance(value, str | bytes | Mapping)
        for value in data.values()
    )


def first_row(batch: Batch) -> dict[str, Any] | None:
    """Return a batch's first row as Python values, or None if it has no rows."""
    if batch.rows > 1:
        raise ValueError(f"the row became {batch.rows} rows; give a dict of arrays to get them all")
    return {name: _first(column) for name, column in batch.columns.items()} if batch.rows else None


def _first(column: Column) -> Any:
    if column.validity is not None and not column.validity[0]:
        return None
    if isinstance(column, Numbers) and column.dtype.element_size:
        return column.values.item(0)
    return as_arrow(column)[0].as_py()


def _strings(values: Any) -> Strings | None:
    """Return a column if the values are a few strings. NaN is how pandas spells a missing one."""
    if type(values) is not list or len(values) > _FEW:
        return None
    if all(type(value) is str for value in values):
        return Strings(dtypes.string, pa.array(values, pa.string()))
    if not all(isinstance(v, str | None) or (isinstance(v, float) and v != v) for v in values):
        return None
    strings = pa.array(values, pa.string(), from_pandas=True)
    return Strings(dtypes.string, strings, None, validity_of(strings))


def _limits(storage: np.dtype[Any]) -> tuple[Any, Any, tuple[type, ...]]:
    if storage.kind == "f":
        most = min(float(np.finfo(storage).max), 2.0**53)
        return -most, most, (int, float)
    return np.iinfo(storage).min, np.iinfo(storage).max, (int,)


def _numbers(
    dtype: Any, storage: Any, low: Any, high: Any, kinds: tuple[type, ...], values: Any
) -> Numbers | None:
    """Return a column if the values need no cast, and else None."""
    if type(values) is np.ndarray and values.ndim == 1:
        if values.dtype == storage:
            return Numbers(dtype, values)
        values = values.tolist() if len(values) <= _FEW and values.dtype.kind in "iuf" else None
    if type(values) is not list or len(values) > _FEW:
        return None
    for value in values:
        if value is not None and not (type(value) in kinds and low <= value <= high):
            return None
    if None not in values:
        return Numbers(dtype, np.array(values, storage))
    validity = np.array([value is not None for value in values])
    return Numbers(dtype, np.array([value or 0 for value in values], storage), validity)
