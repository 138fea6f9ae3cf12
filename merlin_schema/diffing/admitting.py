"""Whether one version of a column admits every value that another does, as `check` judges it.

False also stands for "that cannot be shown", so only True is a promise.
"""

import datetime
import math
from decimal import Decimal
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.checking.matching import type_matches
from merlin_schema.constraints.spans import Span, comparable, implied_span, spans_within
from merlin_schema.constraints.thresholds import steps_per_unit, threshold
from merlin_schema.linting.suitability import value_kinds
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, integer_limits
from merlin_schema.model.values import kind_of

_EPOCH = datetime.datetime(1970, 1, 1)


def admits_type(new: ColumnSchema, old: ColumnSchema) -> bool:
    """Return whether every value of `old` meets the dtype of `new`."""
    was, now = old.dtype, new.dtype
    if was.zone != now.zone and not _keeps_its_times(new, old):
        return False
    if now == dtypes.unknown or (was == now and new.open_width):
        return True
    if (old.open_width and not was.is_float) or not type_matches(new, was, strict=False):
        return False
    if new.open_width or was == now or (was.is_integer and now in (dtypes.float32, dtypes.float64)):
        return True
    if not now.element_size and steps_per_unit(now) < steps_per_unit(was):
        return False  # Digits would be lost.
    if now.is_numeric:
        room = _limits(now)
        return spans_within(_limits(was), room) or spans_within(_reach(old, "number"), room)
    return now.element_type is ElementType.Time or _times_fit(old, now)


def admits_range(new: ColumnSchema, old: ColumnSchema) -> bool:
    """Return whether every value of `old` is within the bounds of `new`."""
    if new.min is None and new.max is None:
        return True
    bounds = _moment(new.min, new, old), _moment(new.max, new, old)
    if new.float32_bounds and old.float32_bounds:
        return spans_within((old.min, old.max), bounds)
    if new.float32_bounds:
        bounds = _float32_edges(new, outer=False)
    return spans_within(_reach(old, kind_of(bounds[bounds[0] is None])), bounds)


def admits_values(new: ColumnSchema, old: ColumnSchema) -> bool:
    """Return whether the values of `old` are among the allowed values of `new`, or enough are."""
    if new.allowed_values is None:
        return True
    if not _can_be_compared(new.allowed_values, old):
        return False
    if new.min_allowed_fraction == 0:
        return True
    allowed = {_moment(value, new, old) for value in new.allowed_values}
    listed, share = _listed(old, most=len(allowed))
    return listed is not None and listed <= allowed and share >= new.min_allowed_fraction


def _can_be_compared(values: tuple[Any, ...], old: ColumnSchema) -> bool:
    """Values of another kind than the data leave a check undone, whatever share must match."""
    kinds = value_kinds(old) | {kind_of(value) for value in (old.allowed_values or ())[:1]}
    return kind_of(values[0]) in kinds if values else bool(kinds)


def _listed(column: ColumnSchema, most: int) -> tuple[set[Any] | None, float]:
    """Return a column's values if they can be listed, and the least share that is among them."""
    low, high = (0, 1) if column.dtype == dtypes.boolean else _reach(column, "number")
    listed = column.allowed_values
    if listed is not None and column.min_allowed_fraction:
        return {comparable(value, column) for value in listed}, column.min_allowed_fraction
    whole = column.dtype.is_integer or column.dtype == dtypes.boolean
    if whole and type(low) is type(high) is int and high - low < most:
        return set(range(low, high + 1)), 1.0
    return None, 0.0


def _keeps_its_times(new: ColumnSchema, old: ColumnSchema) -> bool:
    """A time without a zone is read in the column's zone, so it moves with that."""
    same_range = (new.min, new.max) == (old.min, old.max)
    same_values = new.allowed_values == old.allowed_values
    return (not same_range or admits_range(new, old)) and (
        not same_values or admits_values(new, old)
    )


def _moment(value: Any, new: ColumnSchema, old: ColumnSchema) -> Any:
    untyped = new.dtype == dtypes.unknown and not old.dtype.zone
    return comparable(value, old if untyped else new)


def _reach(column: ColumnSchema, kind: str) -> Span:
    """Return a range that holds every value that a column's facts let through."""
    if column.float32_bounds:
        low, high = _float32_edges(column, outer=True)
        column = column.with_facts(min=low, max=high, float32_bounds=False)
    if column.allowed_values and (column.dtype.is_float or column.dtype == dtypes.unknown):
        column = column.with_facts(allowed_values=None)  # They are rounded to the data's width.
    return implied_span(column, kind)


def _float32_edges(column: ColumnSchema, outer: bool) -> Span:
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


def _limits(dtype: DType) -> Span:
    """Return the least and the greatest finite value of a numeric dtype."""
    if dtype.is_integer:
        return integer_limits(dtype)
    if dtype.is_float:
        largest = float(np.finfo(dtype.to_numpy).max)
        return -largest, largest
    nines = "9" * (dtype.precision or 0) + f"e{-(dtype.scale or 0)}"
    return Decimal(f"-{nines}"), Decimal(nines)


def _times_fit(old: ColumnSchema, now: DType) -> bool:
    """Return whether the timestamps or durations of `old` can be counted in 64 bits of `now`."""
    if old.dtype.element_unit is now.element_unit:
        return True
    zero: Any = datetime.timedelta()
    if now.element_type is ElementType.DateTime:
        zero = _EPOCH.replace(tzinfo=datetime.UTC if now.zone else None)
    room = (2**63 - 1) // steps_per_unit(now) - 1
    ends = _reach(old, kind_of(zero))
    return all(end is not None and abs((end - zero).total_seconds()) <= room for end in ends)
