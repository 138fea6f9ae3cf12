"""Fitting a graph to data, and running its plan on a dataset or on one batch."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pyarrow as pa

from merlin_dag.graph import Graph
from merlin_dag.nodes.operator import StatOperator
from merlin_dag.plan import folds
from merlin_dag.plan.column_types import as_read, with_data_types
from merlin_dag.plan.conversion import input_of
from merlin_dag.plan.fitting import fit_phase, next_phase, still_to_fit
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import Program, Step, at_one_time, verify_pass_through
from merlin_dag.plan.records import RecordReader
from merlin_dag.plan.tables import pasts_of, samples, transformed
from merlin_dag.plan.tracing import Tracer
from merlin_io import Dataset
from merlin_io.dataset import contents_of, dataset_of, inherited_schema
from merlin_io.tables.casting import conformed
from merlin_io.tables.frame_kind import ON_DEVICE, FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema
from merlin_schema.arrays.batch import Batch
from merlin_schema.model.logical_types import require_readable
from merlin_schema.model.values import instant_of


def learn(
    dataset: Dataset, graph: Graph, plan: Plan, chosen: Callable[[StatOperator], bool]
) -> None:
    """Fit the chosen operators of a new graph phase by phase."""
    held, kind = contents_of(dataset)
    steps, now = plan.steps.items(), instant_of(None)
    left = {n for n, step in steps if isinstance(step.op, StatOperator) and chosen(step.op)}
    while True:
        # New statistics may change which columns, and so which steps, are needed.
        waiting, program = still_to_fit(plan, left)
        table = conformed(held, as_read(plan.root_schema.select_by_name(program.inputs)))
        plan = _traced(graph, plan, program, table, kind)
        if not (phase := next_phase(plan, waiting)):
            break
        fit_phase(table, replace(plan, steps=at_one_time(plan.steps, now)), phase, kind)
        left.difference_update(phase)
        plan = graph._compiled(plan.root_schema, plan.observed)
    graph._plan = plan


def transform_dataset(
    graph: Graph, dataset: Dataset, strict: bool, history: Any, folded: bool
) -> Dataset:
    """Return the lazy output for a dataset."""
    held, kind = contents_of(dataset)
    before = graph._plan
    plan = _plan_for(graph, before, lambda: dataset)
    asks, library = _only_asks(plan, dataset, history), kind.library
    table = conformed(held, plan.history.request_schema if asks else plan.read_schema)
    plan = _traced(graph, plan, plan.program, table, kind)
    pasts = pasts_of(plan, history, library, strict)
    steps, read = _whole(plan, plan.history.steps_with(pasts, asks)), plan.projection
    if folded:
        table, steps, (read,) = folds.out_of_fold(table, steps, [read], library, strict)
    output = transformed(table, steps, read, plan.output_schema, library, strict)
    _keep_plan(graph, before, plan)
    return dataset_of(output, FrameKind(library), plan.output_schema)


def request_reader(graph: Graph) -> RecordReader:
    """Return what converts a graph's requests."""
    return plan.request_reader if (plan := graph._plan) else RecordReader(Schema(), Schema())


def transform_batch(
    graph: Graph, data: Any, library: str, strict: bool, history: Any, folded: bool = False
) -> tuple[Batch, Plan, Iterable[pa.Field]]:
    """Return the output, its plan, and the fields of the inputs that have logical types."""
    before = graph._plan
    plan = _plan_for(graph, before, lambda: Dataset(data))
    asks = _only_asks(plan, data, history)
    if isinstance(data, Mapping):
        batch, inputs = (plan.history if asks else plan).request_reader.batch(data), ()
    else:
        schema = plan.history.request_schema if asks else plan.read_schema
        batch, inputs = input_of(data, schema)
    batch = uploaded(batch) if library in ON_DEVICE else batch
    if traces := plan.needs_tracing:
        tracer = Tracer(batch, plan.program, library, strict)
        plan = graph._compiled(plan.root_schema, plan.observed, tracer)
        output = tracer.output(plan.projection)
    if not traces or plan.history.steps or folded:
        program = plan.history.program_for(history, asks, library, strict)
        if folded:
            steps, reads = _whole(plan, program.steps), program.projections
            batch, left, reads = folds.out_of_fold(batch, steps, reads, library, strict)
            program = Program(left, reads)
        (output,) = program.run(batch, library, strict)
    if strict:
        verify_pass_through(output, plan.projection, plan.output_schema)
    if plan is not before:
        _keep_plan(graph, before, plan)
    return output, plan, inputs


def _plan_for(graph: Graph, plan: Plan | None, data: Callable[[], Dataset]) -> Plan:
    """Return a plan that is ready to run, taking from the data only what is not known yet."""
    if plan is None or plan.has_untyped_inputs:
        dataset = data()
        schema, observed = (
            (plan.root_schema, plan.observed) if plan else (inherited_schema(dataset), {})
        )
        root = with_data_types(schema, contents_of(dataset)[0].arrow_schema)
        plan = graph._compiled(root, observed)
    if plan.unfitted:
        raise RuntimeError(f"{plan.unfitted[0]} has no statistics; call fit before transform")
    return plan


def _whole(plan: Plan, steps: Mapping[int, Step]) -> Mapping[int, Step]:
    """Return a plan's steps for one run, unpruned, but for those of `steps` that see history."""
    return at_one_time({**plan.steps, **{number: steps[number] for number in plan.history.steps}})


def _only_asks(plan: Plan, data: Any, history: Any) -> bool:
    asks = plan.history.only_asks(data, history)
    if asks and plan.needs_tracing:
        raise RuntimeError("no data has shown some output's type; call fit, or send all columns")
    return asks


def _traced(graph: Graph, plan: Plan, program: Program, table: LazyTable, kind: FrameKind) -> Plan:
    """Return a plan with a program's traced types. It reads no more rows than that takes."""
    for field in table.arrow_schema:
        require_readable(field.name, field.type)
    for batch in samples(kind.rows_of(table)) if plan.guesses_in(program) else ():
        tracer = Tracer(batch, program, kind.library, is_sample=True)
        plan = graph._compiled(plan.root_schema, plan.observed, tracer)
        if not tracer.needs_more_rows:
            break
    return plan


def _keep_plan(graph: Graph, before: Plan | None, plan: Plan) -> None:
    """Keep what a call has learned about types, unless another thread's call was first."""
    if graph._plan is before:
        graph._plan = plan
