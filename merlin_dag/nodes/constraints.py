"""What is left of a contract after an operator, so that output always meets its own schema."""

from merlin_schema import ColumnSchema, Schema
from merlin_schema.constraints.descriptions import RowEffect
from merlin_schema.constraints.surviving import column_after, rules_after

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
    return column_after(column, RowEffect(dropped=True, repeated=may_repeat))


def for_some_rows(schema: Schema) -> Schema:
    """Return a schema with the rules that hold for any subset of its rows."""
    facts = rules_after(schema, RowEffect(dropped=True)).stated_facts() | {"min_rows": None}
    return Schema(map(for_other_rows, schema), **facts)
