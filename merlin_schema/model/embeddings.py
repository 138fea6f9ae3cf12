"""The property `embedding_sizes`, which gives the shape of a column's embedding table."""

from collections.abc import Mapping
from typing import Any

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags


def embedding_sizes(cardinality: int) -> dict[str, int]:
    """Return the property for so many codes, by Merlin's rule of thumb."""
    dimension = min(max(round(1.6 * cardinality**0.56), 16), 512)
    return {"cardinality": cardinality, "dimension": dimension}


def cardinality_of(column: ColumnSchema) -> float | None:
    """Return the rows of a column's embedding table, if it states them as a number."""
    sizes = column.free_properties.get("embedding_sizes")
    rows = sizes.get("cardinality") if isinstance(sizes, Mapping) else None
    return rows if type(rows) in (int, float) and rows == rows else None


def holds_ids(column: ColumnSchema) -> bool:
    """Return whether a model would look a column's values up in an embedding table."""
    tagged = Tags.CATEGORICAL in column.tags or Tags.ID in column.tags
    return tagged or "embedding_sizes" in column.free_properties


def with_grown_vocabularies(schema: Schema, other: Schema) -> Schema:
    """Return a schema with the wider range of each vocabulary that has grown in another.

    An update adds codes and keeps the embedding's width, so nothing else about them may differ.
    """
    grown = schema.copy()
    for column in schema.select_by_name(other.column_names):
        later: Any = other[column.name]
        is_same = _vocabulary(column) is not None and _vocabulary(column) == _vocabulary(later)
        if is_same and later.max > column.max:
            sizes = {"embedding_sizes": later.free_properties["embedding_sizes"]}
            grown[column.name] = column.with_facts(max=later.max).with_properties(sizes)
    return grown


def _vocabulary(column: ColumnSchema) -> tuple[Any, ...] | None:
    """Return what an update keeps, for a column of `Categorify`'s codes. Hashed ids never grow."""
    properties, rows = column.free_properties, cardinality_of(column)
    if "freq_threshold" not in properties or rows is None or column.max != rows - 1:
        return None
    width = properties["embedding_sizes"].get("dimension")
    return column.domain_name, width, properties.get("num_buckets")
