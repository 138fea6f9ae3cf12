"""The facts that still hold once rows are dropped, repeated or padded, and columns renamed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from merlin_schema.constraints import constraints_of
from merlin_schema.constraints.custom import CustomRule, is_read_alike
from merlin_schema.constraints.descriptions import RowEffect
from merlin_schema.constraints.guarantees import for_any_subset
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.environments import environments_of, is_in_environment
from merlin_schema.model.facts import unstated
from merlin_schema.model.renaming import columns_in_facts, with_new_names
from merlin_schema.model.rules import Rule
from merlin_schema.model.schema import Schema

# These follow their columns into another table. A unique key does not: it may hold only for a day.
ON_COLUMNS = ("rules", "foreign_keys")
_CARRIED = (*ON_COLUMNS, "owner", "properties")


def column_after(column: ColumnSchema, effect: RowEffect, vocabulary: bool = False) -> ColumnSchema:
    """Return a column with the facts that hold after an effect on its rows.

    With `vocabulary`, allowed values that no longer bind stay listed.
    """
    lost = unstated(fact for c in constraints_of(column) for fact in c.lost_by(effect))
    if vocabulary and "allowed_values" in lost:
        lost |= {"allowed_values": column.allowed_values, "min_allowed_fraction": 0.0}
    inside = effect._replace(padded=False)  # A null struct's fields are not counted.
    fields = [column_after(field, inside, vocabulary) for field in column.fields]
    return column.with_facts(**lost, fields=fields)


def rules_after(schema: Schema, effect: RowEffect) -> Schema:
    """Return a schema with the rules and policies that hold after an effect on its rows."""
    if not (any(effect) and (schema.rules or schema.policies)):
        return schema.copy()
    gone = {rule.id for rule in CustomRule.of(schema) if rule.lost_by(effect)}
    return schema.with_facts(
        rules=[rule for rule in schema.rules if f"custom.{rule.name}" not in gone],
        policies=[policy for policy in for_any_subset(schema).policies if policy.rule not in gone],
    )


def carried_facts(
    source: Schema, names: Mapping[str, str], target: Mapping[str, ColumnSchema], effect: RowEffect
) -> dict[str, Any]:
    """Return the table facts that follow some columns into another table.

    Args:
        source: What the rows met. It has no policy that lets a rule fail.
        names: The new name of each column whose values stay as they are.
        target: The other table's columns. One that has another type there counts as changed.
        effect: What happened to the rows.
    """
    if not has_carried_facts(source):
        return {}
    facts = rules_after(source, effect).stated_facts()

    def new_name(old: str) -> str | None:
        if old not in source or old not in names or (new := names[old]) not in target:
            return None
        return new if is_read_alike(source[old], target[new]) else None

    facts = with_new_names(facts, {old: new_name(old) for old in columns_in_facts(facts)})
    return {fact: facts[fact] for fact in _CARRIED if facts.get(fact)}


def without_rules_on_absent(schema: Schema) -> Schema:
    """Return a schema without the rules that a check skips for want of a column.

    Once that column is read as null, nothing shows that they hold.
    """
    if not schema.rules:
        return schema
    environments = environments_of(schema)
    skipped = {
        column.name: None
        for column in schema
        if column.deprecated or not all(is_in_environment(column, schema, e) for e in environments)
    }
    return schema.with_facts(rules=with_new_names({"rules": schema.rules}, skipped)["rules"])


def has_carried_facts(schema: Schema) -> bool:
    """Return whether a table states anything that `carried_facts` could give."""
    return any(getattr(schema, fact) for fact in _CARRIED)


def combined_facts(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the facts of several parts of one table. The earlier part wins a conflict.

    Of two different rules with one name, the later gets a number, as in `positive_2`.
    """
    facts: dict[str, Any] = {}
    rules: dict[str, Rule] = {}
    for part in parts:
        facts = {**part, **facts} | {
            fact: [*facts.get(fact, ()), *part.get(fact, ())] for fact in ON_COLUMNS
        }
        facts["properties"] = {**part.get("properties", {}), **facts.get("properties", {})}
        for rule in part.get("rules", ()):
            names = (f"{rule.name[:90]}_{n}" if n > 1 else rule.name for n in count(1))
            renamed = (replace(rule, name=name) for name in names)
            kept = next(one for one in renamed if rules.get(one.name, one) == one)
            rules[kept.name] = kept
    return facts | {"rules": list(rules.values())}
