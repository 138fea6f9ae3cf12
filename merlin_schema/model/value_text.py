"""Bounds, ranges and lists of values, as messages quote them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.values import Value, format_value

_VALUES_SHOWN = 4


def bound_text(column: ColumnSchema, bound: Any) -> str:
    """Return a bound with no more digits than its precision has."""
    return str(np.float32(bound)) if column.float32_bounds else format_value(bound)


def values_text(values: Sequence[Value]) -> str:
    """Return the first few of many values, and how many more there are."""
    shown = [repr(v) if isinstance(v, str) else format_value(v) for v in values[:_VALUES_SHOWN]]
    more = len(values) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def span_text(low: object, high: object) -> str:
    """Return a range as `1..9`, with an open end left blank."""
    return f"{'' if low is None else low}..{'' if high is None else high}"
