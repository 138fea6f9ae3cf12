"""Whether a column's type meets the declared one, and which of its values must fit."""

import math
import operator
from dataclasses import replace
from enum import Enum, auto
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.constraints.batch_tests import ValueTest, beyond, unless_type_proves
from merlin_schema.constraints.thresholds import overflow_edge, steps_per_unit, threshold
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, ElementUnit, integer_limits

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


def fit_test(declared: DType, found: DType) -> ValueTest | None:
    """Return the test that values of type `found` fit `declared`, unless all of them do."""
    step = Fraction(1)
    high: Any
    if declared == found:
        return None
    if declared.is_integer:
        low, high = integer_limits(declared)
    elif declared.is_float:
        if (declared.element_size or 0) >= (found.element_size or 0) * (1 if found.is_float else 2):
            return None
        edge = overflow_edge(declared)
        high = math.nextafter(float(edge), 0) if declared.element_size != 64 else math.inf
        high = threshold(high, found, 1, float32=False, zone=None)
        low = -high
    elif declared.element_type is ElementType.Decimal or declared.element_unit:
        step = steps_per_unit(found) / steps_per_unit(declared)
        high = math.floor(((10**declared.precision if declared.precision else 2**63) - 1) * step)
        low = -high
    else:
        return None
    multiple = max(1, int(step))

    def failing(data: Numbers) -> Array | None:
        values = data.values
        masks = [beyond(values, -1, low), beyond(values, 1, high)]
        if multiple > 1:
            small = values.dtype == object or multiple <= np.iinfo(values.dtype).max
            masks.append((values % multiple if small else values) != 0)
        if not (masks := [mask for mask in masks if mask is not None]):
            return None
        mask = reduce(operator.or_, masks)
        return mask & namespace_of(values).isfinite(values) if found.is_float else mask

    def holds_between(least: Any, most: Any) -> bool:
        return bool(multiple == 1 and low <= least and most <= high)

    passes = None if multiple == 1 else lambda value: not value % multiple
    test = ValueTest("column.type", failing, holds_between, (low, high), passes)
    return unless_type_proves(test, found)


def _kind(dtype: DType) -> tuple[ElementType, bool]:
    """Zoned timestamps are instants and the others are not, so they are kinds apart."""
    return ElementType.Int if dtype.is_integer else dtype.element_type, bool(dtype.zone)
