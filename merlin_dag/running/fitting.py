"""Fitting the operators of one phase, in one pass over the data."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from merlin_dag.expressions.operator import StatOperator
from merlin_dag.running.blame import blamed
from merlin_dag.running.plan import Plan
from merlin_dag.running.program import DATA, Outlet, Program, Step
from merlin_dag.running.tables import after_shuffles, batch_from, transformed
from merlin_io import compute_dask_object
from merlin_io.tables.dask_frames import to_dask
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_io.tables.partitions import task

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
    """Compute the statistics of these steps, and give each operator its own."""
    passes: dict[int, list[Step]] = {}
    work: list[tuple[list[Step], Any]] = []
    for step in (plan.steps[number] for number in phase):
        if type(step.op).fit is StatOperator.fit:  # type: ignore[attr-defined]
            passes.setdefault(_last_shuffle(step, plan.steps), []).append(step)
        else:
            given = transformed(table, plan.steps, _inlet(step), step.input_schema, kind.library)
            frame = to_dask(given, step.input_schema.column_names, FrameKind(kind.for_dask.library))
            work.append(([step], [_stat_operator(step).fit(step.selector, frame)]))
    work += [(steps, _pass(table, plan, steps, kind.library)) for steps in passes.values()]
    computed = compute_dask_object([lazy for _, lazy in work])
    for (steps, _), statistics in zip(work, computed, strict=True):
        for step, stats in zip(steps, statistics, strict=True):
            try:
                _stat_operator(step).fit_finalize(stats)
            except Exception as error:
                raise blamed(error, step.name)  # noqa: B904 - the same error
            _stat_operator(step).fitted = True


def _pass(table: LazyTable, plan: Plan, steps: list[Step], library: str) -> Any:
    table, remaining, outlets = after_shuffles(table, plan.steps, list(map(_inlet, steps)), library)
    program = Program(remaining, outlets)
    summarize = partial(_summarize, program, steps, library)
    tasks = [streaming_task(part, program.inputs, summarize) for part in table.partitions]
    while len(tasks) > 1:
        starts = range(0, len(tasks), _MERGED_AT_ONCE)
        tasks = [task(partial(_merged, steps), tasks[at : at + _MERGED_AT_ONCE]) for at in starts]
    return tasks[0]


def _summarize(
    program: Program, steps: list[Step], library: str, tables: Iterator[pa.Table]
) -> list[Any]:
    partials: list[list[Any]] = []
    for table in tables:
        batches = program.run(batch_from(table), library)
        partials.append([])
        for step, batch in zip(steps, batches, strict=True):
            try:
                given = step.given(batch, library)
                partials[-1].append(_stat_operator(step).partial_fit(step.selector, given))
            except Exception as error:
                raise blamed(error, step.name)  # noqa: B904 - the same error
        if len(partials) >= _MERGED_AT_ONCE:
            partials = [_merged(steps, partials)]
    return _merged(steps, partials)


def _merged(steps: list[Step], partials: list[list[Any]]) -> list[Any]:
    if len(partials) == 1:
        return partials[0]
    by_step = zip(steps, zip(*partials, strict=True), strict=True)
    return [_stat_operator(step).merge_partials(list(own)) for step, own in by_step]


def _inlet(step: Step) -> Outlet:
    return Outlet(step.sources, step.rows_from)


def _last_shuffle(step: Step, steps: Mapping[int, Step]) -> int:
    number = step.rows_from
    while number != DATA and not steps[number].op.partition_keys:
        number = steps[number].rows_from
    return number


def _stat_operator(step: Step) -> StatOperator:
    assert isinstance(step.op, StatOperator)
    return step.op
