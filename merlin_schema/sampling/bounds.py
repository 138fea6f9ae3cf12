"""The bounds of the numbers and times that a column allows, on the scale that it stores."""

import datetime
import math
from fractions import Fraction
from typing import Any

import numpy as np

from merlin_schema.constraints.thresholds import overflow_edge, steps_per_unit, stored, threshold
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, integer_limits

DAY = 86_400
# Python's dates run over these days, and values beyond them could not be looked at.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896


def type_limits(dtype: DType) -> tuple[Any, Any]:
    """Return the least and the greatest finite value of a dtype."""
    if dtype.is_integer:
        return integer_limits(dtype)
    if dtype.is_float:
        largest = float(np.finfo(dtype.to_numpy).max)
        return -largest, largest
    if dtype.precision:
        return 1 - 10**dtype.precision, 10**dtype.precision - 1
    if dtype.element_type is ElementType.Bool:
        return 0, 1
    if dtype.element_type is ElementType.Date:
        return _FIRST_DAY, _LAST_DAY
    day = DAY * int(steps_per_unit(dtype))
    margin = 1 if dtype.zone else 0  # The clock in a zone may be a day off.
    first, last = {
        ElementType.Time: (0, 0),
        ElementType.DateTime: (_FIRST_DAY + margin, _LAST_DAY - margin),
        ElementType.Duration: (datetime.timedelta.min.days, datetime.timedelta.max.days),
    }[dtype.element_type]
    return max(first * day, 1 - 2**63), min((last + 1) * day - 1, 2**63 - 1)


def limits(column: ColumnSchema, dtype: DType) -> tuple[Any, Any]:
    """Return the least and the greatest value that a column allows. They cross if none will do."""
    low, high = type_limits(dtype)
    if dtype.is_float and column.allow_infinity:
        low, high = -math.inf, math.inf
    float32 = column.float32_bounds and column.dtype.element_type is not ElementType.String
    if column.min is not None:
        low = max(low, threshold(column.min, dtype, -1, float32, dtype.zone))
    if column.max is not None:
        high = min(high, threshold(column.max, dtype, 1, float32, dtype.zone))
    return (low, high) if low <= high else (1, 0)


def allowed_numbers(column: ColumnSchema) -> list[Any]:
    """Return the allowed values that the dtype can hold and that are in the range."""
    dtype = column.dtype
    exact = [stored(value, dtype) for value in column.allowed_values or ()]
    if dtype.is_float:
        edge = overflow_edge(dtype)
        held = [float(value) for value in exact if isinstance(value, float) or abs(value) < edge]
        numbers = np.array(held, np.float64).astype(dtype.to_numpy).tolist()
    else:
        numbers = [int(v) for v in exact if isinstance(v, Fraction) and v.denominator == 1]
    low, high = limits(column, dtype)
    return [number for number in dict.fromkeys(numbers) if low <= number <= high]
