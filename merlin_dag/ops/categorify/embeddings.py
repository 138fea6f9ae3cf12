"""The sizes of embedding tables."""

from typing import Any, TypeAlias

from merlin_schema import Schema

Sizes: TypeAlias = dict[str, tuple[int, int]]


def get_embedding_sizes(source: Any) -> Sizes | tuple[Sizes, Sizes]:
    """Return `{column: (cardinality, dimension)}` for a schema, or a fitted workflow's output.

    If any of those columns is a ragged list, return two such dicts: the others, then the ragged.
    """
    schema = getattr(source, "output_schema", source)
    if schema is None:
        raise ValueError("the workflow has no output schema yet; fit it first")
    if not isinstance(schema, Schema):
        raise TypeError(f"expected a Workflow or a Schema, not a {type(source).__name__}")
    fixed: Sizes = {}
    ragged: Sizes = {}
    for column in schema:
        if sizes := column.properties.get("embedding_sizes"):
            pair = int(sizes["cardinality"]), int(sizes["dimension"])
            (ragged if column.is_ragged else fixed)[column.name] = pair
    return (fixed, ragged) if ragged else fixed
