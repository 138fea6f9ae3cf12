"""A row rule or a table rule, compiled for the types that the data has."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes, limits
from merlin_schema.arrays.arrow import from_arrow, from_bytes, validity_of
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.arrays.selection import sliced, take
from merlin_schema.checking.aggregates import Grouping, accumulate, group_label, grouping_by
from merlin_schema.checking.column_plan import ColumnPlan, PlanOptions, Statistics
from merlin_schema.checking.group_plan import GroupPlan
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import Aggregates, Key, Subject, Tally
from merlin_schema.constraints.custom import UNCHECKED, CustomRule, RuleError
from merlin_schema.expressions import Aggregate, Expression, Range
from merlin_schema.expressions.tree import Call, Input, Tree
from merlin_schema.expressions.types import column_type
from merlin_schema.expressions.values import both, column_of, either, real_value
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType
from merlin_schema.model.schema import Schema
from merlin_schema.text import printable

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
            plans.append((TableRulePlan if rule.counts else RulePlan)(rule, columns, options.now))
        except RuleError as error:
            problems.append((unchecked(rule, str(error), error.help), ""))
    return plans, problems


def unchecked(rule: CustomRule, reason: str, advice: str) -> Subject:
    """Return the subject of a rule that could not run."""
    return Subject((), rule.id, f"{UNCHECKED}{printable(reason)}\n{advice}")


def _fault(
    column: ColumnSchema, plan: ColumnPlan | None, present: Collection[str], options: PlanOptions
) -> str | None:
    """Return why no rule can read a column, if that is so. A struct's fields count too."""
    if column.deprecated:
        return "is deprecated, so it is not read"
    if plan:
        is_mistyped = any(subject[1:] in _WRONG_TYPE for subject, _ in plan.problems)
        return "has the wrong type" if is_mistyped else None
    if column.name in present:
        return "is in the data several times"
    return "is absent" if options.is_required(column) else None


