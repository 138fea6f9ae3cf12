"""From the counts of a whole table to its findings, in a stable order."""

from collections.abc import Iterator, Sequence

from merlin_schema.catalogue import RULES
from merlin_schema.checking.tally import WHOLE_FILE, Path, Subject, Tally, Violations
from merlin_schema.checking.wording import Evidence, wording
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import unevaluated
from merlin_schema.report import Coverage, Example, Finding, Report

_RULE_ORDER = {rule: position for position, rule in enumerate(RULES)}


def report_of(tally: Tally, schema: Schema, files: Sequence[str]) -> Report:
    """Return the report on a table whose every part is in `tally`."""
    columns = columns_by_path(schema)
    faults = {s: fault for s, fault in tally.violations.items() if _fails(s, fault, columns, tally)}
    faults = {
        subject: Violations() for subject in _faults_of_totals(schema, columns, tally)
    } | faults
    positions = {path: position for position, path in enumerate(columns)}

    def order(subject: Subject) -> tuple[object, ...]:
        position = positions.get(subject.path, len(positions)) if subject.path else -1
        return position, subject.path, _RULE_ORDER[subject.rule], subject.detail

    lists: dict[str, list[Finding]] = {"error": [], "warning": [], "unchecked": []}
    for file, (cause, advice) in sorted(tally.unreadable.items()):
        message, example = f"{files[file]} could not be read: {cause}", Example(files[file])
        lists["unchecked"].append(Finding("file.unreadable", "", message, advice, 0, (example,)))
    for subject in sorted(faults, key=order):
        fault, column = faults[subject], columns.get(subject.path)
        message, advice, facts = wording(
            Evidence(subject, fault, schema, column, tally, len(files))
        )
        examples = tuple(
            Example(
                files[file] if files else "", None if row == WHOLE_FILE else row, seen, line or None
            )
            for file, row, seen, line in fault.examples
            if files or seen or row != WHOLE_FILE
        )
        location = (column or schema).origin.locate(*facts)
        name = ".".join(subject.path)
        lists[_severity(subject, schema, column, tally)].append(
            Finding(subject.rule, name, message, advice, fault.rows, examples, location)
        )
    return Report(
        tally.rows,
        errors=tuple(lists["error"]),
        warnings=tuple(lists["warning"]),
        unchecked=tuple(lists["unchecked"]),
        coverage=Coverage(len(files), tally.chunks_proved, tally.chunks_read),
    )


def has_too_many_nulls(column: ColumnSchema, path: Path, tally: Tally) -> bool:
    """Return whether a column's share of rows that are not null is too low."""
    cells, nulls = tally.counts[path, "cells"], tally.counts[path, "nulls"]
    if not nulls:
        return False
    return not column.nullable or (cells - nulls) / cells < column.min_non_null_fraction


def _fails(
    subject: Subject, fault: Violations, columns: dict[Path, ColumnSchema], tally: Tally
) -> bool:
    """Return whether the counted failures are more than the schema tolerates."""
    if subject.rule == "value.null":
        return has_too_many_nulls(columns[subject.path], subject.path, tally)
    if subject.rule == "value.allowed" and (values := tally.counts[subject.path, "values"]):
        return (values - fault.values) / values < columns[subject.path].min_allowed_fraction
    return True


def _faults_of_totals(
    schema: Schema, columns: dict[Path, ColumnSchema], tally: Tally
) -> Iterator[Subject]:
    yield from _outside((), "table.rows", tally.rows, schema.min_rows, schema.max_rows)
    if not tally.rows and not tally.unreadable:
        yield Subject((), "table.empty")
    yield from (Subject((), "constraint.unsupported", name) for name in unevaluated(schema))
    for path, column in columns.items():
        if path not in tally.seen:
            continue
        filled = tally.counts[path, "cells"] - tally.counts[path, "nulls"]
        yield from _outside(path, "value.count", filled, column.min_non_null_count, None)
        if Subject(path, "constraint.unsupported", "unique") not in tally.violations:
            distinct, low, high = (
                tally.counts[path, "distinct"],
                column.min_distinct,
                column.max_distinct,
            )
            yield from _outside(path, "value.distinct", distinct, low, high)
        yield from (Subject(path, "constraint.unsupported", name) for name in unevaluated(column))


def _outside(path: Path, rule: str, count: int, low: int | None, high: int | None) -> list[Subject]:
    if low is not None and count < low:
        return [Subject(path, rule, "min")]
    return [Subject(path, rule, "max")] if high is not None and count > high else []


def _severity(subject: Subject, schema: Schema, column: ColumnSchema | None, tally: Tally) -> str:
    if subject.rule == "column.undeclared":
        return "warning" if schema.allow_undeclared else "error"
    # The rows of an unreadable file might have made up a count or a share.
    short_of_share = column is not None and (
        (subject.rule == "value.null" and column.nullable)
        or (subject.rule == "value.allowed" and column.min_allowed_fraction < 1)
    )
    short_of_count = subject.detail == "min" and subject.rule != "constraint.unsupported"
    if tally.unreadable and (short_of_share or short_of_count):
        return "unchecked"
    return RULES[subject.rule].severity
