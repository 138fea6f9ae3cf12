"""Column types that a schema leaves to the data: unknown types, and logical types."""

from collections.abc import Iterable, Mapping

import pyarrow as pa

from merlin_dag.nodes.constraints import for_other_rows
from merlin_io.tables.casting import (
    may_be_absent,
)
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.constraints.guarantees import guaranteed_once_read
from merlin_schema.constraints.surviving import without_rules_on_absent
from merlin_schema.linting.no_effect import without_ineffective_facts
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.logical_types import categories_of, logical_field, marked, overlaid


def is_untyped(column: ColumnSchema) -> bool:
    """Return whether a column's type or shape is unknown."""
    return column.dtype == dtypes.unknown or column.shape.is_unknown


def as_read(schema: Schema) -> Schema:
    """Return the schema of the data as the first steps get it.

    Numbers are cast to their declared widths, and an absent column reads as null. A rule that a
    policy lets fail is nothing that a step can rely on.
    """
    schema = guaranteed_once_read(schema)
    read = schema.copy()
    for column in schema:
        if column.open_width and column.dtype.is_numeric:
            read[column.name] = column = column.with_facts(open_width=False)
        if may_be_absent(column):
            read[column.name] = for_other_rows(column).with_facts(nullable=True)
    return without_rules_on_absent(read)


def with_data_types(schema: Schema, types: pa.Schema) -> Schema:
    """Return a schema with the data's types wherever it leaves them open.

    An open width stays 64 bits wide, since later data may need that, unless that cannot hold it.
    """
    known = schema.copy()
    for field in types:
        column = schema.get(field.name)
        if column is None or pa.types.is_null(field.type):
            continue
        found = column_from_arrow(field)
        outgrown = column.open_width and found.dtype in (dtypes.uint64, dtypes.binary)
        if column.dtype in (dtypes.unknown, dtypes.struct) or outgrown:
            column = column.with_dtype(found.dtype).with_facts(fields=column.fields or found.fields)
        nests_otherwise = len(column.shape.dims or ()) != len(found.shape.dims or ())
        if column.shape.is_unknown or (column.allow_flat and nests_otherwise):
            column = column.with_shape(found.shape).with_facts(allow_flat=False)
        known[field.name] = (
            column if column == known[field.name] else without_ineffective_facts(column)
        )
    return known


def logical_fields(fields: Iterable[pa.Field]) -> dict[str, pa.Field]:
    """Return the columns whose types the inner form would lose: logical types, and maps."""
    found = ((field, logical_field(field)) for field in fields)
    return {f.name: logical or f for f, logical in found if logical or "map<" in str(f.type)}


def with_logical_types(plain: pa.Schema, logical: Mapping[str, pa.Field]) -> pa.Schema:
    """Return plain outputs, marked with their `logical_outputs`."""
    return pa.schema(
        marked(f, overlaid(f, logical[f.name])) if f.name in logical else f for f in plain
    )


def order_refusal(name: str, logical: pa.Field) -> ValueError:
    """Return the error for a step that would compare an ordered categorical's plain values."""
    order = "[...]" if (found := categories_of(logical)) is None else found.to_pylist()
    return ValueError(
        f"`{name}` is an ordered categorical, but the step would order it by value; "
        f"first encode it with Categorify(vocabs={{{name!r}: {order}}})"
    )
