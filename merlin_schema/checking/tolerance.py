"""Applying a schema's policies to the errors of a check."""

from collections.abc import Iterator
from dataclasses import replace

from merlin_schema.checking.tally import Tally
from merlin_schema.checking.wording import runs_on_any_numbers
from merlin_schema.constraints import constraints_of
from merlin_schema.constraints.lists import ListLengths
from merlin_schema.constraints.policies import Policies, limits_text
from merlin_schema.linting.policies import mistyped_policies
from merlin_schema.model.column import columns_by_path
from merlin_schema.model.renaming import columns_in_facts
from merlin_schema.model.rules import Policy
from merlin_schema.model.schema import Schema
from merlin_schema.report import Finding, Report


def with_policies(report: Report, schema: Schema, tally: Tally) -> Report:
    """Return a report in which the errors that policies allow are warnings."""
    policies = Policies(schema)
    lists = {"error": [], "warning": [*report.warnings], "unchecked": [*report.unchecked]}
    for finding in report.errors:
        policy, severity = policies.of(finding.rule, finding.column), "error"
        if policy.severity == "warning":
            severity = "warning"
            finding = replace(finding, message=f"{finding.message}; its policy only warns")
        elif finding.rows and policies.tolerates(finding.rule, finding.column):
            severity, finding = _held_to_limits(finding, policy, tally)
        lists[severity].append(finding)
    lists["unchecked"] += _left_unchecked(schema, policies, tally)
    lists["unchecked"] += mistyped_policies(schema)
    errors, warnings, unchecked = map(tuple, lists.values())
    return replace(report, errors=errors, warnings=warnings, unchecked=unchecked)


def _held_to_limits(finding: Finding, policy: Policy, tally: Tally) -> tuple[str, Finding]:
    # A malformed record is not among the table's rows.
    share = finding.rows / (tally.rows + finding.rows * (finding.rule == "row.malformed"))
    most_rows, most_share = policy.max_failing_rows, policy.max_failing_fraction
    if most_rows is not None and finding.rows > most_rows:
        severity, verdict = "error", "past"
    elif tally.unreadable:  # The lost rows could move the share either way.
        severity, verdict = "unchecked", "but only the whole table can be held to"
    elif most_share is not None and share > most_share:
        severity, verdict = "error", "past"
    else:
        severity, verdict = "warning", "within"
    # Enough digits that a share past its limit does not read as the limit.
    digits = next((n for n in range(3, 12) if float(f"{share:.{n}g}") != most_share), 3)
    message = f"{finding.message}; that is {share * 100:.{digits}g}%, {verdict} the policy's limit"
    return severity, replace(finding, message=f"{message} of {limits_text(policy)}")


def _left_unchecked(schema: Schema, policies: Policies, tally: Tally) -> Iterator[Finding]:
    """Yield the columns whose rules did not run, for a fault that is now only a warning."""
    columns = columns_by_path(schema)
    for (path, rule, detail, _), failed in sorted(tally.violations.items()):
        stops_rules = rule in ("column.missing", "column.duplicate", "column.shape") or (
            rule == "column.type" and detail == "kind"
        )
        if not (stops_rules and policies.warns(rule, name := ".".join(path))):
            continue
        column = columns[path]
        runs_own = rule == "column.shape" or runs_on_any_numbers(column, failed.examples[0].value)
        own = column.fields or any(not isinstance(c, ListLengths) for c in constraints_of(column))
        tied = columns_in_facts(schema.stated_facts() | {"policies": ()})
        if (own and not runs_own) or path[0] in tied:
            message = f"some rules on `{name}` may not have run, since it fails {rule}"
            advice = "correct the column, or waive this with --ignore constraint.unsupported"
            yield Finding(
                "constraint.unsupported", name, message, advice, location=column.origin.locate()
            )
