"""Inclusive ranges, and the one that a column's facts imply. None is an open end."""

import contextlib
import datetime
import zoneinfo
from typing import Any

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType, integer_limits
from merlin_schema.model.value_text import bound_text, span_text
from merlin_schema.model.values import kind_of

Span = tuple[Any, Any]


def spans_within(inner: Span, outer: Span) -> bool:
    """Return whether one range lies within another."""
    return (outer[0] is None or (inner[0] is not None and inner[0] >= outer[0])) and (
        outer[1] is None or (inner[1] is not None and inner[1] <= outer[1])
    )


def spans_overlap(one: Span, other: Span) -> bool:
    """Return whether two ranges share a value."""
    ends = ((one[0], other[1]), (other[0], one[1]))
    return all(low is None or high is None or low <= high for low, high in ends)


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


def implied_span(column: ColumnSchema, kind: str) -> Span:
    """Return the tightest range of this kind that bounds, allowed values and width imply."""
    spans = [(comparable(column.min, column), comparable(column.max, column))]
    if column.allowed_values and column.min_allowed_fraction == 1:
        listed = [comparable(value, column) for value in column.allowed_values]
        spans.append((min(listed), max(listed)))
    if column.dtype.is_integer and not column.open_width:
        spans.append(integer_limits(column.dtype))
    lows, highs = (
        [end for end in ends if end is not None and kind_of(end) == kind]
        for ends in zip(*spans, strict=True)
    )
    return max(lows, default=None), min(highs, default=None)


def range_text(column: ColumnSchema) -> str:
    """Return a column's stated range, as in `0..9`."""
    ends = (column.min, column.max)
    return span_text(*(None if end is None else bound_text(column, end) for end in ends))
