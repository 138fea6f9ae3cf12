"""The numbers that one run adds to a history. docs/how-to/history.md lists them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from merlin_schema.constraints import all_constraints
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.schema import Schema
from merlin_schema.profiling.columns import ColumnProfile, flattened, non_null_count, summary_of
from merlin_schema.profiling.physical import key_step
from merlin_schema.profiling.table import Profile
from merlin_schema.report import Finding, Report

# Every check tests these, for each column that it finds and for the table.
_OF_EACH_COLUMN = (
    "column.missing",
    "column.duplicate",
    "column.type",
    "column.shape",
    "value.parse",
)
_OF_EACH_TABLE = (
    *("column.undeclared", "column.spelling", "table.empty", "file.empty", "file.header"),
    *("row.malformed", "row.skipped", "row.joined"),
)
_OF_EACH_DRIFT = ("drift.column_added", "drift.column_removed", "drift.type", "drift.rate")
# After one of these, some of a column's rules may not have run.
_OBSTACLES = (*_OF_EACH_COLUMN[:-1], "constraint.unsupported")
_SECONDS_IN_DAY = 86_400


class Measured(NamedTuple):
    """What one number is of. A part that does not apply is empty, as is the table's `column`."""

    metric: str
    column: str = ""
    rule: str = ""
    segment: str = ""


Measurements = dict[Measured, float]


def of_profile(profile: Profile) -> Measurements:
    """Return the table's rows, and the figures of each column and field."""
    numbers = {Measured("rows"): float(profile.rows)}
    for name, column in flattened(profile.columns):
        numbers |= {Measured(metric, name): float(value) for metric, value in _figures(column)}
    return numbers


def _figures(column: ColumnProfile) -> Iterator[tuple[str, float]]:
    if column.rows:
        yield "null_fraction", column.nulls / column.rows
    if column.dtype.is_float and (values := non_null_count(column)):
        yield "non_finite_fraction", 1 - column.count / values
    lengths = next(iter(column.list_lengths), column.string_lengths)
    if lengths and lengths.mean is not None:
        yield "mean_length", lengths.mean
    if not (summary := summary_of(column)):
        return
    yield "distinct", column.distinct or 0
    yield "top_fraction", summary.counts.seen.max(initial=0) / column.count
    family = column.dtype.element_type
    if summary.moments and family in (ElementType.Date, ElementType.DateTime):
        seconds = _SECONDS_IN_DAY if family is ElementType.Date else float(key_step(column.dtype))
        yield "min_time", summary.moments.low * seconds
        yield "max_time", summary.moments.high * seconds
    if column.mean is not None:
        yield "mean", column.mean
        yield "std", column.std or 0
    if column.dtype.is_numeric:
        yield "min", column.min
        yield "median", column.quantile(0.5)
        yield "max", column.max
        yield "iqr", float(column.quantile(0.75)) - float(column.quantile(0.25))


def of_check(report: Report, schema: Schema | None) -> Measurements:
    """Return how often each rule failed. Zero is only for a rule that ran on the whole table."""
    passed = _rules_that_ran(report, schema) if schema is not None and report.coverage else ()
    zeros = {
        Measured(metric, column, rule): 0.0
        for column, rule in passed
        for metric in ("findings", "failing_rows")
    }
    failed = _failures(report, _OF_EACH_TABLE)
    for key in failed:  # A finding without rows says nothing of how many fail.
        zeros.pop(key._replace(metric="failing_rows"), None)
    return _totals(report) | zeros | failed


def of_drift(report: Report) -> Measurements:
    """Return each distance with its limit, and each rule's findings."""
    numbers = _totals(report)
    if report.distances:
        numbers |= {Measured("findings", "", rule): 0.0 for rule in _OF_EACH_DRIFT}
    unchecked = {(finding.column, finding.rule) for finding in report.unchecked}
    for moved in report.distances:
        key = Measured("distance", moved.column, moved.rule, moved.segment or "")
        numbers[key] = moved.value
        if moved.limit is not None:
            numbers[key._replace(metric="limit")] = moved.limit
            if not moved.segment and (moved.column, moved.rule) not in unchecked:
                numbers[key._replace(metric="findings")] = 0.0
    return numbers | _failures(report, _OF_EACH_DRIFT)


def _totals(report: Report) -> Measurements:
    groups = ("errors", "warnings", "unchecked")
    rows = {Measured("rows"): float(report.rows)} if report.coverage else {}
    return rows | {Measured(group): float(len(getattr(report, group))) for group in groups}


def _failures(report: Report, of_table: Iterable[str]) -> Measurements:
    """Count the findings on data. The rules `of_table` are counted over all columns together."""
    counts: Counter[Measured] = Counter()
    for finding in _failed(report):
        if not (finding.segment or finding.rule.startswith("schema.")):
            column = "" if finding.rule in of_table else finding.column
            counts[Measured("findings", column, finding.rule)] += 1
            counts[Measured("failing_rows", column, finding.rule)] += finding.rows
    return {key: float(count) for key, count in counts.items() if count}


def _failed(report: Report) -> tuple[Finding, ...]:
    return (*report.errors, *report.warnings, *report.waived)


def _rules_that_ran(report: Report, schema: Schema) -> Iterator[tuple[str, str]]:
    """Yield the column and the ID of each rule that was put to every row."""
    findings = (*_failed(report), *report.unchecked)
    if any(finding.rule == "file.unreadable" for finding in findings):
        return
    blocked = {finding.column for finding in findings if finding.rule in _OBSTACLES}
    unchecked = {(finding.column, finding.rule) for finding in report.unchecked}
    seen = {".".join(path) for path in report._seen_columns}
    read = seen - blocked
    ran = [("", rule) for rule in _OF_EACH_TABLE]
    ran += [(name, rule) for name in sorted(seen) for rule in _OF_EACH_COLUMN[:-1]]
    ran += [(name, _OF_EACH_COLUMN[-1]) for name in sorted(read)]
    for path, constraint in all_constraints(schema):
        name = ".".join(path)
        if name not in blocked and read.issuperset([name] if path else constraint.columns):
            ran += [(name, rule) for rule in constraint.tested_rules]
    yield from (pair for pair in ran if pair not in unchecked)
