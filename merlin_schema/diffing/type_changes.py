"""Whether a check against a new dtype passes every value of the old column.

`validate_schemas` asks another question of dtypes, in `linting/casts.py`: whether a cast is safe.
"""

import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.checking.matching import type_matches
from merlin_schema.constraints.allowed import AllowedValues
from merlin_schema.constraints.bounds import Bounds
from merlin_schema.constraints.spans import Span, implied_span, spans_within
from merlin_schema.constraints.thresholds import steps_per_unit
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, integer_limits
from merlin_schema.model.values import kind_of

_EPOCH = datetime.datetime(1970, 1, 1)


def admits_type(new: ColumnSchema, old: ColumnSchema) -> bool:
    """Return whether every value of `old` meets the dtype of `new`, if that can be shown."""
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
        return spans_within(_limits(was), room) or spans_within(implied_span(old, "number"), room)
    return now.element_type is ElementType.Time or _times_fit(old, now)


def _keeps_its_times(new: ColumnSchema, old: ColumnSchema) -> bool:
    """A time without a zone is read in the column's zone, so it moves with that."""
    unchanged = (
        constraint
        for kind in (Bounds, AllowedValues)
        if all(getattr(new, fact) == getattr(old, fact) for fact in kind.facts)
        for constraint in kind.of(new)
    )
    return all(constraint.follows_from(old) for constraint in unchanged)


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
    ends = implied_span(old, kind_of(zero))
    return all(end is not None and abs((end - zero).total_seconds()) <= room for end in ends)
