"""Fitting the operators of one phase, in one pass over the data."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, cast

from merlin_dag.nodes.operator import StatOperator
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.plan.folds import out_of_fold, with_ids
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import Program, Step
from merlin_dag.plan.tables import after_shuffles, last_row_change, transformed
from merlin_io import compute_dask_object
from merlin_io.execute.executor import merged_in_tree
from merlin_io.scan.fragment import Scan
from merlin_io.scan.job import Job
from merlin_io.tables.dask_frames import to_dask
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.block import Block

_UNMERGED = 8


def still_to_fit(plan: Plan, left: set[int]) -> tuple[set[int], Program]:
    """Return the steps among `left` that are needed, and a program of all that a fit runs."""
    pending, program = set[int](), plan.program
    while needed := left.intersection(program.steps) - pending:  # A fit may need more steps.
        pending |= needed
        fitted_to = (plan.steps[number].fit_projection for number in pending)
        program = Program(plan.steps, [plan.projection, *fitted_to])
    return pending, program


def next_phase(plan: Plan, pending: set[int]) -> list[int]:
    """Return the steps among `pending` that depend on none of the others."""
    phase = []
    blocked: set[int] = set()
    for number, step in plan.steps.items():
        if not blocked.isdisjoint({step.rows_from, *step.fit_projection.sources.values()}):
            blocked.add(number)
        elif number in pending:
            phase.append(number)
            blocked.add(number)
    return phase


def fit_phase(table: LazyTable, plan: Plan, phase: Sequence[int], kind: FrameKind) -> None:
    """Compute these steps' statistics. An operator that is fitted already is updated with them.

    A step after a target encoding is fitted to its out-of-fold values.
    """
    has_folds = any(step.draws_folds for step in plan.steps.values())
    passes: dict[int, list[Step]] = {}
    computed: list[tuple[Step, Any]] = []
    for step in (plan.steps[number] for number in phase):
        if type(step.op).fit is StatOperator.fit:  # type: ignore[attr-defined]
            rows = step.rows_from if has_folds else last_row_change(step, plan.steps)
            passes.setdefault(rows, []).append(step)
        else:
            data, before, (read,) = out_of_fold(table, plan.steps, [step.projection], kind.library)
            given = transformed(data, before, read, step.input_schema, kind.library)
            given = given.without_logical_types(given.arrow_schema.names)  # As in `transform`.
            frame = to_dask(given, step.input_schema.column_names, FrameKind(kind.for_dask.library))
            # By itself, as it shares no tasks, and Dask warns of frames beside delayed calls.
            (stats,) = compute_dask_object([_stat_operator(step).fit(step.selector, frame)])
            computed.append((step, stats))
    for steps in passes.values():
        computed += zip(steps, _statistics(table, plan, steps, kind), strict=True)
    for step, stats in computed:
        op: Any = step.op
        with ErrorContext(step.name):
            (op.update_finalize if op.fitted else op.fit_finalize)(stats)
        op.fitted = True


def _statistics(table: LazyTable, plan: Plan, steps: list[Step], kind: FrameKind) -> list[Any]:
    projections = [with_ids(step, plan.steps).fit_projection for step in steps]
    folded = out_of_fold(table, plan.steps, projections, kind.library)
    table, remaining, inputs = after_shuffles(*folded, kind.library)
    job = FitJob(Program(remaining, inputs), steps, kind.library)
    return job.run(kind.rows_of(table).fragments())


class FitJob(Job[list[list[Any]], list[Any]]):
    """Computes some steps' statistics. A partial result holds a few unmerged ones for each step."""

    def __init__(self, program: Program, steps: list[Step], library: str) -> None:
        self._program, self._steps, self._library = program, steps, library
        self.columns = program.inputs

    def update(self, partial: list[list[Any]] | None, scan: Scan, block: Block) -> list[list[Any]]:
        """Add a block's statistics. Merging several at once costs less than one by one."""
        batches = self._program.run(batch_from(block.table), self._library)
        partial = partial or [[] for _ in self._steps]
        for step, batch, unmerged in zip(self._steps, batches, partial, strict=True):
            with ErrorContext(step.name):
                given = step.given(batch, self._library)
                unmerged.append(_stat_operator(step).partial_fit(step.selector, given))
        return self.merge([partial]) if len(partial[0]) > _UNMERGED else partial

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Any:
        """Return one partition's statistics, merged before they travel."""
        return self.merge([cast(Any, super().fold(scan, blocks))])

    def merge(self, partials: list[list[list[Any]]]) -> list[list[Any]]:
        """Return one statistic for each step."""
        each = ([*chain(*own)] for own in zip(*partials, strict=True))
        return [
            own if len(own) <= 1 else [_stat_operator(step).merge_partials(own)]
            for step, own in zip(self._steps, each, strict=True)
        ]

    def finish(self, partials: Iterator[list[list[Any]]]) -> list[Any]:
        """Return each step's statistics of all rows."""
        ops = list(map(_stat_operator, self._steps))
        running: dict[int, list[Any]] = {at: [] for at, op in enumerate(ops) if op._partial_size}

        def without_running(partial: list[list[Any]]) -> list[list[Any]]:
            # A tree holds several partials at each level, so it grows with the partitions.
            for at, held in running.items():
                held += partial[at]
                total, *unmerged = map(ops[at]._partial_size, held)
                if len(unmerged) >= _UNMERGED and sum(unmerged) >= total:
                    held[:] = [ops[at].merge_partials(held)]
            return [[] if at in running else own for at, own in enumerate(partial)]

        rest = merged_in_tree(self.merge, map(without_running, partials))
        whole = self.merge([[running.get(at, own) for at, own in enumerate(rest)]])
        return [statistics for (statistics,) in whole]


def _stat_operator(step: Step) -> StatOperator:
    assert isinstance(step.op, StatOperator)
    return step.op
