"""What is left of a contract after an operator, so that output always meets its own schema."""

from merlin_schema import ColumnSchema, Schema
from merlin_schema.constraints import constraints_of
from merlin_schema.constraints.guarantees import for_any_subset
from merlin_schema.model.facts import unstated

# These say where a column is expected and how it is watched, and nothing about its values.
_ABOUT_USE = ("description", "in_environments", "not_in_environments")


def for_new_values(column: ColumnSchema) -> ColumnSchema:
    """Return a column's type, shape, tags and free properties, without any rule on values."""
    return ColumnSchema(
        column.name,
        column.tags,
        column.free_properties,
        column.dtype,
        dims=column.shape,
        fields=map(for_new_values, column.fields),
        **{fact: getattr(column, fact) for fact in _ABOUT_USE},
    )


def for_other_rows(column: ColumnSchema, may_repeat: bool = False) -> ColumnSchema:
    """Return a column with the rules that hold for any choice of its rows."""
    lost = (fact for c in constraints_of(column) for fact in c.lost_in_subset(may_repeat))
    fields = [for_other_rows(field, may_repeat) for field in column.fields]
    return column.with_facts(**unstated(lost), fields=fields)


def for_some_rows(schema: Schema) -> Schema:
    """Return a schema with the rules that hold for any subset of its rows."""
    if gone := {f"custom.{rule.name}" for rule in schema.rules if rule.table is not None}:
        policies = [policy for policy in schema.policies if policy.rule not in gone]
        row_rules = [rule for rule in schema.rules if rule.table is None]
        schema = schema.with_facts(rules=row_rules, policies=policies)
    lost = (fact for c in constraints_of(schema) for fact in c.lost_in_subset(may_repeat=False))
    facts = for_any_subset(schema).stated_facts() | dict.fromkeys(lost)
    return Schema(map(for_other_rows, schema), **facts)
