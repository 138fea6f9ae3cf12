"""Whether a column's type and nesting are the declared ones. No value is looked at."""

from dataclasses import replace
from enum import Enum, auto

from merlin_schema import dtypes
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, ElementUnit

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


def _kind(dtype: DType) -> tuple[ElementType, bool]:
    """Zoned timestamps are instants and the others are not, so they are kinds apart."""
    return ElementType.Int if dtype.is_integer else dtype.element_type, bool(dtype.zone)
