"""From the counts of a whole table to its findings, in a stable order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any

from merlin_schema.catalogue import RULES, entry_id
from merlin_schema.checking.column_plan import UNNAMED_INDEX
from merlin_schema.checking.tally import WHOLE_FILE, Occurrence, Path, Subject, Tally, Violations
from merlin_schema.checking.wording import structure_wording
from merlin_schema.constraints import KIND_OF_RULE, counting_constraints_of
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.custom import CustomRule
from merlin_schema.constraints.descriptions import Evidence, Totals, Wording
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.constraints.nulls import NonNullCount, NonNullShare
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import unevaluated
from merlin_schema.report import Coverage, Example, Finding, Report
from merlin_schema.text import printable

_RULE_ORDER = {rule: position for position, rule in enumerate(RULES)}
# A reader words these itself.
_NOTICES = (
    *("file.empty", "file.header", "file.unconfirmed"),
    *("row.skipped", "row.joined", "column.spelling"),
)


def report_of(tally: Tally, schema: Schema, files: Sequence[str]) -> Report:
    """Return the report on a table whose every part is in `tally`."""
    while tally.late_columns:
        file, names = tally.late_columns.popitem()
        for name in () if file in tally.unreadable else filterfalse(UNNAMED_INDEX.fullmatch, names):
            found = tally.violations_of(Subject((name,), "column.undeclared"))
            found.add([Occurrence(file, WHOLE_FILE)], files=1)
    owners: dict[Path, Any] = {(): schema, **columns_by_path(schema)}
    violations = dict.fromkeys(_failed_totals(owners, tally), Violations()) | tally.violations
    positions = {path: position for position, path in enumerate(owners)}
    own_rules = {constraint.id: constraint for constraint in CustomRule.of(schema)}
    foreign_keys = {str(constraint): constraint for constraint in ForeignKeyConstraint.of(schema)}

    def order(subject: Subject) -> tuple[object, ...]:
        position = positions.get(subject.path, len(positions))
        return position, subject.path, _RULE_ORDER[entry_id(subject.rule)], *subject[1:]

    lists: dict[str, list[Finding]] = {"error": [], "warning": [], "unchecked": []}
    for file, (cause, advice) in sorted(tally.unreadable.items()):
        message, example = f"{files[file]} could not be read: {cause}", Example(files[file])
        lists["unchecked"].append(Finding("file.unreadable", "", message, advice, 0, (example,)))
    for subject in sorted(violations, key=order):
        (path, rule, detail, unchecked), failed = subject, violations[subject]
        owner, name, totals = owners.get(path, schema), ".".join(path), _totals(tally, path)
        first = failed.examples[0].value if failed.examples else ""
        evidence = Evidence(f"`{name}`", rule, detail, first, failed.rows, totals)
        constraint: Constraint[Any] | None
        origin = owner.origin
        if rule == "table.reference":
            constraint = foreign_keys[detail]
            origin = constraint.key._origin if constraint.key._origin.file else schema.origin
            failed = replace(failed, examples=failed.examples if failed.rows or first else [])
        elif rule in own_rules:
            constraint, origin = own_rules[rule], own_rules[rule].rule._origin
        else:
            constraint = KIND_OF_RULE[rule](owner) if rule in KIND_OF_RULE else None
        if rule in _NOTICES:
            more = f" (and {failed.values - 1:,} more like it)" if failed.values > 1 else ""
            message, advice, fact = Wording(first + more, detail)
            failed = replace(failed, examples=[at._replace(value="") for at in failed.examples])
        elif constraint is None:
            in_files = f" in {failed.files:,} of {len(files):,} files" if len(files) > 1 else ""
            message, advice, fact = structure_wording(evidence, owner, in_files)
        elif unchecked:
            why, advice = map(printable, unchecked)
            message = f"{constraint} was not checked: {why}"
            fact = own_rules[rule].attribute if rule in own_rules else ""
        elif constraint.tolerates(failed.values, totals):
            continue
        else:
            message, advice, fact = constraint.wording(evidence)
        examples = tuple(
            Example(
                files[file] if files else "", None if row == WHOLE_FILE else row, seen, line or None
            )
            for file, row, seen, line in failed.examples
            if files or seen or row != WHOLE_FILE
        )
        location = origin.locate(fact, *(constraint.facts if constraint and not fact else ()))
        lists[_severity(subject, schema, constraint, tally)].append(
            Finding(rule, name, message, advice, failed.rows, examples, location)
        )
    return Report(
        tally.rows,
        errors=tuple(lists["error"]),
        warnings=tuple(lists["warning"]),
        unchecked=tuple(lists["unchecked"]),
        coverage=Coverage(
            len(files), tally.chunks_proved, tally.chunks_read, tally.files_from_state or None
        ),
        _seen_columns=tally.seen,
    )


def has_too_many_nulls(column: ColumnSchema, tally: Tally) -> bool:
    """Return whether a column's rows that are not null are too few, by share or by count."""
    totals = _totals(tally, (column.name,))
    too_few = NonNullCount(column).failed_end(totals) is not None
    return too_few or not NonNullShare(column).tolerates(totals.nulls, totals)


def _totals(tally: Tally, path: Path) -> Totals:
    return Totals(tally.rows, *(tally.counts.get((path, name), 0) for name in Totals._fields[1:]))


def _failed_totals(owners: dict[Path, Any], tally: Tally) -> Iterator[Subject]:
    """Yield what only the end of a check shows: counts past their limits, and rules left out."""
    if not tally.rows and not tally.unreadable:
        yield Subject((), "table.empty")
    for path, owner in owners.items():
        if path and path not in tally.seen:
            continue
        for constraint in counting_constraints_of(owner):
            if not (end := constraint.failed_end(_totals(tally, path))):
                continue
            uncounted = Subject(path, "constraint.unsupported", "unique") in tally.violations
            if not (uncounted and constraint.counts == "keys"):
                yield Subject(path, constraint.rules[0], end)
        yield from (Subject(path, "constraint.unsupported", name) for name in unevaluated(owner))


def _severity(
    subject: Subject, schema: Schema, constraint: Constraint[Any] | None, tally: Tally
) -> str:
    if subject.rule == "column.undeclared":
        return "warning" if schema.allow_undeclared else "error"
    if subject.unchecked or isinstance(constraint, CustomRule):
        return "unchecked" if subject.unchecked else "error"
    # The rows of an unreadable file might have made up a count or a share.
    is_short = constraint and (subject.detail == "min" or constraint.counts in ("nulls", "values"))
    if tally.unreadable and constraint and constraint.spanning_facts and is_short:
        return "unchecked"
    return RULES[subject.rule].severity
