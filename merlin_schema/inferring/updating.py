"""Relaxing a schema in rounds: a check says what fails, and profiles say how far to go."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from merlin_schema.checking.tally import Path
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.custom import CustomRule
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.constraints.guarantees import FACTS_OF_RULE, owners_by_name
from merlin_schema.constraints.policies import Policies, stated_rules
from merlin_schema.errors import ValidationError
from merlin_schema.inferring.heuristics import inferred_column, with_inferred_columns
from merlin_schema.inferring.inputs import Parts, Table, by_name, merged_or_none
from merlin_schema.inferring.known_values import profile_unlisted
from merlin_schema.inferring.relaxing import (
    relaxed,
    widened_bounds,
    with_values,
    without_failed_facts,
)
from merlin_schema.linting.lint import lint
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import Profile
from merlin_schema.profiling.columns import is_untyped

_FATAL_RULES = ("file.unreadable", "row.malformed", "column.duplicate")
_GROUP_RULES = {"unique_keys": "table.unique", "equal_lengths": "list.equal_length"}


def updated(schema: Schema, table: Table) -> Schema:
    """Return a schema that the table meets. Relaxing a type can bring other faults to light."""
    while True:
        report = table.check(schema.with_facts(foreign_keys=None))  # No other table is at hand.
        failed: dict[str, set[str]] = defaultdict(set)
        policies = Policies(schema)
        allowed = [f for f in report.warnings if policies.lets_fail(f.rule, f.column)]
        others = (finding for finding in report.warnings if finding not in allowed)
        for finding in (*report.errors, *report.unchecked, *others):
            failed[finding.column].add(finding.rule)
        if any(rule in rules for rules in failed.values() for rule in _FATAL_RULES):
            errors, unchecked = (
                tuple(finding for finding in findings if finding.rule in _FATAL_RULES)
                for findings in (report.errors, report.unchecked)
            )
            raise ValidationError(replace(report, errors=errors, unchecked=unchecked, warnings=()))
        seen = table.profiles(schema, _involved(schema, failed)) if failed else {}
        looser = _Round(failed, table).schema(schema, seen, report.rows)
        passed = {(f.rule, f.column) for f in allowed} - {(f.rule, f.column) for f in report.errors}
        looser = _restored(looser, schema, passed)
        # A rule is judged last, as it may only be waiting for its columns' types to be relaxed.
        unmet = (f.rule for f in (*report.errors, *report.unchecked)) if looser == schema else ()
        looser = _without_unmet(looser, schema, set(unmet))
        if looser == schema:
            if report.errors:
                raise ValidationError(report)
            _note_unchecked(ForeignKeyConstraint.of(looser), "no other table is at hand")
            for flaw in (f for rule in CustomRule.of(looser) for f in rule.flaws(looser)):
                warnings.warn(f"{flaw.text}; the rule is kept for you to correct", stacklevel=2)
            return looser
        schema = looser


def updated_by_profile(schema: Schema, profile: Profile) -> Schema:
    """Return a schema that is relaxed wherever a profile shows that its table fails."""
    looser, policies = (
        _Round().schema(schema, by_name([profile.columns]), profile.rows),
        Policies(schema),
    )
    # A profile does not count failing rows, so only a rule that merely warns is known to pass.
    stated = stated_rules(schema) if schema.policies else ()
    looser = _restored(looser, schema, {subject for subject in stated if policies.warns(*subject)})
    looser = _without_unmet(looser, schema, ())
    _note_unchecked(
        [*CustomRule.of(looser), *ForeignKeyConstraint.of(looser)], "a profile has no rows"
    )
    return looser


def _without_unmet(looser: Schema, schema: Schema, unmet: Collection[str]) -> Schema:
    """Return `looser` without the rules that are unmet, or no longer suit the columns' types."""

    def is_dropped(old: Constraint[Schema], new: Constraint[Schema], is_unmet: bool) -> bool:
        # A rule that was wrong already is for its author to correct.
        is_sound = not any(old.flaws(schema))
        return is_sound and (is_unmet or any(new.flaws(looser)))

    rules = [
        new.rule
        for new in CustomRule.of(looser)
        if not is_dropped(CustomRule(schema, new.rule), new, new.id in unmet)
    ]
    keys = [
        k.key
        for k in ForeignKeyConstraint.of(looser)
        if not is_dropped(ForeignKeyConstraint(schema, k.key), k, False)
    ]
    gone = {f"custom.{rule.name}" for rule in looser.rules if rule not in rules}
    policies = [policy for policy in looser.policies if policy.rule not in gone]
    return looser.with_facts(rules=rules, foreign_keys=keys, policies=policies)


def _note_unchecked(constraints: Iterable[Constraint[Schema]], why: str) -> None:
    for constraint in constraints:
        warnings.warn(f"{constraint} is kept without being checked, as {why}", stacklevel=2)


