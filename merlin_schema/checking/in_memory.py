"""Checking a table that is in memory, or a stream."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Column, arrow_type_of
from merlin_schema.arrays.frames import NoArrowTypeError, converted, named_columns, rereadable
from merlin_schema.arrays.streams import Stream, is_stream, stream_of
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import WHOLE_FILE, Occurrence, Subject, Tally
from merlin_schema.errors import ValidationError
from merlin_schema.model.schema import Schema
from merlin_schema.report import Report

_BATCH_ROWS = 2**18  # Few enough that a column's second pass finds it in the processor's cache.


def check(
    data: Any,
    schema: Schema,
    *,
    strict_dtypes: bool = False,
    environment: str | None = None,
    tables: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
) -> Report:
    """Return every way in which a table fails its schema.

    Args:
        data: An Arrow table, a pandas or Polars frame, or a dict of arrays. In a dict, an array
            of several dimensions holds fixed lists, and `x__values` with `x__offsets` ragged ones.
            A lazy source or an Arrow stream, as `Dataset` takes them, is read in bounded memory.
        schema: The contract.
        strict_dtypes: Whether types must equal the declared ones, not only fit them.
        environment: The environment, such as serving, whose columns must be there.
        tables: The tables that foreign keys refer to, by name. Each is of any kind that `data` is.
        now: What `now()` is in rules; by default, when the check starts. Without a zone it is UTC.
    """
    checker = Checker(schema, strict_dtypes, environment, now)
    with CheckAccumulator(checker) as total:
        add_table(data, checker, total, tables)
        return total.report()


def validate(
    data: Any,
    schema: Schema,
    *,
    strict_dtypes: bool = False,
    environment: str | None = None,
    tables: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
) -> Report:
    """Return the report of `check` if it is ok, and else raise `ValidationError` with it."""
    report = check(
        data, schema, strict_dtypes=strict_dtypes, environment=environment, tables=tables, now=now
    )
    if not report.ok:
        raise ValidationError(report)
    return report


def add_table(
    data: Any, checker: Checker, total: CheckAccumulator, tables: Mapping[str, Any] | None = None
) -> Sequence[str]:
    """Check a table into `total`, after those that it refers to. It has no files to name."""
    if tables is not None:
        from merlin_schema.checking.other_tables import read_other_tables, require_tables

        require_tables(tables, checker.schema)
        for name, table in tables.items():
            if isinstance(table, str | os.PathLike):
                raise TypeError(f"the table {name!r} is a path; check files with merlin_io.Dataset")
        read_other_tables(tables, checker, total, add_table, rereadable)
    for tally in _tallies_of(data, checker, total.repeats):
        total.add(tally)
    return ()


def _tallies_of(
    data: Any, checker: Checker, failed_rows: FailedRows | None = None
) -> Iterator[Tally]:
    """Yield the tally of a table's columns and types, then that of each batch."""
    stream = stream_of(data) if is_stream(data) else None
    named, rows = named_columns(stream.without_rows() if stream else data)
    tally, fields, columns = Tally(rows), [], {}
    for name, values in named:
        kind = pa.null()
        if name in checker.schema and not checker.schema[name].deprecated:
            try:
                columns[name] = column = converted(values)
                kind = column.type if isinstance(column, pa.ChunkedArray) else arrow_type_of(column)
            except NoArrowTypeError as error:
                place = Occurrence(0, WHOLE_FILE, str(error))
                tally.violations_of(Subject((name,), "column.type", "kind")).add([place], files=1)
        fields.append(pa.field(name, kind))
    plan = checker.plan(pa.schema(fields))
    plan.start_file(tally, 0)
    tally.seen -= {(name,) for name in plan.columns.keys() - columns.keys()}
    yield tally
    first_row = 0
    planned = {name: column for name, column in columns.items() if name in plan.columns}
    for batch in _streamed(stream, planned) if stream else _batches(planned, rows):
        tally = Tally(len(batch) if stream else 0, chunks_read=len(batch.column_names))
        plan.check(Block(batch, first_row=first_row), tally, failed_rows)
        first_row += len(batch)
        yield tally


def _streamed(stream: Stream, columns: Iterable[str]) -> Iterator[pa.Table]:
    for table in filter(len, stream.tables(columns)):
        yield pa.table(dict(named_columns(table)[0])) if table.num_columns else table


def _batches(columns: Mapping[str, Column | pa.ChunkedArray], rows: int) -> Iterable[Any]:
    if not columns:  # A rule may count rows, or name only columns that are absent.
        return (Batch({}, min(_BATCH_ROWS, rows - at)) for at in range(0, rows, _BATCH_ROWS))
    if all(isinstance(column, pa.ChunkedArray) for column in columns.values()):
        return filter(len, pa.table(columns).to_batches(_BATCH_ROWS))
    inner = {n: from_arrow(c) if isinstance(c, pa.ChunkedArray) else c for n, c in columns.items()}
    return [Batch(inner, rows)] if rows else []
