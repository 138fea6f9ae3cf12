"""A row rule, compiled for the types that the data has. A table rule's plan builds on it."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Self

import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.arrays.selection import sliced
from merlin_schema.checking.column_plan import ColumnPlan
from merlin_schema.checking.constraint_plan import ConstraintPlan, SplitStatistics
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import Subject, Tally
from merlin_schema.constraints.custom import CompiledRule, CustomRule
from merlin_schema.expressions import Computed, Expression, Range
from merlin_schema.expressions.causes import cause_of_failure
from merlin_schema.expressions.values import either, valid_in
from merlin_schema.report import time_text


def unchecked(rule: CustomRule, reason: str, advice: str) -> Subject:
    """Return the subject of a rule that could not run."""
    return Subject((), rule.id, unchecked=(reason, advice))


def now_text(rule: CompiledRule, now: datetime) -> str:
    """Return the instant as a finding shows it, if the rule depends on it."""
    uses_now = rule.test.uses_now or (rule.where and rule.where.uses_now)
    return f"now() = {time_text(now).replace('.000000', '')}" if uses_now else ""


class RulePlan(ConstraintPlan):
    """Tests each row. A column that the data may lack, and does, is null."""

    def __init__(self, rule: CustomRule, plans: Mapping[str, ColumnPlan], now: datetime) -> None:
        self._rule, self._now = rule, now
        self._plans = {name: plans[name] for name in rule.columns if name in plans}
        self.columns = tuple(self._plans)
        self._types = {
            name: plans[name].arrow_type if name in plans else pa.null()
            for name in rule.columns
            if name in rule.owner
        }
        self._test, self._where, self._keys = self._compiled = rule.compiled(self._types)

    def at(self, now: datetime) -> Self:
        """Return the plan for a later check, in which `now()` is another instant."""
        if not now_text(self._compiled, now):
            return self
        later = copy.copy(self)
        later._now = now
        return later

    def settle(self, splits: Sequence[SplitStatistics], tally: Tally) -> list[bool]:
        """Return in which splits ranges show that no row can fail."""
        ranges = [self._ranges(split) for split in splits]
        # Proofs take time. What fails for the values that all splits allow, fails for each split.
        if splits[1:] and (shared := _shared(ranges)) and not self._is_proved(shared):
            return [False] * len(splits)
        return list(map(self._is_proved, ranges))

    def _is_proved(self, ranges: Mapping[str, Range]) -> bool:
        where = self._where and self._where.range(ranges, self._now)
        if where and (where.never_true or where.fails):
            return where.never_true
        return self._test.range(ranges, self._now).never_false

    def _ranges(self, split: SplitStatistics) -> dict[str, Range]:
        ranges = {name: Range.of_nulls() for name in self._types.keys() - self._plans.keys()}
        for name, plan in self._plans.items():
            dtype, dims, all_null = plan.found
            if dims:
                continue
            nulls, low, high, is_exact = split.of(name)
            if all_null or (nulls is not None and nulls == split.rows):
                ranges[name] = Range.of_nulls()
            else:
                ranges[name] = Range.stored(dtype, low, high, null=nulls != 0, nan=not is_exact)
        return ranges

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Count the rows that fail, or that cannot be computed."""
        batch = self._completed(batch, recorder)

        def evaluate(expression: Expression) -> Computed:
            column, failed = expression.evaluate(batch, len(recorder.block), self._now)
            return Computed(
                column, either(failed, unparsed_rows(expression, recorder.block.unparsed))
            )

        self._record(batch, recorder, *self._compiled.failing_rows(evaluate))

    def _completed(self, batch: Mapping[str, Column], recorder: Recorder) -> dict[str, Column]:
        absent = self._types.keys() - batch.keys()
        return {name: from_arrow(pa.nulls(len(recorder.block))) for name in absent} | dict(batch)

    def _record(
        self,
        batch: Mapping[str, Column],
        recorder: Recorder,
        failing: Array | None,
        failed: Array | None,
    ) -> None:
        """Count failing rows, with their values and why they cannot be computed if that is so."""

        def show(at: int) -> str:
            row = {name: sliced(batch[name], at, at + 1) for name in self._types}
            cells = ((n, c[at : at + 1]) for n, c in recorder.block.unparsed.items() if n in row)
            texts = {name: from_arrow(cell) for name, cell in cells if not cell.null_count}
            shown = [f"{name} = {cell_text(cell, 0)}" for name, cell in (row | texts).items()]
            values = ", ".join(filter(None, [*shown, now_text(self._compiled, self._now)]))
            if failed is None or not failed[at]:
                return values
            cause = f"{min(texts)} does not parse" if texts else self._why_not_computed(row)
            return f"{values} ({cause})".lstrip()

        recorder.record(Subject((), self._rule.id), recorder.failures(failing, show))

    def _why_not_computed(self, row: Mapping[str, Column]) -> str:
        tests = [call.argument for call in self._test.aggregates] or [self._test]
        expressions = filter(None, (self._where, *self._keys, *tests))
        failing = next(e for e in expressions if e.evaluate(row, 1, self._now).failed is not None)
        return cause_of_failure(failing.root, row, self._now)


def _shared(splits: Sequence[Mapping[str, Range]]) -> dict[str, Range] | None:
    """Return the ranges that lie within those of every split, if there are such."""
    shared = {}
    for name, first in splits[0].items():
        ranges = [split[name] for split in splits]
        if all(each == first for each in ranges):
            shared[name] = first
            continue
        if any(each.low is None for each in ranges):
            return None
        low, high = max(each.low for each in ranges), min(each.high for each in ranges)
        if low > high:
            return None
        null, nan = all(each.null for each in ranges), all(each.nan for each in ranges)
        shared[name] = replace(first, low=low, high=high, null=null, nan=nan)
    return shared


def unparsed_rows(expression: Expression, unparsed: Mapping[str, pa.Array]) -> Array | None:
    """Return the rows in which a cell that an expression reads did not parse."""
    columns = (from_arrow(unparsed[name]) for name in expression.columns if name in unparsed)
    return either(*map(valid_in, columns))
