"""Type inference by tracing: running steps on some rows to see the types of their outputs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import pyarrow as pa

from merlin_dag.plan.column_types import is_untyped
from merlin_dag.plan.errors import warn
from merlin_dag.plan.program import DATA, Program, Projection, Step, project
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column, arrow_type_of
from merlin_schema.arrays.export import as_table
from merlin_schema.model.dtype import unwrap_arrow_type
from merlin_schema.model.values import instant_of


class Tracer:
    """Runs one batch through a program. The compiler calls `run` as it compiles each step.

    With `is_trial`, the rows are a sample of a dataset, on which functions are also tried in parts.

    Attributes:
        needs_more_rows: Whether a step ran and still did not show some type.
    """

    def __init__(
        self,
        batch: Batch,
        program: Program,
        library: str,
        strict: bool = False,
        is_trial: bool = False,
    ) -> None:
        self._results, self._needed = {DATA: batch}, program.steps
        self._library, self._strict, self._is_trial = library, strict, is_trial
        self._now = instant_of(None)
        self.needs_more_rows = False

    def run(
        self, number: int, step: Step, guessed: Mapping[int, frozenset[str]]
    ) -> tuple[Schema, list[str]]:
        """Return the guessed outputs as these rows type them, and which types any rows share."""
        needed = self._needed.get(number)
        if needed is None or not step.is_ready:
            return Schema(), []
        if not self._results.keys() >= {step.rows_from, *needed.sources.values()}:
            return Schema(), []
        # The types that were just seen may have made the operator choose fewer columns.
        step = step.keeping(needed.selector.resolve(step.input_schema), needed.output_schema.keys())
        unknown = [name for name in step.output_schema.column_names if name in guessed[number]]
        loose = replace(step.at(self._now), output_schema=_as_stated(step, unknown))
        output = self._results[number] = loose.run(project(step, self._results), self._library)
        seen = Schema(_with_type_of(step.output_schema[n], output.columns[n]) for n in unknown)
        if self._strict:
            columns = (seen.get(column.name) or column for column in step.output_schema)
            replace(step, output_schema=Schema(columns)).verify(output)
        shown = [c.name for c in seen if _is_shown(c, output.columns[c.name], step)]
        if self._is_trial and step.op.dynamic_dtypes and shown:
            typed = replace(step, output_schema=seen.select_by_name(shown))
            _warn_if_batches_matter(typed, project(step, self._results), self._library)
        self.needs_more_rows |= len(shown) < len(seen)
        doubted = {name for name, source in step.sources.items() if name in guessed[source]}
        made_from = step.op.column_mapping(step.selector)
        return seen, [name for name in shown if doubted.isdisjoint(made_from.get(name, ()))]

    def output(self, projection: Projection) -> Batch:
        """Return the program's output. Every step must have run."""
        return project(projection, self._results)


def _warn_if_batches_matter(step: Step, batch: Batch, library: str) -> None:
    """Warn if a function gives other results for some rows when they are cut in two."""
    if step.op.partition_keys or not step.op.keeps_rows or (rows := min(batch.rows, 1000)) < 2:
        return

    def results(*edges: int) -> pa.Table:
        parts = (step.run(batch.slice(a, b - a), library) for a, b in pairwise((0, *edges, rows)))
        return pa.concat_tables(map(as_table, parts))

    try:
        whole = results()
        changed = _differing(whole, results(rows // 2)) or _differing(whole, results(rows - 1))
        is_random = bool(changed and _differing(whole, results()))
    except Exception:  # Its own errors are shown when it is run for its results.
        return
    if changed and not is_random:
        warn(
            step.name,
            f"its results for {changed} change when its rows are cut in two, so they depend on "
            "how the data is partitioned",
            "for work within a key, give UDF partition_by=; else use a fitted operator",
        )


def _differing(one: pa.Table, other: pa.Table) -> list[str]:
    """Return the columns that differ by more than rounding, which may depend on a batch's size."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, dict) and isinstance(b, dict):
            a, b = list(a.values()), list(b.values())
        if isinstance(a, list) and isinstance(b, list):
            return len(a) == len(b) and all(map(same, a, b))
        if isinstance(a, float) and isinstance(b, float):
            return math.isclose(a, b, rel_tol=1e-5, abs_tol=1e-6) or (a != a and b != b)
        return bool(a == b)

    unequal = (name for name in one.column_names if one[name] != other[name])
    return [name for name in unequal if not same(one[name].to_pylist(), other[name].to_pylist())]


def _is_shown(column: ColumnSchema, values: Column, step: Step) -> bool:
    if is_untyped(column) or not len(values):
        return False
    # pandas makes floats of values that are all missing, whatever the others would have been.
    by_default = column.dtype == dtypes.float64 and step.op.output_dtype is None
    return not by_default or values.validity is None or bool(values.validity.any())


def _as_stated(step: Step, names: list[str]) -> Schema:
    """Return a step's output schema, where `names` keep only the types that its op states."""
    mapping, stated = step.op.column_mapping(step.selector), step.output_schema.copy()
    for column in () if step.op.data_form == "columns" else stated.select_by_name(names):
        for first in step.input_schema.select_by_name(mapping.get(column.name, [])[:1]):
            typed = step.op.output_dtype is not None or column.dtype != first.dtype
            shape = None if column.shape == first.shape else column.shape
            stated[column.name] = ColumnSchema(
                column.name, dtype=column.dtype if typed else None, dims=shape
            )
    return stated


def _with_type_of(column: ColumnSchema, values: Column) -> ColumnSchema:
    """Return a column with the type and nesting that some values have, if they show one."""
    found = arrow_type_of(values)
    leaf, dims = unwrap_arrow_type(found)
    if pa.types.is_null(leaf):
        return column.with_shape((None, *dims)) if dims and column.shape.is_unknown else column
    same_depth = not column.shape.is_unknown and len(column.shape.list_dims) == len(dims)
    return column.with_dtype(leaf).with_shape(column.shape if same_depth else (None, *dims))
