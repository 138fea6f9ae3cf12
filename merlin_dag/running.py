"""Fitting a graph to data, and running its plan on a dataset or on one batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import pyarrow as pa

from merlin_dag.graph import Graph
from merlin_dag.nodes.operator import StatOperator
from merlin_dag.plan import fitted_rows, folds
from merlin_dag.plan.column_types import as_read, with_data_types
from merlin_dag.plan.conversion import batch_of, input_of
from merlin_dag.plan.earlier_rows import History, is_empty
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.fitting import fit_phase, next_phase, still_to_fit
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import Program, Projection, Step, at_one_time, verify_pass_through
from merlin_dag.plan.records import RecordReader
from merlin_dag.plan.tables import samples, transformed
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


class Run(NamedTuple):
    """The arguments of one call of a workflow's method, which `call` names."""

    call: str
    library: str = "pandas"
    strict: bool = False
    history: Any = None
    out_of_fold: bool | None = False


def learn(
    graph: Graph, plan: Plan, dataset: Dataset, chosen: Callable[[StatOperator], bool], run: Run
) -> None:
    """Fit the chosen operators of a new graph phase by phase, and give it its plan."""
    held, kind = contents_of(dataset)
    steps, now = plan.steps.items(), instant_of(None)
    left = {n for n, step in steps if isinstance(step.op, StatOperator) and chosen(step.op)}
    while True:
        # New statistics may change which columns, and so which steps, are needed.
        pending, program = still_to_fit(plan, left)
        table = conformed(held, as_read(plan.root_schema.select_by_name(program.inputs)))
        plan = _traced(graph, plan, program, table, kind)
        if not (phase := next_phase(plan, pending)):
            break
        before = Program(plan.steps, [plan.steps[number].fit_projection for number in phase])
        history = History(before, plan.root_schema)
        if run.history is None:
            history.require("a later step learns from its output", run.call)
        ready = _steps_for(plan, history, run._replace(library=kind.library), now)
        fit_phase(table, replace(plan, steps=ready), phase, kind)
        fitted_rows.note_fit(plan, phase, table, kind.library)
        left.difference_update(phase)
        plan = graph._compiled(plan.root_schema, plan.observed)
    graph._plan = plan


def transform_dataset(graph: Graph, dataset: Dataset, run: Run) -> Dataset:
    """Return the lazy output for a dataset."""
    (held, kind), before = contents_of(dataset), graph._plan
    plan = _plan_for(graph, before, lambda: dataset)
    is_request, library, strict = _is_request(plan, dataset, run), kind.library, run.strict
    table = conformed(held, plan.history.request_reader.schema if is_request else plan.read_schema)
    plan = _traced(graph, plan, plan.program, table, kind)
    fitted_rows.check_rows(plan, table, library, run.out_of_fold, dataset)
    run, read = run._replace(library=library), plan.projection
    steps = _steps_for(plan, plan.history, run, instant_of(None), is_request)
    if run.out_of_fold:
        table, steps, (read,) = folds.out_of_fold(table, steps, [read], library, strict)
    output = transformed(table, steps, read, plan.output_schema, library, strict)
    _keep_plan(graph, before, plan)
    return dataset_of(output, FrameKind(library), plan.output_schema)


def request_reader(graph: Graph) -> RecordReader:
    """Return what converts a graph's requests."""
    return plan.request_reader if (plan := graph._plan) else RecordReader(Schema(), Schema())


def transform_batch(graph: Graph, data: Any, run: Run) -> tuple[Batch, Plan, Iterable[pa.Field]]:
    """Return the output, its plan, and the fields of the inputs that have logical types."""
    before, library, strict = graph._plan, run.library, run.strict
    plan = _plan_for(graph, before, lambda: Dataset(data))
    is_request = _is_request(plan, data, run)
    reader = plan.history.request_reader if is_request else plan.request_reader
    is_dict = isinstance(data, Mapping)
    batch, fields = (reader.batch(data), ()) if is_dict else input_of(data, reader.schema)
    if plan.steps_with_folds:
        fitted_rows.check_rows(plan, batch, library, run.out_of_fold)
    batch = uploaded(batch) if library in ON_DEVICE else batch
    if traces := plan.needs_tracing:
        tracer = Tracer(batch, plan.program, library, strict)
        plan = graph._compiled(plan.root_schema, plan.observed, tracer)
        output = tracer.output(plan.projection)
    if plan.history.steps or run.out_of_fold:
        reads: Sequence[Projection] = [plan.projection]
        steps = _steps_for(plan, plan.history, run, instant_of(None), is_request, in_memory=True)
        if run.out_of_fold:
            batch, steps, reads = folds.out_of_fold(batch, steps, reads, library, strict)
        (output,) = Program(steps, reads).run(batch, library, strict)
    elif not traces:
        (output,) = plan.program.run(batch, library, strict)
    if strict:
        verify_pass_through(output, plan.projection, plan.output_schema)
    if plan is not before:
        _keep_plan(graph, before, plan)
    return output, plan, fields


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


def _is_request(plan: Plan, data: Any, run: Run) -> bool:
    is_request = plan.history.is_request(data, run.history, run.call)
    if is_request and plan.needs_tracing:
        raise RuntimeError("no data has shown some output's type; call fit, or send all columns")
    return is_request


def _steps_for(
    plan: Plan,
    history: History,
    run: Run,
    now: datetime,
    is_request: bool = False,
    in_memory: bool = False,
) -> Mapping[int, Step]:
    """Return a plan's steps with one `now()`, and with the history that some of them see."""
    library = run.library
    steps, histories = at_one_time(plan.steps, now), dict[int, Any]()
    if run.history is None and in_memory:
        histories = dict.fromkeys(history.steps)  # Each step checks that the data is no request.
    elif history.steps and (is_request or not is_empty(run.history)):
        with ErrorContext("history"):
            rows, reader = history.as_table(run.history, in_memory), history.reader
            if in_memory:
                is_dict = isinstance(rows, Mapping)
                batch = reader.batch(rows) if is_dict else batch_of(rows, reader.schema, True)
                batch = uploaded(batch) if library in ON_DEVICE else batch
                batches = history.program.run(batch, library, run.strict, now)
                histories = dict(zip(history.steps, batches, strict=True))
            else:
                table = conformed(contents_of(Dataset(rows))[0], reader.schema)
                histories = {
                    n: transformed(table, steps, s.projection, s.input_schema, library, run.strict)
                    for n, s in history.steps.items()
                }
    return steps | history.steps_with(histories, is_request)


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
