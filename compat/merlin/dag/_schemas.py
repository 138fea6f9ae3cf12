"""Joining and retyping the schemas of nodes."""

from collections.abc import Iterable
from typing import Any, TypeVar

import merlin_schema
from merlin.schema import Schema

AnySchema = TypeVar("AnySchema", bound=merlin_schema.Schema)


def joined(schemas: Iterable[Schema | None]) -> Schema:
    """Return all their columns. Of two with one name, the later one is kept, in its own place."""
    columns: dict[str, Any] = {}
    for schema in schemas:
        for column in schema or ():
            columns.pop(column.name, None)
            columns[column.name] = column
    return Schema(columns)


def retyped(schema: AnySchema, seen: merlin_schema.Schema) -> AnySchema:
    """Return a schema with the types and nesting that are known in another."""
    result: Any = schema.copy()
    for found in seen:
        if (column := result.get(found.name)) is None:
            continue
        if found.dtype not in (column.dtype, merlin_schema.dtypes.unknown):
            column = column.with_dtype(found.dtype.without_shape).with_facts(fields=found.fields)
        if len(found.shape.dims or ()) not in (0, len(column.shape.dims or ())):
            column = column.with_shape(found.shape)
        result[found.name] = column
    return result  # type: ignore[no-any-return]


def is_typed(column: merlin_schema.ColumnSchema) -> bool:
    """Return whether a column's type and shape are both known."""
    return column.dtype != merlin_schema.dtypes.unknown and not column.shape.is_unknown
