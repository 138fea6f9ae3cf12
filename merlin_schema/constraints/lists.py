"""The levels of lists that a column's rows may come in."""

import math

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.shapes import Dimension


def layouts_of(column: ColumnSchema) -> list[tuple[Dimension, ...]]:
    """Return the list axes that a column's rows may have: as declared, then flat."""
    dims = column.shape.list_dims
    layouts = [dims]
    if column.allow_flat and len(dims) > 1 and not column.is_ragged:
        size = min(math.prod(dim.min for dim in dims), 2**63 - 1)
        layouts.append((Dimension(size, size),))
    if column.allow_flat and len(dims) == 1 and dims[0].allows(1):
        layouts.append(())
    return layouts


def lengths_for(column: ColumnSchema, depth: int, all_null: bool) -> list[Dimension] | None:
    """Return the lengths that each of `depth` levels of lists may have; None if none will do.

    Lists of Arrow's null type say nothing of how deep their items would nest.
    """
    if column.shape.is_unknown:
        return [Dimension()] * depth
    dims = column.shape.list_dims
    matching = (list(layout) for layout in layouts_of(column) if len(layout) == depth)
    return next(matching, list(dims[:depth]) if all_null and depth < len(dims) else None)
