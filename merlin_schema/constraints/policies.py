"""Which policy a finding falls under, and how much each policy lets fail."""

from collections.abc import Iterator

from merlin_schema.constraints import constraints_of
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.dtype import UNKNOWN
from merlin_schema.model.rules import ForeignKey, Policy
from merlin_schema.model.schema import Schema
from merlin_schema.text import counted

_STRICT = Policy("any")
# Their findings count no rows, so there is nothing for a limit to measure.
_WITHOUT_ROWS = (
    *("table.rows", "value.count", "value.distinct"),
    *("column.missing", "column.undeclared", "column.duplicate", "column.shape"),
)


class Policies:
    """A schema's policies by rule and column. Findings on the whole table have the column ""."""

    def __init__(self, schema: Schema) -> None:
        self._policies = {(p.rule, p.column): p for p in reversed(schema.policies)}
        on_totals = (f"custom.{rule.name}" for rule in schema.rules if rule.table is not None)
        self._without_rows = {*_WITHOUT_ROWS, *on_totals}

    def of(self, rule: str, column: str | None) -> Policy:
        """Return the policy for this column, else the one for all, else one that allows nothing."""
        return self._policies.get((rule, column)) or self._policies.get((rule, None), _STRICT)

    def counts_rows(self, rule: str) -> bool:
        """Return whether a rule's failures are rows, which limits can tolerate."""
        return rule not in self._without_rows

    def warns(self, rule: str, column: str | None) -> bool:
        """Return whether no failure of a rule is an error."""
        return self.of(rule, column).severity == "warning"

    def tolerates(self, rule: str, column: str | None) -> bool:
        """Return whether a rule is an error only past some number or share of failing rows."""
        policy = self.of(rule, column)
        limits = {policy.max_failing_fraction, policy.max_failing_rows} - {None}
        is_limited = policy.severity == "error" and bool(limits) and 0 not in limits
        return is_limited and self.counts_rows(rule)

    def lets_fail(self, rule: str, column: str | None) -> bool:
        """Return whether data that passes a check may still fail a rule."""
        return self.warns(rule, column) or self.tolerates(rule, column)

    def is_within(self, other: "Policies", rule: str, column: str | None) -> bool:
        """Return whether `other` lets pass all the failures of a rule that these policies do."""
        if other.warns(rule, column) or not self.lets_fail(rule, column):
            return True
        if self.warns(rule, column) or not other.tolerates(rule, column):
            return False
        ours, theirs = self.of(rule, column), other.of(rule, column)
        return all(
            limit is None or (own is not None and own <= limit)
            for own, limit in (
                (ours.max_failing_fraction, theirs.max_failing_fraction),
                (ours.max_failing_rows, theirs.max_failing_rows),
            )
        )


def stated_rules(schema: Schema) -> Iterator[tuple[str, str]]:
    """Yield each rule and column that could be an error of a check against a schema."""
    of_table = (rule for c in constraints_of(schema) for rule in c.rules)
    yield from ((rule, "") for rule in of_table if rule != "table.reference")
    yield from ((f"custom.{rule.name}", "") for rule in schema.rules)
    yield from (("table.reference", column_of(key)) for key in schema.foreign_keys)
    yield "row.malformed", ""
    if not schema.allow_undeclared:
        yield "column.undeclared", ""
    for path, column in columns_by_path(schema).items():
        if not column.deprecated:
            yield from ((rule, ".".join(path)) for rule in _rules_of(column))


def column_of(key: ForeignKey) -> str:
    """Return the column that a foreign key's findings have. With several, they have none."""
    return key.columns[0] if len(key.columns) == 1 else ""


def _rules_of(column: ColumnSchema) -> set[str]:
    stated = {
        "column.missing": not column.optional,
        "column.type": column.dtype != UNKNOWN,
        "column.shape": not column.shape.is_unknown,
        "list.length": any(not dim.is_unknown for dim in column.shape.list_dims),
        "value.min": column.min is not None,
        "value.max": column.max is not None,
    }
    rules = {rule for constraint in constraints_of(column) for rule in constraint.rules}
    always = {"column.duplicate", "value.parse"}
    return always | (rules - stated.keys()) | {rule for rule in stated if stated[rule]}


def limits_text(policy: Policy) -> str:
    """Return a policy's limits, as in "5 rows and 0.1% of the rows"; empty if it has none."""
    rows, share = policy.max_failing_rows, policy.max_failing_fraction
    limits = [] if rows is None else [counted(rows, "row")]
    return " and ".join(limits + ([] if share is None else [f"{share * 100:.10g}% of the rows"]))


def policy_text(policy: Policy) -> str:
    """Return what a policy does, in a few words."""
    if policy.severity == "warning":
        return "only a warning"
    return f"at most {limits} may fail" if (limits := limits_text(policy)) else "nothing may fail"
