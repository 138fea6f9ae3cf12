"""The keywords that ODCS shares with JSON Schema."""

import math
from decimal import Decimal
from typing import Any

from merlin_schema import dtypes
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.values import format_value

# The end of the range that each keyword states, and whether it is exclusive.
BOUNDS = {
    "minimum": ("min", False),
    "maximum": ("max", False),
    "exclusiveMinimum": ("min", True),
    "exclusiveMaximum": ("max", True),
}


def stated(**keywords: Any) -> dict[str, Any]:
    """Return the keywords that are not None."""
    return {name: value for name, value in keywords.items() if value is not None}


def _json_value(value: Any) -> Any:
    """Return a value as JSON has it, or None if JSON has none like it."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bytes):
        return None
    return value if isinstance(value, bool | int | str | None) else format_value(value)


def json_values(column: ColumnSchema) -> list[Any] | None:
    """Return the allowed values, if the column has some and JSON can spell them all."""
    if column.allowed_values is None or column.dtype in (dtypes.binary, dtypes.struct):
        return None
    values = [_json_value(value) for value in column.allowed_values]
    return None if None in values else values


def bounds_of(column: ColumnSchema) -> dict[str, Any]:
    """Return the range. A float that is next to a round number came from an exclusive bound."""
    bounds = {}
    for name, bound, outward in (("Minimum", column.min, -1), ("Maximum", column.max, 1)):
        if (value := _json_value(bound)) is None:
            continue
        if isinstance(value, float) and column.dtype.is_float:
            beyond = math.nextafter(value, outward * math.inf) + 0.0
            if math.isfinite(beyond) and (
                value != 0 == beyond or len(repr(beyond)) + 8 < len(repr(value))
            ):
                bounds[f"exclusive{name}"] = beyond
                continue
        bounds[name.lower()] = value
    return bounds


def lengths_of(column: ColumnSchema) -> dict[str, Any]:
    """Return the lengths of strings."""
    return stated(minLength=column.min_string_length, maxLength=column.max_string_length)
