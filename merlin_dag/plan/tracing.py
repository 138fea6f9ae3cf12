"""Type inference by tracing: running steps on some rows to see the types of their outputs."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from merlin_dag.plan.batch_dependence import batch_dependent
from merlin_dag.plan.column_types import is_untyped
from merlin_dag.plan.program import DATA, Program, Projection, Step, project
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column, arrow_type_of
from merlin_schema.model.dtype import unwrap_arrow_type
from merlin_schema.model.values import instant_of


class Tracer:
    """Runs one batch through a program. The compiler calls `run` as it compiles each step.

    With `is_sample`, the rows are the first of a dataset, and functions are also run on parts.

    Attributes:
        needs_more_rows: Whether a step ran and still did not show some type.
        batch_dependent: By step, the outputs that changed when it was run on parts.
    """

    def __init__(
        self,
        batch: Batch,
        program: Program,
        library: str,
        strict: bool = False,
        is_sample: bool = False,
    ) -> None:
        self._results, self._needed = {DATA: batch}, program.steps
        self._library, self._strict, self._is_sample = library, strict, is_sample
        self._now = instant_of(None)
        self.needs_more_rows = False
        self.batch_dependent: dict[int, list[str]] = {}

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
        if self._is_sample and step.op.dynamic_dtypes and shown:
            typed = replace(step, output_schema=seen.select_by_name(shown))
            given = project(step, self._results)
            self.batch_dependent[number] = batch_dependent(typed, given, output, self._library)
        self.needs_more_rows |= len(shown) < len(seen)
        doubted = {name for name, source in step.sources.items() if name in guessed[source]}
        made_from = step.op.column_mapping(step.selector)
        return seen, [name for name in shown if doubted.isdisjoint(made_from.get(name, ()))]

    def output(self, projection: Projection) -> Batch:
        """Return the program's output. Every step must have run."""
        return project(projection, self._results)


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
