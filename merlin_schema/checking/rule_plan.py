"""A row rule or a table rule, compiled for the types that the data has."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes, limits
from merlin_schema.arrays.arrow import from_arrow, from_bytes
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.arrays.selection import sliced, take
from merlin_schema.checking.aggregation import (
    Grouping,
    accumulate,
    group_label,
    grouping_by,
    stored_column,
)
from merlin_schema.checking.column_plan import ColumnPlan, PlanOptions
from merlin_schema.checking.constraint_plan import ConstraintPlan, SplitStatistics
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import Aggregates, Key, Subject, Tally
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.expressions import Aggregate, Computed, Expression, Range
from merlin_schema.expressions.tree import Call, Input, Tree
from merlin_schema.expressions.types import BIGINT, column_type, scalar_type
from merlin_schema.expressions.values import both, either, valid_in
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema

_WRONG_TYPE = {("column.type", "kind"), ("column.shape", ""), ("column.missing", "")}
_CAUSES = {"//": "divides by 0 or overflows", "%": "divides by 0"}


def plan_rules(
    schema: Schema,
    fields: Sequence[pa.Field],
    columns: Mapping[str, ColumnPlan],
    options: PlanOptions,
) -> tuple[list["RulePlan"], list[tuple[Subject, str]]]:
    """Return the plans of the rules that can run, and why each of the others is unchecked."""
    plans: list[RulePlan] = []
    problems, present = [], {field.name for field in fields}
    for rule in CustomRule.of(schema):
        declared = [schema[name] for name in rule.columns if name in schema]
        if not all(column.name in present or options.is_expected(column) for column in declared):
            continue  # It is about a column of another environment.
        faults = ((c.name, _fault(c, columns.get(c.name), present, options)) for c in declared)
        if faulty := next(((name, fault) for name, fault in faults if fault), None):
            advice = "correct that column, or remove the rule"
            subject = unchecked(rule, "`{}` {}".format(*faulty), advice)
            problems.append((subject._replace(path=faulty[:1]), ""))
            continue
        try:
            rule.refuse_own_orders(fields)
            plans.append((TableRulePlan if rule.counts else RulePlan)(rule, columns, options.now))
        except RuleError as error:
            problems.append((unchecked(rule, str(error), error.help), ""))
    return plans, problems


def unchecked(rule: CustomRule, reason: str, advice: str) -> Subject:
    """Return the subject of a rule that could not run."""
    return Subject((), rule.id, unchecked=(reason, advice))


def _fault(
    column: ColumnSchema, plan: ColumnPlan | None, present: Collection[str], options: PlanOptions
) -> str | None:
    """Return why no rule can read a column, if that is so. A struct's fields count too."""
    if column.deprecated:
        return "is deprecated, so it is not read"
    if plan:
        is_mistyped = any(subject[1:3] in _WRONG_TYPE for subject, _ in plan.problems)
        return "has the wrong type" if is_mistyped else None
    if column.name in present:
        return "is in the data several times"
    return "is absent" if options.is_required(column) else None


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
                column, either(failed, _unparsed_rows(expression, recorder.block.unparsed))
            )

        self._record(batch, recorder, *self._compiled.failing_rows(evaluate))

    def _completed(self, batch: Mapping[str, Column], recorder: Recorder) -> dict[str, Column]:
        absent = self._types.keys() - batch.keys()
        return {name: from_arrow(pa.nulls(len(recorder.block))) for name in absent} | dict(batch)

    def _selected(
        self, batch: Mapping[str, Column], recorder: Recorder
    ) -> tuple[Array | None, Array | None]:
        """Return the rows where `where` is true, and those where it cannot be computed."""
        if self._where is None:
            return None, None
        computed = self._where.evaluate(batch, len(recorder.block), self._now)
        return computed.rows_with(True), computed.failed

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
            values = ", ".join(f"{n} = {cell_text(cell, 0)}" for n, cell in (row | texts).items())
            if failed is None or not failed[at]:
                return values
            cause = f"{min(texts)} does not parse" if texts else self._why_not_computed(row)
            return f"{values} ({cause})".lstrip()

        recorder.record(Subject((), self._rule.id), recorder.failures(failing, show))

    def _why_not_computed(self, row: Mapping[str, Column]) -> str:
        tests = [call.argument for call in self._test.aggregates] or [self._test]
        expressions = filter(None, (self._where, *self._keys, *tests))
        failing = next(e for e in expressions if e.evaluate(row, 1, self._now).failed is not None)
        return self._cause(failing.root, row)

    def _cause(self, node: Tree, row: Mapping[str, Column]) -> str:
        if not isinstance(node, Call):
            return "a value does not fit its type"
        with np.errstate(all="ignore"):
            failing = [a for a in node.arguments if a.compute(row, self._now).failed is not None]
        if failing:
            return self._cause(failing[0], row)
        if (name := node.function.name).startswith("cast"):
            return f"the {name} fails"
        return f"`{name}` {_CAUSES.get(name, 'overflows, or is not defined there')}"