def _restored(looser: Schema, schema: Schema, passed: Collection[tuple[str, str]]) -> Schema:
    """Return `looser` with the old facts of some rules and columns, which a policy lets pass."""
    before = owners_by_name(schema) if passed else {}

    def facts(name: str) -> dict[str, Any]:
        rules = (rule for rule, column in passed if column == name and rule != "value.parse")
        lost = (fact for rule in rules for fact in FACTS_OF_RULE.get(rule, ()))
        return {f: getattr(before[name], f) for f in lost if hasattr(before[name], f)}

    def restored(column: ColumnSchema, name: str) -> ColumnSchema:
        old = before.get(name)
        if not isinstance(old, ColumnSchema) or old.dtype.element_type != column.dtype.element_type:
            return column
        if ("list.length", name) in passed and len(old.shape.list_dims) == len(
            column.shape.list_dims
        ):
            column = column.with_shape(old.shape)
        fields = [restored(field, f"{name}.{field.name}") for field in column.fields]
        return column.with_facts(**facts(name), fields=fields)

    if not passed:
        return looser
    columns = (restored(column, column.name) for column in looser)
    return Schema(columns, origin=looser.origin, **looser.stated_facts() | facts(""))


def _involved(schema: Schema, failed: Collection[str]) -> set[str]:
    """Return the names that findings have, and those of the structs whose fields they are."""
    structs = [column.name for column in schema if column.fields]
    return {*failed, *(top for top in structs if any(n.startswith(f"{top}.") for n in failed))}


@dataclass
class _Round:
    """One round. Without a table, there are no findings and the profiles show all there is."""

    failed: Mapping[str, set[str]] = field(default_factory=dict)
    table: Table | None = None

    def schema(self, schema: Schema, seen: Mapping[str, Parts], rows: int) -> Schema:
        looser = schema.with_facts(**widened_bounds(schema, "rows", rows, rows))
        for column in schema:
            looser[column.name] = self._column(column, column, (column.name,), seen)
        for fact in _GROUP_RULES:
            groups = getattr(schema, fact)
            kept: Any = [group for group in groups if self._holds(schema, looser, fact, group)]
            looser = looser.with_facts(**{fact: kept})
        return with_inferred_columns(looser, seen, optional=True)

    def _column(
        self, top: ColumnSchema, column: ColumnSchema, path: Path, seen: Mapping[str, Parts]
    ) -> ColumnSchema:
        failed, parts = self.failed.get(".".join(path), set()), seen.get(column.name)
        if column.deprecated:
            return column
        if "column.missing" in failed or (self.table is None and not parts):
            column = column.with_facts(optional=True)
        if not parts:
            return column
        looser = relaxed(column, parts, failed)
        if "value.allowed" in failed and looser == column:
            looser = self._with_unlisted(top, column, path)
        if looser.fields and not all(map(is_untyped, parts)):
            inner, declared = by_name(p.fields for p in parts), {f.name for f in looser.fields}
            fields = [self._column(top, one, (*path, one.name), inner) for one in looser.fields]
            new = (inferred_column(found) for name, found in inner.items() if name not in declared)
            looser = looser.with_facts(
                fields=[*fields, *(f.with_facts(optional=True) for f in new)]
            )
        looser = without_failed_facts(column, failed) if looser == column else looser
        return column if looser == column else without_ineffective_facts(looser)

    def _with_unlisted(self, top: ColumnSchema, column: ColumnSchema, path: Path) -> ColumnSchema:
        """A profile of many values misses the rare ones, so profile the failing values alone."""
        assert self.table is not None
        found = [*filter(None, self.table.scan(top, partial(profile_unlisted, column, path)))]
        joined = merged_or_none(found) if found else None
        return with_values(column, [joined], True) if joined and joined.is_exact else column

    def _holds(self, schema: Schema, looser: Schema, fact: str, group: tuple[str, ...]) -> bool:
        def alone(of: Schema) -> Schema:
            bare = (
                ColumnSchema(c.name, dtype=c.dtype, dims=c.shape, deprecated=c.deprecated)
                for c in of.select_by_name(group)
            )
            own = [p for p in of.policies if p.rule == _GROUP_RULES[fact]]
            stated: dict[str, Any] = {fact: [group], "policies": own}
            return Schema(bare, **stated)

        if lint(alone(schema)).ok and not lint(alone(looser)).ok:
            return False  # One of its columns has become a list.
        rules = {_GROUP_RULES[fact], "constraint.unsupported"}
        if self.table is None or rules.isdisjoint(self.failed.get("", ())):
            return True
        report = self.table.check(alone(schema))  # A finding does not say which group it is about.
        return all(f.rule not in rules for f in (*report.errors, *report.unchecked))
