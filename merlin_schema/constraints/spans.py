"""Inclusive ranges, and the one that a column's facts imply. None is an open end."""

import contextlib
import datetime
import math
import zoneinfo
from decimal import Decimal
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.constraints.thresholds import threshold
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType, integer_limits
from merlin_schema.model.values import kind_of

Span = tuple[Any, Any]


_VALUE_KINDS = {
    ElementType.Bool: {"bool"},
    ElementType.String: {"string"},
    ElementType.Binary: {"binary", "string"},
    ElementType.Date: {"date"},
    ElementType.Time: {"time"},
    ElementType.DateTime: {"date", "timestamp"},
    ElementType.Duration: {"duration"},
}


def is_above(low: Any, high: Any) -> bool:
    """Return whether both ends are stated, and the wrong way round."""
    return low is not None and high is not None and bool(low > high)


def spans_within(inner: Span, outer: Span) -> bool:
    """Return whether one range lies within another."""
    return (outer[0] is None or (inner[0] is not None and inner[0] >= outer[0])) and (
        outer[1] is None or (inner[1] is not None and inner[1] <= outer[1])
    )


def spans_overlap(one: Span, other: Span) -> bool:
    """Return whether two ranges share a value."""
    return not (is_above(one[0], other[1]) or is_above(other[0], one[1]))


def comparable(value: Any, column: ColumnSchema) -> Any:
    """Return a date or a clock reading as the moment that it means in a timestamp column."""
    if column.dtype.element_type is not ElementType.DateTime or value is None:
        return value
    if kind_of(value) == "date":
        value = datetime.datetime.combine(value, datetime.time())
    if (zone := column.dtype.zone) and kind_of(value) == "timestamp":
        # In an unknown zone the reading stays naive, and then guarantees nothing about instants.
        with contextlib.suppress(ValueError, OSError, zoneinfo.ZoneInfoNotFoundError):
            if zone[0] in "+-":
                return value.replace(tzinfo=datetime.datetime.strptime(zone, "%z").tzinfo)
            # Within a named zone, Python would compare the clocks and not the instants.
            offset = value.replace(tzinfo=zoneinfo.ZoneInfo(zone)).utcoffset()
            return value.replace(tzinfo=datetime.timezone(offset))
    return value


def read_for(value: Any, column: ColumnSchema, other: ColumnSchema) -> Any:
    """Return what a value that `column` states means for data that meets `other`."""
    untyped = column.dtype == dtypes.unknown and not other.dtype.zone
    return comparable(value, other if untyped else column)


def dtype_span(column: ColumnSchema) -> Span:
    """Return the range that an integer column's width sets."""
    exact = column.dtype.is_integer and not column.open_width
    return integer_limits(column.dtype) if exact else (None, None)


def numeric_bounds(column: ColumnSchema) -> list[Any]:
    """Return a column's two bounds, with an infinity for each that is not a number."""
    ends = ((column.min, -math.inf), (column.max, math.inf))
    return [end if end is not None and kind_of(end) == "number" else far for end, far in ends]


def implied_span(column: ColumnSchema, kind: str, rounded: bool = False) -> Span:
    """Return a range of this kind that holds all that bounds, allowed values and width admit.

    With `rounded`, it need only hold them once they are rounded to float32.
    """
    stated = comparable(column.min, column), comparable(column.max, column)
    spans = [float32_edges(column, not rounded) if column.float32_bounds else stated]
    if column.allowed_values and column.min_allowed_fraction == 1:
        listed = [comparable(value, column) for value in column.allowed_values]
        low, high = min(listed), max(listed)
        if kind_of(low) == "number" and (column.dtype.is_float or column.dtype == dtypes.unknown):
            low, high = min(_roundings(low)), max(_roundings(high))
        spans.append((low, high))
    lows, highs = (
        [end for end in ends if end is not None and kind_of(end) == kind]
        for ends in zip(*spans, dtype_span(column), strict=True)
    )
    return max(lows, default=None), min(highs, default=None)


def _roundings(allowed: Any) -> list[Any]:
    """A check rounds an allowed number to the width of the data's floats, whichever that is."""
    with np.errstate(over="ignore"):
        floats = [float(np.dtype(width).type(float(Decimal(allowed)))) for width in "efd"]
    return [allowed, *filter(math.isfinite, floats)]


def float32_edges(column: ColumnSchema, outer: bool) -> Span:
    """Return exact bounds just within, or else just outside, all that rounds into the range."""

    def edge(bound: Any, side: int) -> float | None:
        if bound is None:
            return None
        if math.isinf(bound):  # Large finite numbers round to it too.
            largest = math.copysign(np.finfo(np.float32).max, bound)
            return largest if outer and bound * side < 0 else float(bound)
        last = float(threshold(bound, dtypes.float64, side, True, None))
        return math.nextafter(last, side * math.inf) if outer else last

    return edge(column.min, -1), edge(column.max, 1)


def value_kinds(column: ColumnSchema) -> set[str]:
    """Return the kinds of value, as `kind_of` names them, that a column's dtype can hold."""
    dtype = column.dtype
    kinds = {"number"} if dtype.is_numeric else _VALUE_KINDS.get(dtype.element_type, set())
    if dtype.zone:
        return kinds | {"zoned timestamp"}
    if column.open_width and not dtype.is_float:
        return kinds | {"bool" if dtype.is_integer else "binary"}
    return kinds
