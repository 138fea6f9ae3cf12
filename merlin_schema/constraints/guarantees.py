"""What a passed check still guarantees, when policies let some rules fail."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

from merlin_schema.constraints import KIND_OF_RULE
from merlin_schema.constraints.lists import layouts_of
from merlin_schema.constraints.policies import Policies, column_of
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.dtype import UNKNOWN, is_text
from merlin_schema.model.schema import Schema

# The facts without which a rule no longer fails.
FACTS_OF_RULE = {
    **{rule: (*kind.facts, *kind.options) for rule, kind in KIND_OF_RULE.items()},
    "value.parse": ("parses_as", "min", "max"),
    "value.min": ("min",),
    "value.max": ("max",),
    "list.length": (),
}


def guaranteed(schema: Schema) -> Schema:
    """Return the facts that hold for all data that passes a check, without any policy."""
    return without_rules(schema, Policies(schema).lets_fail) if schema.policies else schema


def guaranteed_once_read(schema: Schema) -> Schema:
    """Return the facts that hold for rows that were read: no policy waives a dtype there."""
    policies = [p for p in schema.policies if p.rule not in ("column.type", "column.shape")]
    return guaranteed(schema.with_facts(policies=policies)) if schema.policies else schema


def without_rules(schema: Schema, is_dropped: Callable[[str, str], bool]) -> Schema:
    """Return a schema without its policies, and without some of the rules that they name.

    `is_dropped` is asked of each such rule's ID with each column, or with "" for the whole table.
    """
    named = {policy.rule for policy in schema.policies}

    def gone(column: str) -> set[str]:
        return {rule for rule in named if is_dropped(rule, column)}

    def weakened(column: ColumnSchema, prefix: str = "") -> ColumnSchema:
        path = prefix + column.name
        if column.fields:
            column = column.with_facts(fields=[weakened(f, f"{path}.") for f in column.fields])
        return _without(column, rules) if (rules := gone(path)) else column

    of_table, facts = gone(""), schema.stated_facts()
    lost = {fact for rule in of_table for fact in FACTS_OF_RULE.get(rule, ())}
    if any(
        p.rule == "column.undeclared" and is_dropped(p.rule, p.column or "")
        for p in schema.policies
    ):
        lost.add("allow_undeclared")
    facts = {fact: value for fact, value in facts.items() if fact not in lost} | {
        "policies": (),
        "rules": [rule for rule in schema.rules if f"custom.{rule.name}" not in of_table],
        "foreign_keys": [
            key for key in schema.foreign_keys if "table.reference" not in gone(column_of(key))
        ],
    }
    return Schema(map(weakened, schema), origin=schema.origin, **facts)


def guarantees_compared_with(
    schema: Schema, other: Schema, compared: Collection[str]
) -> dict[str, Any]:
    """Return what `schema` guarantees of each column, and of the table under "".

    A `compared` rule counts though a policy lets it fail, if `other` tolerates as many failures.
    That is enough to imply a looser rule of `other`, which no more rows can fail.
    """
    ours, theirs = Policies(schema), Policies(other)

    def is_dropped(rule: str, column: str) -> bool:
        stays = rule in compared and ours.is_within(theirs, rule, column)
        return ours.lets_fail(rule, column) and not stays

    return owners_by_name(without_rules(schema, is_dropped))


def owners_by_name(schema: Schema) -> dict[str, Any]:
    """Return the columns and fields as findings name them, and the table under ""."""
    return {".".join(path): c for path, c in columns_by_path(schema).items()} | {"": schema}


def for_any_subset(schema: Schema) -> Schema:
    """Return a schema whose policies hold for any subset of the rows. No share does."""
    policies = [
        replace(
            policy,
            max_failing_fraction=None,
            severity="warning" if policy.max_failing_rows is None else policy.severity,
        )
        if policy.max_failing_fraction and Policies(schema).counts_rows(policy.rule)
        else policy
        for policy in schema.policies
    ]
    return schema.with_facts(policies=policies) if policies else schema


def _without(column: ColumnSchema, rules: Collection[str]) -> ColumnSchema:
    if not (is_text(column.dtype) or column.dtype == UNKNOWN):
        rules = set(rules) - {"value.parse"}  # Such a cell never becomes a value of the column.
    lost = {fact for rule in rules for fact in FACTS_OF_RULE.get(rule, ())}
    facts: dict[str, Any] = dict.fromkeys(lost & column.stated_facts().keys())
    if "column.missing" in rules:
        facts["optional"] = True
    if "list.length" in rules and column.is_list:
        depths = [len(layout) for layout in layouts_of(column)]
        facts |= {"dims": (column.shape[0], *[None] * depths[0]), "allow_flat": 0 in depths}
        if depths[1:] == [1]:  # Only fixed lengths have this flat form.
            facts["dims"] = None
    if "column.shape" in rules:
        facts["dims"] = None
    column = column.with_facts(**facts)
    return column.with_dtype(UNKNOWN) if "column.type" in rules else column