class RulePlan(GroupPlan):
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
        self._test, self._where, self._keys = rule.compiled(self._types)

    def settle(
        self, statistics: Callable[[str], Statistics], rows: int | None, tally: Tally
    ) -> bool:
        """Return whether ranges show that no row can fail."""
        ranges = self._ranges(statistics, rows)
        where = self._where and self._where.range(ranges, self._now)
        if where and (where.never_true or where.fails):
            return where.never_true
        return self._test.range(ranges, self._now).never_false

    def _ranges(
        self, statistics: Callable[[str], Statistics], rows: int | None
    ) -> dict[str, Range]:
        ranges = {name: Range.of_nulls() for name in self._types.keys() - self._plans.keys()}
        for name, plan in self._plans.items():
            if not plan.found.dims:
                nulls, low, high, is_exact = statistics(name)
                stored = Range.stored(
                    plan.found.dtype, low, high, null=nulls != 0, nan=not is_exact
                )
                is_null = plan.found.all_null or (rows is not None and nulls == rows)
                ranges[name] = Range.of_nulls() if is_null else stored
        return ranges

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Count the rows that fail, or that cannot be computed."""
        block = recorder.block
        absent = self._types.keys() - batch.keys()
        batch = {name: from_arrow(pa.nulls(len(block))) for name in absent} | dict(batch)

        def computed(expression: Expression) -> tuple[Any, Array | None]:
            column, failed = expression.evaluate(batch, len(block), self._now)
            unparsed = (
                block.unparsed[name] for name in expression.columns if name in block.unparsed
            )
            return column, either(failed, *map(_filled, unparsed))

        selected = lost = None
        if self._where:
            column, lost = computed(self._where)
            selected = both(column.values, column.validity, None if lost is None else ~lost)
        failing = either(lost, self._failing_rows(computed, selected, recorder))
        failures = recorder.failures(failing, lambda at: self._example(batch, block.unparsed, at))
        recorder.record(Subject((), self._rule.id), failures)

    def _failing_rows(
        self, computed: Callable[..., Any], selected: Array | None, recorder: Recorder
    ) -> Array | None:
        column, failed = computed(self._test)
        return both(either(both(~column.values, column.validity), failed), selected)

    def _example(
        self, batch: Mapping[str, Column], unparsed: Mapping[str, pa.Array], at: int
    ) -> str:
        """Return a row's values, and why the rule cannot be computed for it if that is so."""
        row = {name: sliced(batch[name], at, at + 1) for name in self._types}
        texts = {n: from_arrow(unparsed[n][at : at + 1]) for n in row if n in unparsed}
        texts = {name: text for name, text in texts.items() if text.validity is None}
        values = ", ".join(f"{name} = {cell_text(cell, 0)}" for name, cell in (row | texts).items())
        causes = [f"{name} does not parse" for name in texts]
        arguments = [call.argument for call in self._test.aggregates] or [self._test]
        for expression in filter(None, () if causes else (self._where, *arguments)):
            if expression.evaluate(row, 1, self._now).failed is not None:
                causes.append(self._cause(expression.root, row))
        return f"{values} ({causes[0]})".lstrip() if causes else values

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

    def settle(
        self, statistics: Callable[[str], Statistics], rows: int | None, tally: Tally
    ) -> bool:
        """Take the aggregates from statistics, if those are exact or no row is selected."""
        where = self._where and self._where.range(self._ranges(statistics, rows), self._now)
        if where and where.never_true:
            return True
        if rows is None or self._keys or (where and not where.always_true):
            return False
        partial = Aggregates({"rows": Counter({(): rows})})
        calls = (call for call in self._test.aggregates if call.argument)
        if not all(self._settle(call, statistics, rows, partial) for call in calls):
            return False
        self._add(tally, partial)
        return True

    def _settle(
        self, call: Aggregate, statistics: Callable[[str], Statistics], rows: int, into: Aggregates
    ) -> bool:
        """Take a column's count, least or greatest value from its statistics, if they have it."""
        assert call.argument is not None
        root = call.argument.root
        if not (isinstance(root, Input) and root.name in self._plans):
            return False
        nulls, low, high, is_exact = statistics(root.name)
        if nulls is None or nulls == rows:
            return nulls == rows
        if call.function == "count":
            into.sums[f"{call.name}.count"] = Counter({(): rows - nulls})
        if call.function not in ("min", "max") or not is_exact:
            return call.function == "count"
        dtype: DType = self._plans[root.name].found.dtype
        ends = column_of(
            Range.stored(dtype, low, high).type, [real_value(dtype, v) for v in (low, high)]
        )
        column, failed = call.argument.evaluate({root.name: ends}, 2)
        accumulate(into, call.name, call.function, column, Grouping([()]))
        return failed is None

    def _failing_rows(
        self, computed: Callable[..., Any], selected: Array | None, recorder: Recorder
    ) -> Array | None:
        calls = [call for call in self._test.aggregates if call.argument]
        results = [computed(each) for each in (*self._keys, *(call.argument for call in calls))]
        columns, rows = [column for column, _ in results], len(recorder.block)
        if (failed := either(*(failed for _, failed in results))) is not None:
            failed, selected = both(failed, selected), both(~failed, selected)
        if selected is not None:
            kept = namespace_of(selected).flatnonzero(selected)
            columns, rows = [take(column, kept) for column in columns], len(kept)
        if rows:
            keys, arguments = columns[: len(self._keys)], columns[len(self._keys) :]
            self._aggregate(keys, dict(zip(calls, arguments, strict=True)), rows, recorder)
        return failed

    def _aggregate(
        self, keys: list[Column], arguments: Mapping[Aggregate, Any], rows: int, recorder: Recorder
    ) -> None:
        known = recorder.tally.aggregates.get(self._rule.id)
        grouping = None if known and known.has_too_many_groups else grouping_by(keys)
        if grouping is None or len(grouping.groups) > limits.MAX_GROUPS:
            self._add(recorder.tally, Aggregates(has_too_many_groups=True))
            return
        partial = Aggregates({"rows": grouping.counts(None, rows)})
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


def _filled(cells: pa.Array) -> Array:
    validity = validity_of(cells)
    return np.ones(len(cells), bool) if validity is None else validity
