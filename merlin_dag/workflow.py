"""A pipeline with its statistics: one object for a terabyte and for a single request."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import pyarrow as pa

from merlin_dag.expressions.operator import StatOperator
from merlin_dag.graph import Graph
from merlin_dag.running.fitting import fit_phase, next_phase
from merlin_dag.running.forms import Batch, as_arrays, as_table, batch_of, for_operator, is_row
from merlin_dag.running.plan import Plan, is_open
from merlin_dag.running.program import Outlet, Program
from merlin_dag.running.tables import batch_from, transformed
from merlin_io import Dataset
from merlin_io.tables.casting import conformed
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import with_index_as_columns
from merlin_schema import Schema, dtypes
from merlin_schema.arrays.frames import is_from
from merlin_schema.model.column import column_from_arrow

_SAMPLE_ROWS = 1000


class Workflow:
    """A graph and what it has learned from data. It owns copies of both.

    Args:
        output_node: The pipeline's last node, or anything that starts one.
        strict_dtypes: Whether the types that operators need must be met exactly.

    Attributes:
        graph: The workflow's own graph. Its `operators` hold the statistics.
    """

    def __init__(self, output_node: Any, *, strict_dtypes: bool = False) -> None:
        node = output_node.output_node if isinstance(output_node, Graph) else output_node
        self.graph = Graph(node, strict_dtypes)

    @property
    def input_schema(self) -> Schema | None:
        """The columns that `transform` needs; None until the workflow has seen a schema."""
        return self.graph.input_schema

    @property
    def output_schema(self) -> Schema | None:
        """The columns that `transform` gives; None until the workflow has seen a schema."""
        return self.graph.output_schema

    def fit_schema(self, input_schema: Schema) -> Self:
        """Compute and check every node's schemas, without data, and return the workflow."""
        self.graph.construct_schema(input_schema)
        return self

    def fit(self, dataset: Any) -> Self:
        """Learn every operator's statistics anew, and return the workflow.

        It takes a `Dataset`, or anything that one is made from, and reads it once for each phase
        of operators that depend on others. If it fails, the workflow stays as it was.
        """
        return self._fit(dataset, self.graph._unfitted_copy())

    def transform(self, data: Any, *, strict: bool = False) -> Any:
        """Return the output for some data, as the same kind of thing.

        Args:
            data: A `Dataset` or a Dask frame, which give lazy results; a pandas, Polars, cuDF or
                Arrow table; a dict of arrays; or one row as a dict of values.
            strict: Check each node's output against its schema, and raise `ValidationError`.
        """
        if isinstance(data, Dataset):
            return self._transform_dataset(data, strict)
        if is_from(data, "dask.dataframe", "DataFrame"):
            return self._transform_dataset(self._as_dataset(data), strict).to_ddf()
        if is_row(data):
            arrays = {name: [value] for name, value in data.items()}
            rows = as_table(self._transform_batch(arrays, "pandas", strict)[0]).to_pylist()
            return rows[0] if rows else None
        library = next(
            (n for n in ("pandas", "polars", "cudf") if is_from(data, n, "DataFrame")), "arrow"
        )
        batch, plan = self._transform_batch(data, library, strict)
        if isinstance(data, Mapping):
            return as_arrays(batch.columns, plan.output_schema)
        table = as_table(batch)
        if isinstance(data, pa.RecordBatch):
            return pa.record_batch([c.combine_chunks() for c in table.columns], table.column_names)
        if library != "pandas":
            return FrameKind(library).frame(table)  # type: ignore[arg-type]
        frame = for_operator(batch, "frame", plan.output_schema, library)
        return frame.set_axis(data.index) if plan.program.keeps_rows else frame

    def fit_transform(self, dataset: Any) -> Any:
        """Return `transform` of the data that it was first fitted to."""
        return self.fit(dataset).transform(dataset)

    def remove_inputs(self, input_cols: str | Iterable[str]) -> Self:
        """Do without some input columns and all that is made from them, and return the workflow."""
        self.graph.remove_inputs(input_cols)
        return self

    def get_subworkflow(self, name: str) -> "Workflow":
        """Return the `Subgraph` of this name as a workflow, with its statistics."""
        return Workflow(self.graph.subgraph(name), strict_dtypes=self.graph.strict_dtypes)

    def _fit(self, data: Any, graph: Graph) -> Self:
        dataset = data if isinstance(data, Dataset) else Dataset(data)
        root = _resolved(dataset.schema, dataset._table().arrow_schema, widths=True)
        plan = graph._compile(root)
        needed = plan.program.steps
        waiting = {number for number in needed if isinstance(needed[number].op, StatOperator)}
        inlets = [Outlet(plan.steps[n].sources, plan.steps[n].rows_from) for n in waiting]
        program = Program(plan.steps, [plan.outlet, *inlets])
        table, kind = (
            conformed(dataset._table(), root.select_by_name(program.inputs)),
            dataset._kind(),
        )
        while True:
            if plan.unsettled:
                plan = graph._settle(plan, program, _sample(table), kind.library)
            if not (phase := next_phase(plan, waiting)):
                break
            fit_phase(table, plan, phase, kind)
            waiting.difference_update(phase)
            plan = graph._compile(root, plan.observed)
        self.graph = graph
        return self

    def _as_dataset(self, frame: Any) -> Dataset:
        """A known schema spares the pass that finds the types of a Dask frame's objects."""
        known = self.input_schema
        typed = known is not None and not any(map(is_open, known))
        return Dataset(frame, schema=known) if typed else Dataset(frame)

    def _transform_dataset(self, dataset: Dataset, strict: bool) -> Dataset:
        held, kind = dataset._table(), dataset._kind()
        plan = self._plan_for(lambda: (dataset.schema, held.arrow_schema))
        table = conformed(held, plan.input_schema)
        if plan.unsettled:
            plan = self.graph._settle(plan, plan.program, _sample(table), kind.library)
        output = transformed(
            table, plan.steps, plan.outlet, plan.output_schema, kind.library, strict
        )
        return dataset._derived(output, plan.output_schema, FrameKind(kind.library))

    def _transform_batch(self, data: Any, library: str, strict: bool) -> tuple[Batch, Plan]:
        def describe() -> tuple[Schema, pa.Schema]:
            dataset = Dataset(data)
            return dataset.schema, dataset._table().arrow_schema

        plan = self._plan_for(describe)
        frame = with_index_as_columns(data) if library in ("pandas", "cudf") else data
        batch = batch_of(frame, plan.input_schema)
        if plan.unsettled:
            plan = self.graph._settle(plan, plan.program, batch, library)
        return plan.program.run(batch, library, strict)[0], plan

    def _plan_for(self, describe: Callable[[], tuple[Schema, pa.Schema]]) -> Plan:
        """Return the plan, taking from the data's description only what is not known yet."""
        plan = self.graph._plan
        if plan is None or plan.has_open_inputs:
            schema, types = describe()
            root = _resolved(schema if plan is None else plan.root_schema, types, plan is None)
            plan = self.graph._compile(root)
        if plan.unfitted:
            raise RuntimeError(f"{plan.unfitted[0]} has no statistics; call fit before transform")
        return plan


def _sample(table: LazyTable) -> Batch:
    return batch_from(table.head(table.arrow_schema.names, _SAMPLE_ROWS))


def _resolved(schema: Schema, types: pa.Schema, widths: bool) -> Schema:
    """Return a schema with the data's types wherever it leaves them open."""
    resolved = schema.copy()
    for field in types:
        column = schema.get(field.name)
        if column is None or pa.types.is_null(field.type):
            continue
        found = column_from_arrow(field)
        if column.dtype in (dtypes.unknown, dtypes.struct) or (widths and column.open_width):
            column = column.with_dtype(found.dtype).with_facts(fields=column.fields or found.fields)
        nests_otherwise = len(column.shape.dims or ()) != len(found.shape.dims or ())
        if column.shape.is_unknown or (column.allow_flat and nests_otherwise):
            column = column.with_shape(found.shape).with_facts(allow_flat=False)
        resolved[field.name] = column
    return resolved
