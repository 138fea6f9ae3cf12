"""Checking data in passing."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Self

import pyarrow as pa

from merlin_dag.nodes.constraints import for_other_rows, for_some_rows
from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.selection import Selection
from merlin_dag.ops.bases import BuiltIn, Columns
from merlin_dag.plan.conversion import for_check
from merlin_schema import ColumnSchema, Finding, Report, Schema, dtype, dtypes, validate
from merlin_schema.arrays.batch import Batch
from merlin_schema.constraints import all_constraints, constraints_of
from merlin_schema.constraints.bounds import Bounds
from merlin_schema.constraints.custom import CustomRule
from merlin_schema.constraints.guarantees import guaranteed
from merlin_schema.constraints.policies import Policies
from merlin_schema.constraints.surviving import without_rules_on_absent
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.logical_types import SPARK_INT96, is_int96
from merlin_schema.model.values import instant_of


class _Contract(ColumnSelector):
    """A node's columns with their schema. So the plan holds it, and the operator never changes."""

    __slots__ = ("schema",)
    schema: Schema

    def resolve(self, schema: Schema) -> Self:
        found = super().resolve(schema)
        found.schema = self.schema.select_by_name(found.names)
        return found

    def filter_columns(self, other: Selection) -> Self:
        fewer = super().filter_columns(other)
        fewer.schema = self.schema.excluding_by_name(other.names)
        return fewer