class TableRulePlan(RulePlan):
    """Adds each batch to the aggregates. Rows fail only if they cannot be computed."""

    def start_file(self, tally: Tally) -> None:
        """Note the types that the columns are read in."""
        types = (
            pa.schema([(name, column_type(plan.column, plan.arrow_type).arrow)])
            for name, plan in self._plans.items()
            if not plan.found.all_null
        )
        self._add(tally, Aggregates(types={each.serialize().to_pybytes() for each in types}))

    def _add(self, tally: Tally, partial: Aggregates) -> None:
        tally.aggregates.setdefault(self._rule.id, Aggregates()).merge(partial)

    def settle(self, splits: Sequence[SplitStatistics], tally: Tally) -> list[bool]:
        """Take the aggregates from statistics, where those are exact or no row is selected."""
        return [self._settle_split(split, tally) for split in splits]

    def _settle_split(self, split: SplitStatistics, tally: Tally) -> bool:
        rows, where = split.rows, self._where and self._where.range(self._ranges(split), self._now)
        if where and where.never_true:
            return True
        if rows is None or self._keys or (where and not where.always_true):
            return False
        partial = Aggregates({"rows": Counter({(): rows})})
        calls = (call for call in self._test.aggregates if call.argument)
        if not all(self._settle_call(call, split, partial) for call in calls):
            return False
        self._add(tally, partial)
        return True

    def _settle_call(self, call: Aggregate, split: SplitStatistics, into: Aggregates) -> bool:
        """Take a column's count, least or greatest value from its statistics, if they have it."""
        assert call.argument is not None
        root = call.argument.root
        if not (isinstance(root, Input) and root.name in self._plans):
            return False
        nulls, low, high, is_exact = split.of(root.name)
        if nulls is None or (rows := split.rows) is None or nulls == rows:
            return nulls == split.rows
        if call.function == "count":
            into.sums[f"{call.name}.count"] = Counter({(): rows - nulls})
        if call.function not in ("min", "max") or not is_exact:
            return call.function == "count"
        ends = stored_column(scalar_type(self._plans[root.name].found.dtype), [low, high])
        column, failed = call.argument.evaluate({root.name: ends}, 2)
        accumulate(into, call.name, call.function, column, grouping_by([], 2))
        return failed is None

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Aggregate the selected rows. One with a cell that did not parse is left out."""
        batch, rows = self._completed(batch, recorder), len(recorder.block)
        selected, failed = self._selected(batch, recorder)
        calls = [call for call in self._test.aggregates if call.argument]
        expressions = [*self._keys, *filter(None, (call.argument for call in calls))]
        results = [self._evaluate(each, batch, rows) for each in expressions]
        if (lost := either(*(result.failed for result in results))) is not None:
            failed, selected = either(failed, both(lost, selected)), both(~lost, selected)
        read = filter(None, (self._where, *expressions))
        unparsed = either(*(_unparsed_rows(each, recorder.block.unparsed) for each in read))
        if unparsed is not None:
            failed, selected = (
                None if failed is None else both(failed, ~unparsed),
                both(~unparsed, selected),
            )
        self._record(batch, recorder, failed, failed)
        columns = [result.column for result in results]
        if selected is not None:
            kept = namespace_of(selected).flatnonzero(selected)
            columns, rows = [take(column, kept) for column in columns], len(kept)
        if rows:
            keys, arguments = columns[: len(self._keys)], columns[len(self._keys) :]
            self._aggregate(keys, dict(zip(calls, arguments, strict=True)), rows, recorder)

    def _evaluate(self, expression: Expression, batch: Mapping[str, Column], rows: int) -> Computed:
        """Take a column of integers as it is, since aggregates have no need of a wider one."""
        column = batch[expression.root.name] if isinstance(expression.root, Input) else None
        is_narrow = isinstance(column, Numbers) and column.values.itemsize < 8
        if is_narrow and expression.type == BIGINT:
            return Computed(column)
        return expression.evaluate(batch, rows, self._now)

    def _aggregate(
        self, keys: list[Column], arguments: Mapping[Aggregate, Any], rows: int, recorder: Recorder
    ) -> None:
        known = recorder.tally.aggregates.get(self._rule.id)
        grouping = None if known and known.has_too_many_groups else grouping_by(keys, rows)
        if grouping is None or len(grouping.groups) > limits.MAX_GROUPS:
            self._add(recorder.tally, Aggregates(has_too_many_groups=True))
            return
        partial = Aggregates({"rows": grouping.sizes})
        for call, column in arguments.items():
            if call.function != "count distinct":
                accumulate(partial, call.name, call.function, column, grouping)
                continue
            key = Key((), aggregate=(self._rule.id, call.name))
            values = _with_groups(column, grouping) if keys else [column]
            recorder.tally.keys.append((key, key_table(values, recorder, False)))
        self._add(recorder.tally, partial)


def _with_groups(column: Numbers | Strings, grouping: Grouping) -> list[Numbers | Strings]:
    """Return the values, and beside them each row's group as text."""
    codes = np.zeros(len(column), np.int64) if grouping.ids is None else to_host(grouping.ids)
    labels = from_bytes([group_label(group) for group in grouping.groups])
    return [column, Strings(dtypes.binary, labels, codes)]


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


def _unparsed_rows(expression: Expression, unparsed: Mapping[str, pa.Array]) -> Array | None:
    """Return the rows in which a cell that an expression reads did not parse."""
    columns = (from_arrow(unparsed[name]) for name in expression.columns if name in unparsed)
    return either(*map(valid_in, columns))
