"""A schema's bounds, moved exactly onto the numbers that a column stores.

Comparing data with these needs no cast and no rounding, so values and footers get one verdict.
"""

import datetime
import math
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from merlin_schema.arrays.column import TICKS_PER_SECOND
from merlin_schema.model.dtype import DType, ElementType
from merlin_schema.model.values import Value

Exact = Fraction | float  # A float only for the infinities.
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


class UnsuitableError(Exception):
    """A constraint cannot be applied to a column of this type. The message says why."""


def steps_per_unit(dtype: DType) -> Fraction:
    """Return how many stored steps make a second, a day, or the number 1."""
    if dtype.element_unit:
        return Fraction(TICKS_PER_SECOND[dtype.element_unit])
    return Fraction(10) ** (dtype.scale or 0)


def stored(value: Value, dtype: DType, zone: str | None = None) -> Exact:
    """Return `value` on the scale of a column's stored numbers. Naive times are in `zone`."""
    family = dtype.element_type
    if isinstance(value, int | float | Decimal):
        if dtype.is_numeric or family in (ElementType.Bool, ElementType.String, ElementType.Binary):
            if not isinstance(value, int) and not Decimal(value).is_finite():
                return float(value)
            return Fraction(value) * steps_per_unit(dtype)
    elif (elapsed := _elapsed(value, dtype, zone or dtype.zone)) is not None:
        seconds = Fraction(elapsed // _MICROSECOND, 10**6)
        return seconds / 86_400 if family is ElementType.Date else seconds * steps_per_unit(dtype)
    raise UnsuitableError(f"{value!r} cannot be compared with {dtype} values")


def threshold(bound: Value, dtype: DType, side: int, float32: bool, zone: str | None) -> Any:
    """Return the last stored number that a bound allows. `side` is -1 for min and 1 for max."""
    if type(bound) is int and dtype.is_integer and not float32:  # Fractions are slow.
        return bound
    edge, inclusive = stored(bound, dtype, zone), True
    if float32 and isinstance(edge, Fraction):
        edge, inclusive = _last_rounding_to(np.float32(float(bound)), side)  # type: ignore[arg-type]
        edge *= steps_per_unit(dtype)
    if isinstance(edge, float):
        return edge
    if dtype.is_float:
        return _last_float(edge, inclusive, side, dtype.to_numpy.type)
    whole = side * math.floor(side * edge)
    return whole if inclusive or whole != edge else whole - side


def overflow_edge(floats: DType) -> Fraction:
    """Return the least number that becomes infinite as a float of this width."""
    return _last_rounding_to(np.finfo(floats.to_numpy).max, 1)[0]


def _last_rounding_to(value: Any, side: int) -> tuple[Fraction, bool]:
    """Return the point halfway to the next float, and whether it rounds to `value`."""
    with np.errstate(over="ignore"):
        gap = np.nextafter(value, type(value)(side * np.inf)) - value
        if np.isinf(gap):
            gap = value - np.nextafter(value, type(value)(0))
    even = value.view(f"u{value.itemsize}") % 2 == 0
    return Fraction(float(value)) + Fraction(float(gap)) / 2, bool(even)


def _last_float(edge: Fraction, inclusive: bool, side: int, floats: Any) -> float:
    largest = Fraction(float(np.finfo(floats).max))
    nearest = floats(float(max(-largest, min(edge, largest))))
    beyond = side * (Fraction(float(nearest)) - edge)
    if beyond > 0 or (beyond == 0 and not inclusive):
        with np.errstate(over="ignore"):
            nearest = np.nextafter(nearest, floats(-side * np.inf))
    return float(nearest)


def _elapsed(value: Value, dtype: DType, zone: str | None) -> datetime.timedelta | None:
    family = dtype.element_type
    if isinstance(value, datetime.timedelta):
        return value if family is ElementType.Duration else None
    if isinstance(value, datetime.time):
        today = datetime.datetime.combine(_EPOCH, value)
        return today - _EPOCH if family is ElementType.Time else None
    if not isinstance(value, datetime.date):
        return None
    if family not in (ElementType.Date, ElementType.DateTime):
        return None
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    if not dtype.zone or not zone:
        return None if value.tzinfo else value - _EPOCH
    instant = value if value.tzinfo else value.replace(tzinfo=zone_named(zone))
    return instant - _EPOCH.replace(tzinfo=datetime.UTC)


def zone_named(name: str) -> datetime.tzinfo | None:
    """Return a dtype's time zone, or raise `UnsuitableError`."""
    try:
        if name == "UTC" or name[0] in "+-":
            return datetime.time.fromisoformat("00:00" + name.replace("UTC", "Z")).tzinfo
        return zoneinfo.ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise UnsuitableError(f"the time zone {name!r} is not known here") from None
