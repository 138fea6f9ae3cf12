"""A schema's constraints, compiled for the columns that the data has."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import columns_of, from_arrow
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array, Strings
from merlin_schema.arrays.formatting import value_text
from merlin_schema.checking.column_plan import PlanOptions, plan_columns
from merlin_schema.checking.constraint_plan import ColumnGroupPlan, ConstraintPlan
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.key_sets import KeySink
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.reference_plan import Referenced, key_of, plan_reference
from merlin_schema.checking.tally import WHOLE_FILE, Key, Occurrence, Path, Subject, Tally
from merlin_schema.constraints import constraints_of, counting_constraints_of
from merlin_schema.constraints.constraint import ColumnGroup
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import columns_by_path
from merlin_schema.model.environments import is_in_environment, require_environment
from merlin_schema.model.schema import Schema
from merlin_schema.model.values import instant_of
from merlin_schema.sql import ExpressionError, Term, parse
from merlin_schema.text import shortened

KEY_BYTES_AT_ONCE = 8 * 2**20
_PLANS_KEPT = 16


class TablePlan:
    """What must be tested in each batch of the files that share one set of columns.

    Attributes:
        columns: The plan of each declared column that the data has.
        problems: What the columns and their types show to be wrong, with what was seen.
        constraints: The plan of each constraint of the table that can run.
        tied: The columns that those read.
    """

    def __init__(
        self,
        schema: Schema,
        fields: Sequence[pa.Field],
        options: PlanOptions,
        referenced: Mapping[Key, Referenced],
    ) -> None:
        self.columns, self.problems = plan_columns(schema, fields, options)
        absent = schema.keys() - self.columns.keys()
        self.constraints: list[ConstraintPlan] = []
        for group in (c for c in constraints_of(schema) if isinstance(c, ColumnGroup)):
            if not ((names := group.inputs(absent)) and self._can_test(group, names)):
                continue
            if isinstance(group, ForeignKeyConstraint):
                plan, problems = plan_reference(group, self.columns, referenced.get(key_of(group)))
                self.constraints += [plan] if plan else []
                self.problems += problems
            else:
                self.constraints.append(ColumnGroupPlan(group, names))
        if schema.rules:
            from merlin_schema.checking.custom_rules import plan_rules

            rules, problems = plan_rules(schema, fields, self.columns, options)
            self.constraints += rules
            self.problems += problems
        self._paths = {path for plan in self.columns.values() for path in plan.paths()}
        self.tied = {name for plan in self.constraints for name in plan.columns}

    def start_file(self, tally: Tally, file: int) -> None:
        """Count what one file's columns and types show to be wrong."""
        for subject, seen in self.problems:
            tally.violations_of(subject).add([Occurrence(file, WHOLE_FILE, seen)], files=1)
        tally.seen.update(self._paths)
        for plan in self.constraints:
            plan.start_file(tally)

    def check(
        self,
        block: Block,
        tally: Tally,
        failed_rows: FailedRows | None = None,
        only: Collection[int] | None = None,
    ) -> None:
        """Test a block of planned columns.

        `only` has the positions of the constraints to run; by default, all whose columns are here.
        """
        for record in block.malformed:
            text = f"{record.problem}: {shortened(record.text)}"
            example = Occurrence(block.file, WHOLE_FILE, text, record.line or 0)
            tally.violations_of(Subject((), "row.malformed")).add([example], rows=1)
        tally.add_notices(block.file, block.notices)
        tally.add_late_columns(block.file, block.late_columns)
        if not len(block):
            return
        batch, unparsed = columns_of(block.table), block.unparsed
        recorder = Recorder(tally, block, failed_rows)
        for name, data in batch.items():
            present = _check_parsed(name, unparsed[name], recorder) if name in unparsed else None
            self.columns[name].check(data, recorder, present)
        for at, plan in enumerate(self.constraints):
            if batch.keys() >= set(plan.columns) if only is None else at in only:
                plan.check({name: batch[name] for name in plan.columns}, recorder)

    def _can_test(self, group: ColumnGroup, names: tuple[str, ...]) -> bool:
        """Return whether a rule on these columns can run. If not, some finding says why."""
        subject = Subject((), "constraint.unsupported", group.facts[0])
        for name in names:
            plan = self.columns.get(name)
            if name not in group.owner:
                self.problems.append((subject, f"{name!r} is not a declared column"))
            elif plan and group.accepts(plan.found):
                continue
            elif plan and not plan.is_mistyped:
                self.problems.append((subject, f"{name!r} does not hold {group.cell} in each row"))
            elif group.owner[name].deprecated:
                self.problems.append((subject, f"{name!r} is deprecated, so it is not read"))
            return False
        return True


