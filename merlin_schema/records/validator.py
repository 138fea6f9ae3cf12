"""Validating one record. Whatever does not surely pass goes through a check."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from typing import Any

import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.block import Block
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.in_memory import add_table
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.table_plan import Checker, TablePlan
from merlin_schema.checking.tally import Tally
from merlin_schema.constraints import all_constraints, constraints_of
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import RowEffect
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.constraints.policies import Policies, stated_rules
from merlin_schema.constraints.surviving import column_after, rules_after
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.facts import unstated
from merlin_schema.model.schema import Schema
from merlin_schema.model.shapes import is_scalar
from merlin_schema.records.json_values import decoder
from merlin_schema.records.screening import RecordScreen
from merlin_schema.report import Finding

Record = Mapping[str, Any]

_PLANS_KEPT = 512


class RecordValidator:
    """Gives the verdicts of `check` on single records. Threads may share one.

    Args:
        schema: The contract. Later edits to it have no effect.
        environment: The environment, such as serving, whose columns must be there.

    Attributes:
        unsettled: The rules that only a whole table settles, each as `RULE` or `RULE:COLUMN`.
    """

    def __init__(self, schema: Schema, environment: str | None = None) -> None:
        self._options = Checker(schema, False, environment).options()
        self._arguments = schema.copy(), environment
        self.unsettled: tuple[str, ...] = tuple(dict.fromkeys(_unsettled(schema)))
        self._schema = schema = _for_one_row(schema)
        self._screen = RecordScreen(schema, self._options)
        self._read = {column.name for column in schema if not column.deprecated}
        self._decoders = {c.name: d for c in schema if c.name in self._read and (d := decoder(c))}
        ties = [constraint for constraint in constraints_of(schema) if not constraint.counts]
        # The columns that row rules and groups of equal lengths tie together.
        self._tied = frozenset(name for tie in ties for name in tie.columns if name in schema)
        self._has_ties = bool(ties)
        self._plan = lru_cache(_PLANS_KEPT)(self._new_plan)
        # What a check says whatever the columns, as of a kept field that we cannot evaluate.
        self._always_fails = bool(self._check({}, frozenset(), with_ties=False))

    def __call__(self, record: Record) -> tuple[Finding, ...]:
        """Return the errors of a dict of JSON or Python values, and the rules that could not run.

        There are none if it is valid. Warnings are left out.
        """
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TypeError(f"a record is a dict of values, not a {type(record).__name__}")
        return self._findings(*self._screened(record), ties_pass=not self._has_ties)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def _each(self, records: Iterable[Record]) -> list[tuple[Finding, ...]]:
        """Return each record's findings. Row rules run once for all whose values have one type."""
        screened = list(map(self._screened, records))
        groups: dict[Any, list[int]] = {}
        for at, (record, _, suspects) in enumerate(screened if self._has_ties else ()):
            if self._tied.isdisjoint(suspects):
                values = (record.get(name, ...) for name in self._tied)
                types = tuple(id(v) if isinstance(v, list | dict) else type(v) for v in values)
                groups.setdefault(types, []).append(at)
        passing = (g for g in groups.values() if self._ties_pass([screened[at][0] for at in g]))
        passed = {at for group in passing for at in group}
        return [
            self._findings(*each, ties_pass=at in passed or not self._has_ties)
            for at, each in enumerate(screened)
        ]

    def _screened(self, record: Record) -> tuple[Record, dict[str, str], list[str]]:
        """Return a record in Python's values, why any text did not parse, and the suspect keys."""
        unparsed: dict[str, str] = {}
        if self._decoders:
            record = dict(record)
            for name in self._decoders.keys() & record.keys():
                try:
                    record[name] = self._decoders[name](record[name])
                except ValueError as error:
                    unparsed[name] = str(error)
        suspects = self._screen.suspects(record)
        if suspects and self._schema.allow_undeclared:
            suspects = [name for name in suspects if name in self._screen.columns]
        return record, unparsed, suspects

    def _findings(
        self, record: Record, unparsed: Mapping[str, str], suspects: list[str], ties_pass: bool
    ) -> tuple[Finding, ...]:
        ties_pass = ties_pass or (self._tied.isdisjoint(suspects) and self._ties_pass([record]))
        if ties_pass and not (suspects or self._always_fails):
            return ()
        names = frozenset(self._screen.columns.keys() & suspects)
        found = self._check(record, names if ties_pass else names | self._tied, not ties_pass)
        return tuple(
            replace(f, help=unparsed.get(f.column.partition(".")[0], f.help))
            if f.rule == "column.type"
            else f
            for f in found
        )

    def _ties_pass(self, records: Sequence[Record]) -> bool:
        """Return whether the rules on several columns pass, each of which has been screened."""
        arrays = {
            name: pa.array([each[name] if name in self._read else None for each in records])
            for name in self._tied
            if name in records[0]
        }
        plan = self._plan(self._tied, True, tuple((name, a.type) for name, a in arrays.items()))
        columns = {name: from_arrow(array) for name, array in arrays.items()}
        recorder, now = Recorder(Tally(), Block(Batch(columns, len(records)))), datetime.now(UTC)
        for tie in plan.constraints:
            tie.at(now).check({name: columns[name] for name in tie.columns}, recorder)
        return not (plan.problems or recorder.tally.violations)

    def _check(self, record: Record, names: frozenset[str], with_ties: bool) -> tuple[Finding, ...]:
        """Return the findings of a check of some declared columns, and of the undeclared keys."""
        cells: dict[str, Any] = {
            str(name).encode(errors="backslashreplace").decode(): [value]
            for name, value in record.items()
            if name in names or name not in self._screen.columns
        }
        checker = _KeptPlans(self._schema, partial(self._plan, names, with_ties))
        with CheckAccumulator(checker) as total:
            add_table(Batch(cells, 1), checker, total)
            report = total.report()
        return report.errors + report.unchecked

    def _new_plan(
        self, names: Collection[str], with_ties: bool, types: Sequence[tuple[str, pa.DataType]]
    ) -> TablePlan:
        whole = self._schema
        part = Schema(
            [c for c in whole if c.name in names], **whole.stated_facts() if with_ties else {}
        )
        return TablePlan(part, [pa.field(*pair) for pair in types], self._options, {})


