"""Policies that name nothing, repeat another, or change no verdict."""

from collections.abc import Iterator

from merlin_schema.catalogue import data
from merlin_schema.constraints.policies import Policies, limits_text, stated_rules
from merlin_schema.model.column import columns_by_path
from merlin_schema.model.rules import Policy
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.report import Finding

_SEVERITIES = {e.id: e.severity for e in data.RULES if not e.id.startswith("custom.")}
_ERROR, _NO_EFFECT = "schema.policy", "schema.no_effect"


def policy_findings(schema: Schema) -> Iterator[Finding]:
    """Yield the first fault of each policy."""
    linter = _PolicyLinter(schema)
    for policy in schema.policies:
        if fault := linter.unknown_name(policy) or linter.error(policy) or linter.no_effect(policy):
            yield _finding(policy, *fault)


def mistyped_policies(schema: Schema) -> Iterator[Finding]:
    """Yield what a check says of each policy that names no rule, or no column."""
    linter = _PolicyLinter(schema)
    for policy in schema.policies:
        if fault := linter.unknown_name(policy):
            yield _finding(policy, "constraint.unsupported", *fault[1:])


def _finding(policy: Policy, rule: str, fact: str, text: str, advice: str) -> Finding:
    on = "" if policy.column is None else f" on `{policy.column}`"
    message = f"the policy for `{policy.rule}`{on} {text}"
    return Finding(rule, policy.column or "", message, advice, location=policy._origin.locate(fact))


class _PolicyLinter:
    """Its methods return a finding's rule, the fact that it points to, its text and its help."""

    def __init__(self, schema: Schema) -> None:
        self._policies, self._stated = Policies(schema), set(stated_rules(schema))
        self._rules = _SEVERITIES | {f"custom.{rule.name}": "error" for rule in schema.rules}
        self._columns = set(map(".".join, columns_by_path(schema)))
        self._near_rules, self._near_columns = NearNames(self._rules), NearNames(self._columns)
        self._earlier: dict[tuple[str, str | None], Policy] = {}

    def unknown_name(self, policy: Policy) -> tuple[str, str, str, str] | None:
        rule, column = policy.rule, policy.column
        if rule not in self._rules:
            own = f"custom.{rule}"
            near = own if own in self._rules else self._near_rules.nearest(rule)
            advice = f"did you mean `{near}`?" if near else "`merlin-schema explain` lists the IDs"
            return _ERROR, "rule", "names no rule on data", advice
        if column is not None and column not in self._columns and rule != "column.undeclared":
            near = self._near_columns.nearest(column)
            advice = f"did you mean `{near}`?" if near else "declare it, or remove the policy"
            return _ERROR, "column", "names a column that is not declared", advice
        return None

    def error(self, policy: Policy) -> tuple[str, str, str, str] | None:
        rule, column = policy.rule, policy.column
        if self._rules[rule] == "unchecked":
            advice = f"remove it, or waive the finding in one run with --ignore {rule}"
            return _ERROR, "rule", "cannot pass what was not checked", advice
        if first := self._earlier.get((rule, column)):
            where = f", on line {first._origin.line}" if first._origin.line else ""
            return _ERROR, "", f"repeats an earlier one{where}", "keep one; it can hold both limits"
        self._earlier[rule, column] = policy
        if limits_text(policy) and not self._policies.counts_rows(rule):
            advice = 'remove the limit; `severity: "warning"` suits any rule'
            return _ERROR, "", "limits failing rows, but that rule counts none", advice
        of_table = (rule, "") in self._stated and (rule, column) not in self._stated
        if column is not None and of_table and rule != "column.undeclared":
            return _ERROR, "column", "names a column, but its findings have none", "remove `column`"
        return None

    def no_effect(self, policy: Policy) -> tuple[str, str, str, str] | None:
        rule, column = policy.rule, policy.column
        if column is None or rule == "column.undeclared":
            is_stated = any(stated == rule for stated, _ in self._stated)
        else:
            is_stated = (rule, column) in self._stated
        if not is_stated:
            why = "nothing there states that rule"
            why = "that rule is a warning already" if self._rules[rule] == "warning" else why
            return _NO_EFFECT, "", f"has no effect, since {why}", "correct it, or remove it"
        if policy.severity == "warning" and limits_text(policy):
            text = "has limits, which have no effect on a warning"
            return _NO_EFFECT, "severity", text, "remove the limits, or the severity"
        if not (self._policies.lets_fail(rule, column) or self._policies.lets_fail(rule, None)):
            text = "has no effect, since it lets nothing fail"
            return _NO_EFFECT, "", text, 'give it a limit above 0, or `severity: "warning"`'
        return None
