"""The columns that a table's facts name, and those facts once columns are renamed or dropped."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from merlin_schema.model.rules import Policy, Rule

NewNames = Mapping[str, str | None]
"""Columns' new names by their old ones. None drops a column, and an absent one stays."""


def expressions_of(rule: Rule) -> dict[str, str]:
    """Return a rule's expressions by the name of their attribute."""
    texts = {"each_row": rule.each_row, "table": rule.table, "where": rule.where}
    return {name: text for name, text in texts.items() if text is not None}


def rule_columns(rule: Rule) -> tuple[str, ...]:
    """Return the columns that a rule reads. An expression that does not parse names none."""
    from merlin_schema import sql

    names: list[str] = []
    for text in expressions_of(rule).values():
        with suppress(sql.ExpressionError):
            names += sql.columns_in(text)
    return tuple(dict.fromkeys([*names, *rule.group_by]))


def columns_in_facts(facts: Mapping[str, Any]) -> set[str]:
    """Return every name that the stated facts of a table may mean as a column."""
    groups = (
        *facts.get("unique_keys", ()),
        *facts.get("equal_lengths", ()),
        *map(rule_columns, facts.get("rules", ())),
        *(key.columns for key in facts.get("foreign_keys", ())),
        *map(_possible_columns, facts.get("policies", ())),
    )
    return {name for group in groups for name in group}


def with_new_names(facts: Mapping[str, Any], names: NewNames) -> dict[str, Any]:
    """Return a table's stated facts with columns renamed, and without what needs a dropped one."""

    def renamed(group: tuple[str, ...]) -> list[Any]:
        return [names.get(name, name) for name in group]

    keys = map(renamed, facts.get("unique_keys", ()))
    lengths = (
        (group, [name for name in renamed(group) if name is not None])
        for group in facts.get("equal_lengths", ())
    )
    rules = {f"custom.{rule.name}": _rule(rule, names) for rule in facts.get("rules", ())}
    foreign_keys = [
        replace(key, columns=tuple(columns))._read_from(key._origin)
        for key in facts.get("foreign_keys", ())
        if None not in (columns := renamed(key.columns))
    ]
    gone = {rule_id for rule_id, rule in rules.items() if rule is None}
    if facts.get("foreign_keys") and not foreign_keys:
        gone.add("table.reference")
    policies = (_policy(p, names) for p in facts.get("policies", ()) if p.rule not in gone)
    followed = {
        "unique_keys": [key for key in keys if None not in key],
        "equal_lengths": [kept for group, kept in lengths if len(kept) >= min(len(group), 2)],
        "rules": [rule for rule in rules.values() if rule],
        "foreign_keys": foreign_keys,
        "policies": [policy for policy in policies if policy],
    }
    return {**facts, **followed}


def _rule(rule: Rule, names: NewNames) -> Rule | None:
    changed: dict[str, Any] = {n: names[n] for n in rule_columns(rule) if names.get(n, n) != n}
    if None in changed.values():
        return None
    if not changed:
        return rule
    from merlin_schema import sql

    facts: dict[str, Any] = {"group_by": [changed.get(name, name) for name in rule.group_by]}
    for attribute, text in expressions_of(rule).items():
        with suppress(sql.ExpressionError):
            facts[attribute] = sql.renamed(text, changed)
    return replace(rule, **facts)._read_from(replace(rule._origin, spellings={}))


def _possible_columns(policy: Policy) -> Iterator[str]:
    """Yield `a.b`, then `a`: a dot is part of a column's name, or leads to a struct's field."""
    name = policy.column
    while name is not None:
        yield name
        name = name.rpartition(".")[0] if "." in name else None


def _policy(policy: Policy, names: NewNames) -> Policy | None:
    old = next((name for name in _possible_columns(policy) if name in names), None)
    if old is None or policy.column is None:
        return policy
    new = names[old]
    return None if new is None else replace(policy, column=new + policy.column[len(old) :])
