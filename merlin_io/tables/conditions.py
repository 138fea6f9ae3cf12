"""Comparing a column with a user's values, exactly, on the numbers that the column stores.

Arrow's own comparisons first cast both sides to one type, which can round or fail.
"""

import math
import operator
import uuid
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtype, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_bytes, to_numpy
from merlin_schema.arrays.categoricals import own_order, ranks
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.frames import is_from
from merlin_schema.constraints.thresholds import UnsuitableError, steps_per_unit, stored
from merlin_schema.model.dtype import DType
from merlin_schema.model.logical_types import extension_name, logical_field
from merlin_schema.model.values import as_bound

# How to compare numbers, and how Arrow calls that for text.
_ORDERINGS = {
    "<": (operator.lt, "less"),
    "<=": (operator.le, "less_equal"),
    ">": (operator.gt, "greater"),
    ">=": (operator.ge, "greater_equal"),
}
RELATIONS = ("==", "!=", *_ORDERINGS, "in", "not in")


class Condition:
    """A relation of a column to some values, of which an ordering takes one. No null meets it.

    Attributes:
        points: The values on the column's scale. NaN is `math.nan` itself, so that sets find it.
    """

    def __init__(self, field: pa.Field, relation: str, values: Iterable[Any]) -> None:
        self.column, self._relation = field.name, relation
        self._negated = relation in ("!=", "not in")
        self._order = own_order(field) if relation in _ORDERINGS else None
        self.points = [_point(value, field) for value in values if value is not None]
        if self._order is not None:
            self.points = [_rank(point, field, self._order) for point in self.points]

    def holds(self, values: pa.ChunkedArray) -> Array:
        """Return which of a column's values meet the condition."""
        if values.null_count == len(values):
            return np.zeros(len(values), bool)
        if self._order is not None:
            values = ranks(values, self._order, self.column)
        column = from_arrow(values)
        met = (
            self._on_numbers(column.values)
            if isinstance(column, Numbers)
            else self._on_text(values)
        )
        met = met != self._negated
        return met if column.validity is None else met & column.validity

    def may_hold(self, low: Any, high: Any) -> bool:
        """Return whether a stored number from `low` to `high`, or a NaN, could meet it."""
        if (
            self._negated
            or self._order is not None
            or any(isinstance(point, bytes) for point in self.points)
        ):
            return True
        if self._relation in _ORDERINGS:
            compare = _ORDERINGS[self._relation][0]
            return any(compare(end, self.points[0]) for end in (low, high))
        return any(point != point or low <= point <= high for point in self.points)

    def _on_numbers(self, numbers: Array) -> Array:
        if self._relation in _ORDERINGS:
            point = self.points[0]
            if isinstance(point, Fraction):
                point = math.ceil(point) if self._relation in ("<", ">=") else math.floor(point)
            return _ORDERINGS[self._relation][0](_as_numbers(numbers), point)
        if numbers.dtype.kind == "f":
            wants_nan = any(point != point for point in self.points)
            return np.isin(numbers, self.points) | (np.isnan(numbers) & wants_nan)
        numbers = _as_numbers(numbers)
        whole = [int(p) for p in self.points if isinstance(p, Fraction) and p.denominator == 1]
        low, high = int(numbers.min()), int(numbers.max())
        return np.isin(numbers, np.array([n for n in whole if low <= n <= high], numbers.dtype))

    def _on_text(self, values: pa.ChunkedArray) -> Array:
        import pyarrow.compute as pc

        text, points = values.cast(pa.large_binary()), from_bytes(self.points)
        if self._relation in _ORDERINGS:
            return to_numpy(pc.call_function(_ORDERINGS[self._relation][1], [text, points[0]]))
        return to_numpy(pc.is_in(text, points))


def _as_numbers(values: Array) -> Array:
    return values.view(np.uint8) if values.dtype == bool else values


def _rank(point: Any, field: pa.Field, categories: pa.Array) -> Fraction:
    listed = categories.to_pylist()
    points = [_point(category, field) for category in listed]
    if point not in points:
        raise ValueError(
            f"the ordered categorical {field.name!r} can be compared only with one of {listed}"
        )
    return Fraction(points.index(point))


def _point(value: Any, field: pa.Field) -> Any:
    held, extension = dtype(field.type), extension_name(logical_field(field) or field)
    if pa.types.is_null(field.type):  # No row will be compared with it.
        return repr(value).encode()
    if extension == "arrow.uuid" and not isinstance(value, bytes):
        with suppress(ValueError):
            return uuid.UUID(str(value)).bytes
    elif held in (dtypes.string, dtypes.binary):
        if isinstance(value, str | bytes):
            return value.encode() if isinstance(value, str) else value
    elif not pa.types.is_nested(field.type):
        with suppress(UnsuitableError, TypeError, ValueError, OverflowError):
            return _time(value, held) if held.is_temporal else _number(value, held)
    kind = extension or field.type
    raise ValueError(f"cannot compare the {kind} values of {field.name!r} with {value!r}")


def _number(value: Any, held: DType) -> Fraction | float:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float | Decimal) and math.isnan(value):
        return math.nan
    number: Any = as_bound(int(value) if isinstance(value, bool) else value, held, False)
    if held.is_float:  # Whoever writes 0.1 means the column's own 0.1.
        with np.errstate(over="ignore"):
            return float(held.to_numpy.type(float(number)))
    return stored(number, held)


def _time(value: Any, held: DType) -> Fraction | float:
    """ISO 8601 text will do, and a time without a zone is in the column's."""
    nanoseconds = 0  # Python's own times have none, so they are added afterwards.
    value = value.to_timedelta64() if is_from(value, "pandas", "Timedelta") else value
    if isinstance(value, np.datetime64 | np.timedelta64) and value.dtype in ("M8[ns]", "m8[ns]"):
        micros, nanoseconds = divmod(int(value.astype(np.int64)), 1000)
        value = value if np.isnat(value) else type(value)(micros, "us")
    elif nanoseconds := getattr(value, "nanosecond", 0):
        value = value.replace(nanosecond=0)
    moment: Any = as_bound(value, held, False)
    return stored(moment, held) + Fraction(nanoseconds, 10**9) * steps_per_unit(held)
