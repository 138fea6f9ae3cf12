"""Fitting the operators of one phase, in one pass over the data."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from merlin_dag.nodes.operator import StatOperator
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import DATA, Program, Step
from merlin_dag.plan.tables import after_shuffles, transformed
from merlin_io import compute_dask_object
from merlin_io.tables.dask_frames import to_dask
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition, task
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.batch import Batch

_MERGED_AT_ONCE = 8


def next_phase(plan: Plan, waiting: set[int]) -> list[int]:
    """Return the steps among `waiting` that depend on none of the others."""
    phase = []
    blocked: set[int] = set()
    for number, step in plan.steps.items():
        if not blocked.isdisjoint({step.rows_from, *step.sources.values()}):
            blocked.add(number)
        elif number in waiting:
            phase.append(number)
            blocked.add(number)
    return phase


def fit_phase(table: LazyTable, plan: Plan, phase: Sequence[int], kind: FrameKind) -> None:
    """Compute these steps' statistics. An operator that is fitted already is updated with them."""
    passes: dict[int, list[Step]] = {}
    computed: list[tuple[Step, Any]] = []
    for step in (plan.steps[number] for number in phase):
        if type(step.op).fit is StatOperator.fit:  # type: ignore[attr-defined]
            passes.setdefault(_last_shuffle(step, plan.steps), []).append(step)
        else:
            given = transformed(table, plan.steps, step.projection, step.input_schema, kind.library)
            given = given.without_logical_types(given.arrow_schema.names)  # As in `transform`.
            frame = to_dask(given, step.input_schema.column_names, FrameKind(kind.for_dask.library))
            # By itself, as it shares no tasks, and Dask warns of frames beside delayed calls.
            (stats,) = compute_dask_object([_stat_operator(step).fit(step.selector, frame)])
            computed.append((step, stats))
    merged = compute_dask_object([_pass(table, plan, steps, kind) for steps in passes.values()])
    for steps, statistics in zip(passes.values(), merged, strict=True):
        computed += zip(steps, statistics, strict=True)
    for step, stats in computed:
        op: Any = step.op
        with ErrorContext(step.name):
            (op.update_finalize if op.fitted else op.fit_finalize)(stats)
        op.fitted = True


def _pass(table: LazyTable, plan: Plan, steps: list[Step], kind: FrameKind) -> Any:
    inputs, library = [step.projection for step in steps], kind.library
    table, remaining, projections = after_shuffles(table, plan.steps, inputs, library)
    program = Program(remaining, projections)
    # The operators may hold large vocabularies. As the result of a task they reach a worker once.
    summary = task(partial(_Summary, program, steps, library))
    tasks = [
        task(partial(_of_stream, part), summary, on_device=part.uses_device)
        if part.is_standalone
        else task(_of_table, part.delayed(program.inputs), summary)
        for part in kind.rows_of(table).partitions
    ]
    while len(tasks) > 1:
        starts = range(0, len(tasks), _MERGED_AT_ONCE)
        tasks = [task(_Summary.merged, summary, tasks[at : at + _MERGED_AT_ONCE]) for at in starts]
    return tasks[0]


class _Summary:
    """Makes and merges lists of partial statistics, with one entry for each step."""

    def __init__(self, program: Program, steps: list[Step], library: str) -> None:
        self.program, self._steps, self._library = program, steps, library

    def of(self, tables: Iterable[pa.Table]) -> list[Any]:
        partials: list[list[Any]] = []
        for table in tables:
            batches = self.program.run(batch_from(table), self._library)
            partials.append(list(map(self._partial, self._steps, batches)))
            if len(partials) > _MERGED_AT_ONCE:
                partials = [self.merged(partials)]
        return self.merged(partials)

    def merged(self, partials: list[list[Any]]) -> list[Any]:
        if len(partials) == 1:
            return partials[0]
        by_step = zip(self._steps, zip(*partials, strict=True), strict=True)
        return [_stat_operator(step).merge_partials(list(own)) for step, own in by_step]

    def _partial(self, step: Step, batch: Batch) -> Any:
        with ErrorContext(step.name):
            return _stat_operator(step).partial_fit(step.selector, step.given(batch, self._library))


def _of_stream(partition: Partition, summary: _Summary) -> list[Any]:
    return summary.of(partition.read(summary.program.inputs))


def _of_table(table: pa.Table, summary: _Summary) -> list[Any]:
    return summary.of([table])


def _last_shuffle(step: Step, steps: Mapping[int, Step]) -> int:
    number = step.rows_from
    while number != DATA and not steps[number].op.partition_keys:
        number = steps[number].rows_from
    return number


def _stat_operator(step: Step) -> StatOperator:
    assert isinstance(step.op, StatOperator)
    return step.op
