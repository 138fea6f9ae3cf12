"""Which environments a schema has, and which of them have a column."""

from collections.abc import Iterable

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema


def environments_of(schema: Schema) -> set[str]:
    """Return every environment that a schema names."""
    return {*schema.default_environments, *_named_by(schema)}


def require_environment(schema: Schema, environment: str | None) -> None:
    """Raise an error if an environment is named that the schema does not have."""
    if environment is not None and environment not in (known := environments_of(schema)):
        listed = ", ".join(map(repr, sorted(known))) or "none"
        raise ValueError(f"the schema has no environment {environment!r}; it has {listed}")


def _named_by(columns: Iterable[ColumnSchema]) -> set[str]:
    return {
        name
        for column in columns
        for name in (
            *column.in_environments,
            *column.not_in_environments,
            *_named_by(column.fields),
        )
    }


def is_in_environment(column: ColumnSchema, schema: Schema, environment: str | None) -> bool:
    """Return whether an environment has a column, by its own word or else by the defaults.

    Where none is named, every column counts.
    """
    if environment is None or environment in column.in_environments:
        return True
    if environment in column.not_in_environments:
        return False
    if defaults := schema.default_environments:
        return environment in defaults
    return not column.in_environments


def is_required(column: ColumnSchema) -> bool:
    """Return whether a check that names no environment needs a column."""
    return not (column.optional or column.deprecated)
