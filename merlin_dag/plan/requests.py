"""Reading requests: a dict of arrays, one row, a row with candidates, or a list of records.

With so few rows, conversions are most of the cost, so plain values take a short way.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.plan.conversion import batch_of
from merlin_io.tables.casting import may_be_absent
from merlin_schema import (
    ColumnSchema,
    Finding,
    RecordValidator,
    Report,
    Schema,
    ValidationError,
    dtypes,
)
from merlin_schema.arrays.arrow import validity_of
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column, Numbers, Strings
from merlin_schema.arrays.export import as_arrow
from merlin_schema.records.json_values import Decoder, decoder, json_values

Record = Mapping[str, Any]

_FEW = 16
_NULL = type(None)
_STRING = pa.string()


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
        self._depths = {c.name: len(c.shape.list_dims) for c in schema if not c.shape.is_unknown}
        self._required = {column.name for column in schema if not may_be_absent(column)}
        self._floats = [column.name for column in self._schema if column.dtype.is_float]
        self._times = {c.name: d for c in schema if (d := decoder(c, only_times=True))}
        self._decoders = {c.name: d for c in schema if (d := decoder(c))}

    def from_row(self, row: Record) -> tuple[dict[str, Any], bool]:
        """Return a row as a dict of lists, and whether it has candidates."""
        listed, count = self._candidates(row)
        arrays = {name: value if name in listed else [value] * count for name, value in row.items()}
        return arrays, bool(listed)

    def from_records(
        self, records: Sequence[Record], validator: RecordValidator | None
    ) -> dict[str, Any]:
        """Return records of JSON values as a dict of lists, with a row for each candidate."""
        names = self._schema.column_names or dict.fromkeys(n for each in records for n in each)
        arrays: dict[str, Any] = {name: [] for name in names}
        rows: list[tuple[int, list[str], int, Record]] = []
        for number, record in enumerate(records):
            try:
                listed, count = self._candidates(record)
            except ValueError as error:
                raise ValueError(f"record {number}: {error}") from None
            if validator:
                rows += [(number, listed, at, _row(record, listed, at)) for at in range(count)]
            for name, values in arrays.items():
                values.extend(record[name] if name in listed else [record.get(name)] * count)
        if validator and (findings := list(_findings(validator, rows))):
            raise ValidationError(Report(len(records), errors=tuple(findings)))
        for number, record in enumerate(records):
            if not record.keys() >= self._required:
                raise ValueError(f"record {number} lacks {sorted(self._required - record.keys())}")
        for name in self._floats:  # After another record's float, Arrow would take it for 1.0.
            if bool in map(type, arrays[name]):
                raise ValueError(f"column {name!r} holds bool, but is declared as a float")
        return _decoded(arrays, self._decoders)

    def batch(self, data: Mapping[str, Any]) -> Batch:
        """Return a dict of arrays as a batch. Times may be ISO 8601 text."""
        data = _decoded(data, self._times) if self._times else data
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

    def _candidates(self, row: Record) -> tuple[list[str], int]:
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


def require_records(records: Any) -> list[Record]:
    """Return the records as a list, or raise `TypeError`."""
    if isinstance(records, Mapping | str | bytes) or not isinstance(records, Iterable):
        raise TypeError(f"expected a list of records, not a {type(records).__name__}")
    listed = list(records)
    for number, record in enumerate(listed):
        if not isinstance(record, Mapping):
            raise TypeError(f"record {number} is a {type(record).__name__}, not a dict")
    return listed


def request_validator(inputs: Schema, known: Schema) -> RecordValidator:
    """Return the validator of a workflow's inputs. It ignores the other `known` columns."""
    columns = [c.with_facts(optional=True) if may_be_absent(c) else c for c in inputs]
    columns += [ColumnSchema(c.name, deprecated=True) for c in known if c.name not in inputs]
    return RecordValidator(Schema(columns, origin=known.origin, **inputs.stated_facts()))


def as_records(batch: Batch) -> list[dict[str, Any]]:
    """Return a batch's rows as dicts of JSON values."""
    rows = zip(*map(json_values, batch.columns.values()), strict=True)
    return [dict(zip(batch.columns, row, strict=True)) for row in rows]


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


def _row(record: Record, listed: list[str], at: int) -> Record:
    return {**record, **{name: record[name][at] for name in listed}} if listed else record


def _findings(
    validator: RecordValidator, rows: Sequence[tuple[int, list[str], int, Record]]
) -> Iterator[Finding]:
    """Yield findings that name their records. One that a record's candidates share comes once."""
    seen, found = set(), validator._each(row for *_, row in rows)
    for (number, listed, at, _), findings in zip(rows, found, strict=True):
        for finding in findings:
            is_own = finding.column.partition(".")[0] in listed or (listed and not finding.column)
            place = f"record {number}" + (f", candidate {at}" if is_own else "")
            if (key := (place, finding.rule, finding.column)) not in seen:
                seen.add(key)
                examples = tuple(replace(example, row=number) for example in finding.examples)
                yield replace(finding, message=f"{place}: {finding.message}", examples=examples)


def _decoded(arrays: Mapping[str, Any], decoders: Mapping[str, Decoder]) -> dict[str, Any]:
    decoded = dict(arrays)
    for name in decoders.keys() & arrays.keys():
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