class Checker:
    """One run's schema and choices. It makes the plans, and can be sent to a worker.

    Attributes:
        keys: Where scans put their keys as they go. Without it, those stay in the tallies.
        referenced: For each foreign key that is bound, what its other table is.
    """

    keys: KeySink | None = None

    def __init__(
        self,
        schema: Schema,
        strict_dtypes: bool,
        environment: str | None,
        now: datetime | str | None = None,
    ) -> None:
        require_schema(schema)
        self.now = instant_of(now)
        self.schema, self.strict_dtypes, self.environment = schema, strict_dtypes, environment
        self._plans: list[tuple[pa.Schema, Widths, TablePlan]] = []
        self.referenced: Mapping[Key, Referenced] = {}
        require_environment(schema, environment)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": []}

    @cached_property
    def has_keys(self) -> bool:
        """Whether some rule compares values from different batches."""
        return bool(self.schema.foreign_keys or key_count(self.schema))

    def refer(self, key: Key, other: Referenced) -> None:
        """Bind a foreign key to its other table."""
        self.referenced, self._plans = {**self.referenced, key: other}, []

    def hand_over(
        self, tally: Tally, is_last: bool = True, keep: Callable[[Tally], None] | None = None
    ) -> None:
        """Move a scan's keys to where they are compared, at its end or if enough have piled up."""
        if self.keys and (is_last or sum(t.nbytes for _, t in tally.keys) > KEY_BYTES_AT_ONCE):
            if keep:
                keep(tally)
            self.keys.take(tally)

    def plan(self, found: pa.Schema, widths: Widths = Widths.ALL) -> TablePlan:
        """Return the plan for data with these columns, in a format with these `widths`."""
        for known, known_widths, plan in self._plans:
            if known_widths is widths and known.equals(found):
                return plan
        options = self.options(widths)
        plan = self.new_plan(list(found), options)
        self._plans = [(found, widths, plan), *self._plans[: _PLANS_KEPT - 1]]
        return plan

    def new_plan(self, fields: Sequence[pa.Field], options: PlanOptions) -> TablePlan:
        """Return a plan that has not been made yet."""
        return TablePlan(self.schema, fields, options, self.referenced)

    def options(self, widths: Widths = Widths.ALL) -> PlanOptions:
        """Return its choices for a format with these `widths`."""
        is_expected = partial(is_in_environment, schema=self.schema, environment=self.environment)
        strict = self.strict_dtypes and widths is not Widths.NONE
        return PlanOptions(strict, widths, is_expected, self.now)


def key_count(schema: Schema) -> int:
    """Return how many columns, keys and aggregates a check must remember every value of."""
    owners: dict[Path, Any] = {(): schema, **columns_by_path(schema)}
    counting = ((path, c) for path, owner in owners.items() for c in counting_constraints_of(owner))
    keys = {(path, c.columns) for path, c in counting if c.counts == "keys"}
    count = len(keys)
    for text in filter(None, (rule.table for rule in schema.rules)):
        with suppress(ExpressionError):  # Such a rule is unchecked.
            count += _distinct_counts(parse(text))
    return count


def _distinct_counts(term: Term) -> int:
    return (term[:2] == ("call", "count distinct")) + sum(map(_distinct_counts, term.arguments))


def _check_parsed(name: str, unparsed: pa.Array, recorder: Recorder) -> Array | None:
    """Count the cells that did not parse, and return which did."""
    cells = from_arrow(unparsed)
    assert isinstance(cells, Strings)
    failed = np.ones(len(cells), bool) if cells.validity is None else cells.validity
    failures = recorder.failures(failed, lambda at: value_text(cells, at))
    recorder.record(Subject((name,), "value.parse"), failures)
    return ~failed
