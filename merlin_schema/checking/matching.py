"""Whether a column's type and nesting are the declared ones. No value is looked at."""

import math
from dataclasses import replace
from enum import Enum, auto

from merlin_schema import dtypes
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, ElementUnit
from merlin_schema.model.shapes import Dimension

_CLOCKS = (ElementType.Time, ElementType.DateTime)


class Widths(Enum):
    """Which widths and units a format can store. Strict dtypes ask for no more than that."""

    ALL = auto()
    NO_SECONDS = auto()  # Parquet stores times and timestamps of seconds as milliseconds.
    NONE = auto()  # Text.


def is_stored_as(declared: DType, found: DType, widths: Widths) -> bool:
    """Return whether a format with these `widths` has to store `declared` as `found`."""
    if widths is Widths.NO_SECONDS and declared.element_type in _CLOCKS:
        seconds = declared.element_unit is ElementUnit("s")
        return seconds and found == replace(declared, element_unit=ElementUnit("ms"))
    return False


def type_matches(column: ColumnSchema, found: DType, strict: bool) -> bool:
    """Return whether values of type `found` can meet the column's dtype."""
    declared = column.dtype
    if declared in (found, dtypes.unknown):
        return True
    if column.open_width:
        also = dtypes.binary if declared == dtypes.string else dtypes.boolean
        if _kind(declared) == _kind(found) or (found == also and not declared.is_float):
            return True
    if strict:
        return False
    return _kind(declared) == _kind(found) or (declared.is_float and found.is_integer)


def lengths_for(column: ColumnSchema, depth: int, all_null: bool) -> list[Dimension] | None:
    """Return the lengths that each of `depth` levels of lists may have; None if none will do.

    Lists of Arrow's null type say nothing of how deep their items would nest.
    """
    dims = list(column.shape.list_dims)
    if column.shape.is_unknown:
        return [Dimension()] * depth
    if depth == len(dims) or (all_null and depth < len(dims) and not column.allow_flat):
        return dims[:depth]
    if column.allow_flat and depth == 0 and len(dims) == 1 and dims[0].allows(1):
        return []
    if column.allow_flat and depth == 1 and len(dims) > 1 and not column.is_ragged:
        product = min(math.prod(dim.min for dim in dims), 2**63 - 1)
        return [Dimension(product, product)]
    return dims[:depth] if all_null and depth < len(dims) else None


def _kind(dtype: DType) -> tuple[ElementType, bool]:
    """Zoned timestamps are instants and the others are not, so they are kinds apart."""
    return ElementType.Int if dtype.is_integer else dtype.element_type, bool(dtype.zone)
