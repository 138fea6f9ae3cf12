"""Which of a schema's own rules can run on some data, and why the others cannot."""

from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from merlin_schema.checking.column_plan import ColumnPlan, PlanOptions
from merlin_schema.checking.rule_plan import RulePlan, unchecked
from merlin_schema.checking.table_rule_plan import TableRulePlan
from merlin_schema.checking.tally import Subject
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema

_WRONG_TYPE = {("column.type", "kind"), ("column.shape", ""), ("column.missing", "")}


def plan_rules(
    schema: Schema,
    fields: Sequence[pa.Field],
    columns: Mapping[str, ColumnPlan],
    options: PlanOptions,
) -> tuple[list[RulePlan], list[tuple[Subject, str]]]:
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
