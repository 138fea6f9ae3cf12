"""Validating one record. Whatever does not surely pass goes through a check."""

import copy
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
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
from merlin_schema.records.fast_path import FastPath
from merlin_schema.records.json_values import Decoder, decoder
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
        self._fast_path = FastPath(schema, self._options)
        self._read = {column.name for column in schema if not column.deprecated}
        self._decoders = {c.name: d for c in schema if c.name in self._read and (d := decoder(c))}
        # A float that passes as it is needs no decoding.
        self._floats = {n: self._decoders.pop(n) for n in self._read if schema[n].dtype.is_float}
        # Row rules, and groups of equal lengths.
        row_rules = [rule for rule in constraints_of(schema) if not rule.counts]
        self._rule_columns = frozenset(n for rule in row_rules for n in rule.columns if n in schema)
        self._has_rules = bool(row_rules)
        self._plan = lru_cache(_PLANS_KEPT)(self._new_plan)
        # What a check says whatever the columns, as of a kept field that we cannot evaluate.
        self._always_fails = bool(self._check({}, frozenset(), with_rules=False))

    def __call__(self, record: Record) -> tuple[Finding, ...]:
        """Return the errors of a dict of JSON or Python values, and the rules that could not run.

        There are none if it is valid. Warnings are left out.
        """
        if type(record) is not dict and not isinstance(record, Mapping):
            raise TypeError(f"a record is a dict of values, not a {type(record).__name__}")
        return self._findings(*self._prepared(record), rules_pass=not self._has_rules)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._arguments

    def _prepared(self, record: Record) -> tuple[Record, dict[str, str], list[str]]:
        """Return a record in Python's values, why any text did not parse, and the keys to check."""
        unparsed: dict[str, str] = {}
        record = _decoded(record, self._decoders, unparsed) if self._decoders else record
        keys = self._fast_path.keys_to_check(record)
        if keys and (floats := {name: self._floats[name] for name in self._floats.keys() & keys}):
            keys = self._fast_path.keys_to_check(record := _decoded(record, floats, unparsed))
        if keys and self._schema.allow_undeclared:
            keys = [name for name in keys if name in self._fast_path.columns]
        return record, unparsed, keys

    def _findings(
        self, record: Record, unparsed: Mapping[str, str], keys: list[str], rules_pass: bool
    ) -> tuple[Finding, ...]:
        ruled = self._rule_columns
        rules_pass = rules_pass or (ruled.isdisjoint(keys) and self._rules_pass([record]))
        if rules_pass and not (keys or self._always_fails):
            return ()
        names = frozenset(self._fast_path.columns.keys() & keys)
        found = self._check(record, names if rules_pass else names | ruled, not rules_pass)
        return tuple(_for_a_record(finding, unparsed) for finding in found)

    def _rules_pass(self, records: Sequence[Record]) -> bool:
        """Return whether the rules on several columns pass, whose values each pass alone."""
        arrays = {
            name: pa.array([each[name] if name in self._read else None for each in records])
            for name in self._rule_columns
            if name in records[0]
        }
        plan = self._plan(
            self._rule_columns, True, tuple((name, a.type) for name, a in arrays.items())
        )
        columns = {name: from_arrow(array) for name, array in arrays.items()}
        recorder, now = Recorder(Tally(), Block(Batch(columns, len(records)))), datetime.now(UTC)
        for rule in plan.constraints:
            rule.at(now).check({name: columns[name] for name in rule.columns}, recorder)
        return not (plan.problems or recorder.tally.violations)

    def _check(
        self, record: Record, names: frozenset[str], with_rules: bool
    ) -> tuple[Finding, ...]:
        """Return the findings of a check of some declared columns, and of the undeclared keys."""
        cells: dict[str, Any] = {
            str(name).encode(errors="backslashreplace").decode(): [value]
            for name, value in record.items()
            if name in names or name not in self._fast_path.columns
        }
        checker = _KeptPlans(self._schema, partial(self._plan, names, with_rules))
        with CheckAccumulator(checker) as total:
            add_table(Batch(cells, 1), checker, total)
            report = total.report()
        return report.errors + report.unchecked

    def _new_plan(
        self, names: Collection[str], with_rules: bool, types: Sequence[tuple[str, pa.DataType]]
    ) -> TablePlan:
        whole = self._schema
        part = Schema(
            [c for c in whole if c.name in names], **whole.stated_facts() if with_rules else {}
        )
        return TablePlan(part, [pa.field(*pair) for pair in types], self._options, {})


def findings_of_each(
    validator: RecordValidator, records: Sequence[Record]
) -> Iterator[tuple[Finding, ...]]:
    """Yield each record's findings, sooner than a call for each would.

    Row rules run once for all records whose values have the same types, and a value that several
    records share is checked once.
    """
    prepared, ruled = list(map(validator._prepared, records)), validator._rule_columns
    groups: dict[Any, list[int]] = {}
    for at, (record, _, keys) in enumerate(prepared if validator._has_rules else ()):
        if ruled.isdisjoint(keys):
            values = (record.get(name, ...) for name in ruled)
            types = tuple(id(v) if isinstance(v, list | dict) else type(v) for v in values)
            groups.setdefault(types, []).append(at)
    passing = (g for g in groups.values() if validator._rules_pass([prepared[at][0] for at in g]))
    passed = {at for group in passing for at in group}
    known: dict[Any, tuple[Finding, ...]] = {}
    for at, (record, unparsed, keys) in enumerate(prepared):
        rules_pass = at in passed or not validator._has_rules
        read = keys if rules_pass else [*keys, *ruled]
        same = (rules_pass, *((name, id(records[at].get(name, ...))) for name in read))
        if same not in known:
            known[same] = validator._findings(record, unparsed, keys, rules_pass)
        yield known[same]


def _decoded(record: Record, decoders: Mapping[str, Decoder], unparsed: dict[str, str]) -> Record:
    decoded = dict(record)
    for name in decoders.keys() & record.keys():
        try:
            decoded[name] = decoders[name](record[name])
        except ValueError as error:
            unparsed[name] = str(error)
    return decoded


def _for_a_record(finding: Finding, unparsed: Mapping[str, str]) -> Finding:
    """Return a finding of a check in words that suit a request, which has no rows to cast."""
    message, advice = finding.message.replace(" in 1 of 1 row", ""), finding.help
    if finding.rule == "column.type":
        why = unparsed.get(finding.column.partition(".")[0])
        message = f"`{finding.column}`: {why}" if why else message.partition("; any rule")[0]
        advice = "send a value of the declared type"
    return replace(finding, message=message, help=advice)


class _KeptPlans(Checker):
    """One record's check, with plans from earlier records. Planning takes longer than testing."""

    def __init__(self, schema: Schema, plan_for: Callable[[Any], TablePlan]) -> None:
        super().__init__(schema, False, None)
        self._plan_for = plan_for

    def plan(self, found: pa.Schema, widths: Widths = Widths.ALL) -> TablePlan:
        plan = copy.copy(self._plan_for(tuple(zip(found.names, found.types, strict=True))))
        plan.constraints = [rule.at(self.now) for rule in plan.constraints]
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