class Validate(BuiltIn):
    """Checks each batch against a schema, raises `ValidationError` if it fails, and passes it on.

    One batch cannot prove a rule on the whole table, such as uniqueness or a least number of rows.
    Each such rule, and each foreign key, gets a warning when the workflow is planned;
    `Dataset.check` settles them.

    Args:
        schema: The contract of the selected columns; by default the schema that they arrive with.
            That lacks the rules that a policy lets fail, and a warning names them.
        strict_dtypes: Whether types must equal the declared ones, not only fit them.
        environment: The environment, such as serving, whose columns must be there.
        now: What `now()` is in rules; by default, when each batch is checked.
    """

    keeps_values = True
    _onnx_advice = "a model gives no findings; leave it out, and check requests before the model"

    def __init__(
        self,
        schema: Schema | None = None,
        strict_dtypes: bool = False,
        environment: str | None = None,
        now: datetime | str | None = None,
    ) -> None:
        if schema is not None:
            require_schema(schema)
        self.schema = None if schema is None else schema.copy()
        self.strict_dtypes, self.environment = strict_dtypes, environment
        self.now = None if now is None else instant_of(now)

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the columns to check, with the rules that a batch can break."""
        contract = _Contract(selector.resolve(input_schema))
        contract.schema = for_some_rows(self._rules(input_schema.select_by_name(contract.names)))
        return contract

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the column, with the rules on single values that it is now known to meet."""
        column = input_schema.first
        if self.schema is None or col_name not in self.schema:
            return column
        rules = guaranteed(Schema([self.schema[col_name]], policies=self.schema.policies)).first
        if rules.deprecated or rules.is_list != column.is_list:
            return column
        if rules.dtype.element_type is not column.dtype.element_type:
            return column
        # A fact without effect was never tested, and the other side's facts may give it one.
        column, rules = without_ineffective_facts(column), without_ineffective_facts(rules)
        rules = for_other_rows(rules)
        met = {fact for c in constraints_of(rules) if not c.spanning_facts for fact in c.stated}
        facts = {fact: value for fact, value in rules.stated_facts().items() if fact in met}
        if Bounds.of(rules):
            facts |= {fact: getattr(rules, fact) for fact in (*Bounds.facts, *Bounds.options)}
        return column.with_facts(**facts)

    def validate_schemas(
        self,
        ancestors_schema: Schema,
        input_schema: Schema,
        output_schema: Schema,
        strict_dtypes: bool = False,
    ) -> Report | None:
        """Raise for what no data could meet, and warn of the rules that batches cannot settle."""
        rules = self._rules(input_schema)
        types = [
            pa.field(f.name, pa.null()) if c.shape.is_unknown or c.dtype == dtypes.unknown else f
            for c, f in zip(input_schema, input_schema.to_arrow(), strict=True)
        ]
        checked = self._validate(pa.schema(types).empty_table(), for_some_rows(rules))
        undeclared = [f for f in checked.warnings if f.rule == "column.undeclared"]
        report = super().validate_schemas(
            ancestors_schema, input_schema, output_schema, strict_dtypes
        )
        report = report or Report()
        return replace(report, warnings=(*report.warnings, *undeclared, *_unsettled(rules)))

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the selected columns, if they pass."""
        if not isinstance(col_selector, _Contract) and self.schema is None:
            raise ValueError("outside a workflow, Validate needs a schema of its own")
        rules = getattr(col_selector, "schema", self.schema)
        columns = {name: transformable[name] for name in col_selector.names}
        self._validate(for_check(Batch(columns, next(map(len, columns.values()), 0))), rules)
        return columns

    def _unchecked(self, stated: Schema) -> Iterator[Finding]:
        if self.schema is not None:
            return
        policies, kept = Policies(stated), without_rules_on_absent(stated).rules
        lost = {
            (p.rule, p.column): "a policy lets it fail"
            for p in stated.policies
            if policies.tolerates(p.rule, p.column)
        }
        absent = (rule for rule in stated.rules if rule not in kept)
        lost |= {(f"custom.{rule.name}", None): "it may lack a column" for rule in absent}
        for (rule, column), why in lost.items():
            message = f"`{rule}`{f' of `{column}`' if column else ''} is not checked, as {why}"
            advice = "columns arrive only with what is guaranteed; write Validate(schema)"
            yield Finding("constraint.unsupported", column or "", message, advice)

    def _rules(self, incoming: Schema) -> Schema:
        if self.schema is None:
            return incoming
        rules = self.schema.copy()  # Only the data shows whether instants are Spark's INT96.
        for column in incoming.select_by_name(self._zoneless):
            if column.dtype == dtype(SPARK_INT96.storage_type):
                rules[column.name] = rules[column.name].with_dtype(column.dtype)
        return rules

    @property
    def _zoneless(self) -> list[str]:
        clocks = (c for c in self.schema or () if c.dtype.element_type is ElementType.DateTime)
        return [column.name for column in clocks if not column.dtype.zone]

    def _logical_types(
        self, col_selector: ColumnSelector, given: Mapping[str, pa.Field]
    ) -> dict[str, pa.Field]:
        rules = getattr(col_selector, "schema", Schema())
        for column in rules.select_by_name(self._zoneless):
            if column.dtype.zone and not (column.name in given and is_int96(given[column.name])):
                declared = Schema([column.with_dtype("timestamp[us]")])
                self._validate(Schema([column]).to_arrow().empty_table(), for_some_rows(declared))
        for rule in CustomRule.of(rules) if given else ():
            rule.refuse_own_orders([field.with_name(name) for name, field in given.items()])
        return super()._logical_types(col_selector, given)

    def _validate(self, table: pa.Table | Batch, rules: Any) -> Report:
        rules = rules.with_facts(foreign_keys=None) if rules.foreign_keys else rules
        return validate(
            table,
            rules,
            strict_dtypes=self.strict_dtypes,
            environment=self.environment,
            now=self.now,
        )


def _unsettled(schema: Schema) -> Iterator[Finding]:
    for constraint in constraints_of(Schema(foreign_keys=schema.foreign_keys)):
        advice = "a workflow has no other table at hand; use Dataset.check with tables="
        yield Finding("constraint.unsupported", "", f"{constraint} is not checked", advice)
    facts = [(path, fact) for path, c in all_constraints(schema) for fact in c.spanning_facts]
    named = [(path, f"`{fact}`") for path, fact in facts if fact != "rules"]
    named += [((), f"the rule `{rule.name}`") for rule in schema.rules if rule.table is not None]
    for path, name in dict.fromkeys(named):
        column = ".".join(path)
        message = f"{name} of {f'`{column}`' if column else 'the table'} is not checked"
        advice = "single batches cannot prove it; use Dataset.check, or take it out of the schema"
        yield Finding("constraint.unsupported", column, f"{message} across batches", advice)
    policies = Policies(schema)
    for policy in (p for p in schema.policies if policies.tolerates(p.rule, p.column)):
        message = f"the limits of the policy for `{policy.rule}` are not checked across batches"
        advice = "a batch fails only past max_failing_rows; Dataset.check settles the whole table"
        yield Finding("constraint.unsupported", policy.column or "", message, advice)
