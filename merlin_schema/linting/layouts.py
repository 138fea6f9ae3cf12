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
