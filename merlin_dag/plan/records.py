"""Reading and validating a list of records, which hold JSON's values: `transform_records`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from merlin_dag.plan.column_types import as_read
from merlin_dag.plan.requests import Converted, Record, RequestReader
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
from merlin_schema.arrays.batch import Batch
from merlin_schema.records.json_values import json_values
from merlin_schema.records.validator import findings_of_each

_MOST_BAD_ROWS = 10  # Each takes a whole check, which would let one request block a service.
_NEVER_NAN = frozenset({int, str, bool, list, type(None)})

# A record, its keys that have a value for each candidate, and its number of rows.
Expanded = tuple[Record, list[str], int]


class RecordReader(RequestReader):
    """Reads requests in any form, for some `inputs` among all the `known` columns."""

    def __init__(self, inputs: Schema, known: Schema) -> None:
        super().__init__(as_read(inputs))
        self._inputs, self._known = inputs, known
        self._required = {column.name for column in inputs if not may_be_absent(column)}

    def from_records(self, records: Sequence[Record], validate: bool) -> Mapping[str, Any]:
        """Return records as a dict of columns, with a row for each candidate."""
        expanded = [self._expanded(at, record, validate) for at, record in enumerate(records)]
        if validate and (findings := _findings(self._validator, expanded)):
            raise ValidationError(Report(len(records), errors=tuple(findings)))
        for number, record in enumerate(records):
            if not record.keys() >= self._required:
                raise ValueError(f"record {number} lacks {sorted(self._required - record.keys())}")
        try:
            return self._columns(expanded)
        except (TypeError, ValueError):
            for number, each in enumerate(expanded):
                try:
                    self._columns([each])
                except (TypeError, ValueError) as error:
                    raise ValueError(f"record {number}: {error}") from None
            raise

    @cached_property
    def _typed(self) -> RequestReader:
        """Reads the columns that have a type."""
        typed = Schema(_with_shape(c) for c in self.schema if c.dtype != dtypes.unknown)
        return RequestReader(typed, is_json=True)

    @cached_property
    def _validator(self) -> RecordValidator:
        """Validates the inputs, and ignores the other known columns."""
        inputs, known = self._inputs, self._known
        columns = [c.with_facts(optional=True) if may_be_absent(c) else c for c in inputs]
        columns += [ColumnSchema(c.name, deprecated=True) for c in known if c.name not in inputs]
        schema = Schema(map(_with_shape, columns), origin=known.origin, **inputs.stated_facts())
        return RecordValidator(schema)

    def _expanded(self, number: int, record: Record, validate: bool) -> Expanded:
        try:
            listed, count = self._typed.candidates(record)
        except ValueError as error:
            finding = Finding("list.equal_length", "", f"record {number}: {error}")
            if validate:
                raise ValidationError(Report(number + 1, errors=(finding,))) from None
            raise ValueError(finding.message) from None
        values = dict(zip(record, _nan_as_null(list(record.values())), strict=True))
        return values | {name: _nan_as_null(list(record[name])) for name in listed}, listed, count

    def _columns(self, expanded: Sequence[Expanded]) -> Mapping[str, Any]:
        names = self.schema.column_names or dict.fromkeys(n for each, *_ in expanded for n in each)
        arrays: dict[str, Any] = {name: [] for name in names}
        for record, listed, count in expanded:
            for name, values in arrays.items():
                values += record[name] if name in listed else [record.get(name)] * count
        if not self._typed.schema:
            return arrays
        return Converted(arrays | self._typed.batch(arrays).columns, self)


def require_records(records: Any) -> list[Record]:
    """Return the records as a list, or raise `TypeError`."""
    if isinstance(records, Mapping | str | bytes) or not isinstance(records, Iterable):
        raise TypeError(f"expected a list of records, not a {type(records).__name__}")
    listed = list(records)
    for number, record in enumerate(listed):
        if not isinstance(record, Mapping):
            raise TypeError(f"record {number} is a {type(record).__name__}, not a dict")
    return listed


def as_records(batch: Batch) -> list[dict[str, Any]]:
    """Return a batch's rows as dicts of JSON values."""
    rows = zip(*map(json_values, batch.columns.values()), strict=True)
    return [dict(zip(batch.columns, row, strict=True)) for row in rows]


def _with_shape(column: ColumnSchema) -> ColumnSchema:
    """A column with a type and no shape holds single values, as in an exported model."""
    is_single = column.shape.is_unknown and column.dtype != dtypes.unknown
    return column.with_shape((None,)) if is_single else column


def _nan_as_null(values: list[Any]) -> list[Any]:
    """JSON has no NaN, so one is pandas' missing value, as is NaT. In a list it stays a number."""
    if _NEVER_NAN.issuperset(map(type, values)):
        return values
    kinds = float, np.floating, datetime
    return [None if isinstance(value, kinds) and value != value else value for value in values]


def _rows(expanded: Sequence[Expanded]) -> Iterator[tuple[int, int, Record]]:
    """Yield each row after the numbers of its record and candidate. No record goes without."""
    for number, (record, listed, count) in enumerate(expanded):
        for at in range(count or 1):
            yield number, at, {**record, **{n: record[n][at] if count else None for n in listed}}


def _findings(validator: RecordValidator, expanded: Sequence[Expanded]) -> list[Finding]:
    """Return findings that name their records. One that a record's candidates share comes once."""
    rows, bad_rows = list(_rows(expanded)), set()
    found: dict[tuple[str, str, str], Finding] = {}
    each = findings_of_each(validator, [row for *_, row in rows])
    for (number, at, _), findings in zip(rows, each, strict=True):
        _, listed, count = expanded[number]
        for finding in findings:
            is_own = finding.column.partition(".")[0] in listed or (listed and not finding.column)
            place = f"record {number}" + (f", candidate {at}" if is_own else "")
            if is_own and not count:
                continue
            bad_rows.add((number, at))
            if (key := (place, finding.rule, finding.column)) not in found:
                examples = tuple(replace(example, row=number) for example in finding.examples)
                message = f"{place}: {finding.message}"
                found[key] = replace(finding, message=message, examples=examples)
        if len(bad_rows) >= _MOST_BAD_ROWS:
            *first, last = found.values()
            return [*first, replace(last, message=f"{last.message}; validation stopped here")]
    return list(found.values())
