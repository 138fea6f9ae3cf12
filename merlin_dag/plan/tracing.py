"""Trying steps on some rows, to see the types that their operators do not state."""

from collections.abc import Mapping
from dataclasses import replace

from merlin_dag.plan.conversion import is_untyped, observed
from merlin_dag.plan.program import DATA, Program, Projection, Step, gathered
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Column


class Tracer:
    """Takes one batch through a program's steps, while they are compiled anew.

    Attributes:
        needs_more_rows: Whether a step ran and still did not show some type.
    """

    def __init__(self, batch: Batch, program: Program, library: str, strict: bool = False) -> None:
        self._results, self._needed = {DATA: batch}, program.steps
        self._library, self._strict = library, strict
        self.needs_more_rows = False

    def run(
        self, number: int, step: Step, guessed: Mapping[int, frozenset[str]]
    ) -> tuple[Schema, list[str]]:
        """Return the guessed outputs as these rows show them, and the names of the certain ones."""
        needed = self._needed.get(number)
        can_run = step.is_ready and needed and step.rows_from in self._results
        if not (needed and can_run and self._results.keys() >= set(needed.sources.values())):
            return Schema(), []
        # The types that were just seen may have made the operator choose fewer columns.
        step = step.keeping(needed.selector.resolve(step.input_schema), needed.output_schema.keys())
        unknown = [name for name in step.output_schema.column_names if name in guessed[number]]
        loose = replace(step, output_schema=_as_stated(step, unknown))
        output = self._results[number] = loose.run(gathered(step, self._results), self._library)
        seen = Schema(observed(step.output_schema[n], output.columns[n]) for n in unknown)
        if self._strict:
            columns = (seen.get(column.name) or column for column in step.output_schema)
            replace(step, output_schema=Schema(columns)).verify(output)
        shown = [c.name for c in seen if _is_shown(c, output.columns[c.name], step)]
        self.needs_more_rows |= len(shown) < len(seen)
        doubted = {name for name, source in step.sources.items() if name in guessed[source]}
        made_from = step.op.column_mapping(step.selector)
        return seen, [name for name in shown if doubted.isdisjoint(made_from.get(name, ()))]

    def output(self, projection: Projection) -> Batch:
        """Return what became of the batch, if every step was ready for it."""
        return gathered(projection, self._results)


def _is_shown(column: ColumnSchema, values: Column, step: Step) -> bool:
    if is_untyped(column) or not len(values):
        return False
    # pandas makes floats of values that are all missing, whatever the others would have been.
    by_default = column.dtype == dtypes.float64 and step.op.output_dtype is None
    return not by_default or values.validity is None or bool(values.validity.any())


def _as_stated(step: Step, names: list[str]) -> Schema:
    """Return a step's outputs, these without the types and shapes that only come from inputs."""
    mapping, stated = step.op.column_mapping(step.selector), step.output_schema.copy()
    for column in step.output_schema.select_by_name(
        names if step.op.data_form != "columns" else []
    ):
        for first in step.input_schema.select_by_name(mapping.get(column.name, [])[:1]):
            typed = step.op.output_dtype is not None or column.dtype != first.dtype
            shape = None if column.shape == first.shape else column.shape
            stated[column.name] = ColumnSchema(
                column.name, dtype=column.dtype if typed else None, dims=shape
            )
    return stated
