"""Splitting a table that is in memory, without converting it."""

import sys
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Array, is_on_device, namespace_of, to_host
from merlin_schema.arrays.frames import OFFSETS_SUFFIX, VALUES_SUFFIX, is_from, rereadable
from merlin_schema.arrays.selection import runs
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.in_memory import add_table
from merlin_schema.checking.table_plan import Checker
from merlin_schema.model.schema import Schema
from merlin_schema.quarantining.blame import (
    blamed_labels,
    free_prefix,
    labels_of_whole_files,
    verdicts_of,
)
from merlin_schema.report import Report


def quarantine(
    data: Any,
    schema: Schema,
    *,
    strict_dtypes: bool = False,
    environment: str | None = None,
    tables: Mapping[str, Any] | None = None,
    now: datetime | str | None = None,
    ignore: str | Iterable[str] = (),
) -> tuple[Any, Any, Report]:
    """Return the valid rows, the invalid ones, and the report. Both tables are of `data`'s kind.

    The invalid rows gain `quarantine_row`, their position in `data`, and `quarantine_rules`, the
    rules that they fail. `ignore` waives rules as `Report.ignoring` does, and the other arguments
    are those of `check`.

    Raises:
        ValidationError: Something is unchecked, so no row is known to be valid.
    """
    data = rereadable(data)
    checker, failed = Checker(schema, strict_dtypes, environment, now), FailedRows()
    with CheckAccumulator(checker, failed) as total:
        add_table(data, checker, total, tables)
        report = total.report().ignoring(ignore)
    masks, of_all = failed.masks_between(0, 0, report.rows), labels_of_whole_files(total.tally)
    verdicts = verdicts_of(blamed_labels(report, schema), masks, of_all, report.rows)
    rows = np.flatnonzero(verdicts.invalid)
    invalid = _with_origin(_taken(data, rows), rows, verdicts.rules)
    return _taken(data, np.flatnonzero(~verdicts.invalid)), invalid, report


def _taken(data: Any, rows: Array) -> Any:
    if isinstance(data, Mapping):
        return _taken_from_arrays(data, rows)
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _taken_from_arrow(data, rows)
    return data[rows] if is_from(data, "polars", "DataFrame") else data.take(rows)


def _taken_from_arrow(data: Any, rows: Array) -> Any:
    try:
        return data.take(from_numpy(rows))
    except pa.ArrowNotImplementedError:  # Views and run ends can only be sliced.
        stretches = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        slices = [data.slice(int(some[0]) if len(some) else 0, len(some)) for some in stretches]
        if isinstance(data, pa.Table):
            return pa.concat_tables(slices)
        if isinstance(data, pa.ChunkedArray):
            return pa.chunked_array([chunk for s in slices for chunk in s.chunks], data.type)
        return (pa.concat_arrays if isinstance(data, pa.Array) else pa.concat_batches)(slices)


def _taken_from_arrays(data: Mapping[Any, Any], rows: Array) -> dict[Any, Any]:
    taken = {}
    for key, offsets in data.items():
        values = str(key).removesuffix(OFFSETS_SUFFIX) + VALUES_SUFFIX
        if str(key).endswith(OFFSETS_SUFFIX) and values in data:
            taken[values], taken[key] = _taken_lists(data[values], offsets, rows)
    return {key: taken[key] if key in taken else _at(data[key], rows) for key in data}


def _taken_lists(values: Any, offsets: Any, rows: Array) -> tuple[Any, Any]:
    is_tensor = is_from(offsets, "torch", "Tensor")
    old = np.asarray(to_host(offsets.cpu() if is_tensor else offsets))
    bounds: Array = old.astype(np.int64)
    new, items = runs(bounds[rows], np.diff(bounds)[rows])
    like = offsets.new_tensor(new) if is_tensor else namespace_of(offsets).asarray(new, old.dtype)
    return _at(values, items), like


def _at(values: Any, rows: Array) -> Any:
    if is_on_device(values):
        return values[namespace_of(values).asarray(rows)]
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return _taken_from_arrow(values, rows)
    if is_from(values, "pandas", "Series") or is_from(values, "cudf", "Series"):
        return values.take(rows)
    if isinstance(values, list | tuple | range):
        return [values[row] for row in rows.tolist()]
    return values[rows]


def _with_origin(data: Any, rows: Array, rules: pa.Array) -> Any:
    is_arrow = isinstance(data, pa.Table | pa.RecordBatch)
    names = data.schema.names if is_arrow else data if isinstance(data, dict) else data.columns
    prefix = free_prefix(map(str, names))
    row_name, rules_name = f"{prefix}row", f"{prefix}rules"
    if is_arrow:
        return data.append_column(row_name, from_numpy(rows)).append_column(rules_name, rules)
    if isinstance(data, dict):
        return {**data, row_name: rows, rules_name: rules.to_pylist()}
    if is_from(data, "polars", "DataFrame"):
        series = sys.modules["polars"].Series
        return data.with_columns(series(row_name, rows), series(rules_name, rules))
    if is_from(data, "cudf", "DataFrame"):  # Not yet run on a GPU.
        listed = sys.modules["cudf"].Series.from_arrow(rules)
        listed.index = data.index
    else:
        listed = sys.modules["pandas"].Series(rules.to_pylist(), dtype=object).to_numpy()
    return data.assign(**{row_name: rows, rules_name: listed})