class _KeptPlans(Checker):
    """One record's check, with plans from earlier records. Planning takes longer than testing."""

    def __init__(self, schema: Schema, plan_for: Callable[[Any], TablePlan]) -> None:
        super().__init__(schema, False, None)
        self._plan_for = plan_for

    def plan(self, found: pa.Schema, widths: Widths = Widths.ALL) -> TablePlan:
        plan = copy.copy(self._plan_for(tuple(zip(found.names, found.types, strict=True))))
        plan.constraints = [tie.at(self.now) for tie in plan.constraints]
        return plan


def _spans_rows(constraint: Constraint[Any]) -> bool:
    return bool(constraint.spanning_facts) or isinstance(constraint, ForeignKeyConstraint)


def _unsettled(schema: Schema) -> Iterator[str]:
    for path, constraint in all_constraints(schema):
        for rule in constraint.tested_rules if _spans_rows(constraint) else ():
            yield f"{rule}:{'.'.join(path)}" if path else rule
    policies = Policies(schema)
    for rule, column in sorted(stated_rules(schema)) if schema.policies else ():
        if policies.tolerates(rule, column):
            yield f"{rule}:{column}" if column else rule


def _for_one_row(schema: Schema) -> Schema:
    """Return a schema that a row fails only if every table that has this row does."""
    facts = rules_after(schema, RowEffect(dropped=True)).stated_facts()
    lost = unstated(["min_rows", "max_rows", "unique_keys", "foreign_keys"])
    return Schema(map(_column_for_one_row, schema), origin=schema.origin, **facts | lost)


def _column_for_one_row(column: ColumnSchema) -> ColumnSchema:
    """The values of one row's list can repeat, or be too many. A single value cannot."""
    column = column_after(column, RowEffect(dropped=True))
    is_single = is_scalar(column.shape) and column.max_distinct != 0
    return column.with_facts(unique=False, max_distinct=None) if is_single else column
