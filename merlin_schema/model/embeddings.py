"""The property `embedding_sizes`, which gives the shape of a column's embedding table."""

from collections.abc import Mapping

from merlin_schema.model.column import ColumnSchema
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
