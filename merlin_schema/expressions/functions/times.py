"""Functions on dates and times. The calendar is the proleptic Gregorian one, in UTC."""

import datetime
import operator
import zoneinfo
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.expressions import exact
from merlin_schema.expressions.exact import DAY
from merlin_schema.expressions.function import first_type, function
from merlin_schema.expressions.functions.casts import time_of_day
from merlin_schema.expressions.functions.numbers import exactly, magnitude, multiplied
from merlin_schema.expressions.literals import MONTHS, SECONDS
from merlin_schema.expressions.ranges import Applied, Range, monotone, within
from merlin_schema.expressions.types import (
    BIGINT,
    DATE,
    DOUBLE,
    TIMESTAMP,
    ValueType,
    time_type,
)
from merlin_schema.expressions.values import Computed, checked, together
from merlin_schema.near_names import NearNames
from merlin_schema.text import one_of, shortened

_timestamp, _duration = partial(time_type, "timestamp"), partial(time_type, "duration")
_EPOCH, _SECOND = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), datetime.timedelta(seconds=1)
_ERA = 146_097  # The days in 400 years.
_MARCH_0000 = -719_468  # Years that start in March have their leap day last.


def _count(x: Numbers, dtype: Any) -> Array:
    """Return the whole days or seconds since 1970."""
    return exact.rescaled(x, dtype).values.astype(np.int64, copy=False)


def _months_and_day(days: Array) -> tuple[Array, Array]:
    """Return the months since January of the year 0, and the day of the month from 0."""
    days = days - _MARCH_0000
    era = days // _ERA
    day = days - era * _ERA
    year = (day - day // 1460 + day // 36_524 - day // (_ERA - 1)) // 365
    day = day - (365 * year + year // 4 - year // 100)
    month = (5 * day + 2) // 153
    return (era * 400 + year) * 12 + month + 2, day - (153 * month + 2) // 5


def _first_day(months: Array) -> Array:
    """Return the day since 1970 on which a month since the year 0 starts."""
    year, month = (months - 2) // 12, (months - 2) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + _MARCH_0000


def _month(days: Array) -> Array:
    return _months_and_day(days)[0]


def _day_of_year(days: Array) -> Array:
    return days - _first_day(_month(days) // 12 * 12)


# Each part's ends, and how it follows from the days since 1970 or the microseconds since midnight.
_DATE_PARTS: dict[str, tuple[Any, Any, Callable[[Array], Array]]] = {
    "year": (None, None, lambda days: _month(days) // 12),
    "quarter": (1, 4, lambda days: _month(days) % 12 // 3 + 1),
    "month": (1, 12, lambda days: _month(days) % 12 + 1),
    "week": (1, 53, lambda days: _day_of_year(days - (days + 3) % 7 + 3) // 7 + 1),
    "day": (1, 31, lambda days: _months_and_day(days)[1] + 1),
    "dow": (0, 6, lambda days: (days + 4) % 7),
    "isodow": (1, 7, lambda days: (days + 3) % 7 + 1),
    "doy": (1, 366, lambda days: _day_of_year(days) + 1),
}
_CLOCK_PARTS: dict[str, tuple[Any, Any, Callable[[Array], Array]]] = {
    "hour": (0, 23, lambda micros: micros // 10**6 // 3600),
    "minute": (0, 59, lambda micros: micros // 10**6 // 60 % 60),
    "second": (0, 59, lambda micros: micros // 10**6 % 60),
    "millisecond": (0, 59_999, lambda micros: micros // 1000 % 60_000),
    "microsecond": (0, 59_999_999, lambda micros: micros % 60_000_000),
}
PARTS = _DATE_PARTS | _CLOCK_PARTS


def _part(written: str) -> str:
    return written.lower().removesuffix("s")


def _one_of(parts: Collection[str], gives: Callable[..., ValueType]) -> Callable[..., ValueType]:
    """Return the `gives` of a function that takes the name of a part."""

    def result(*arguments: Any) -> ValueType:
        *types, written = arguments
        if _part(written) not in parts:
            near = NearNames(parts).nearest(written)
            advice = f"did you mean '{near}'?" if near else f"the parts are {one_of(parts)}"
            raise ValueError(f"{shortened(written)!r} is not a part that this takes", advice)
        return gives(*types)

    return result


def _part_range(call: Applied, x: Range) -> Range:
    low, high, _ = PARTS[_part(call.constants[0])]
    return monotone(call, x) if low is None else within(low, high)(call, x)


@function("date_part", "string! time", _one_of(_CLOCK_PARTS, lambda _: BIGINT), _part_range)
@function("date_part", "string! instant", _one_of(PARTS, lambda _: BIGINT), _part_range)
def _date_part(to: ValueType, x: Numbers, written: str) -> Numbers:
    part = _part(written)
    if part in _CLOCK_PARTS:
        return Numbers(to.dtype, PARTS[part][2](time_of_day(TIMESTAMP, x).values))
    days = _count(x, DATE.dtype)
    first, last = int(days.min()), int(days.max())
    if last - first >= len(days) // 2:
        return Numbers(to.dtype, PARTS[part][2](days))
    each_day = namespace_of(days).arange(first, last + 1, dtype=np.int64)  # Fewer than the rows.
    return Numbers(to.dtype, PARTS[part][2](each_day)[days - first])


def _periods(x: Numbers, part: str) -> Numbers:
    """Return the number of the year, month, week or hour that each time is in."""
    if part in MONTHS:
        return Numbers(dtypes.int64, _month(_count(x, DATE.dtype)) // MONTHS[part])
    if part in ("week", "day"):
        days = _count(x, DATE.dtype)
        return Numbers(dtypes.int64, days if part == "day" else (days + 3) // 7)
    dtype = exact.dtype_for(SECONDS[part])
    size = exact.scalar(SECONDS[part] // exact.step_of(dtype))
    (counts, divisor), _, _ = exact.held(max, exact.rescaled(x, dtype), size)
    return Numbers(dtypes.int64, counts // divisor)


@function("date_trunc", "string! instant", _one_of(MONTHS | SECONDS, _timestamp), monotone)
def _date_trunc(to: ValueType, x: Numbers, written: str) -> Computed:
    periods = _periods(x, part := _part(written))
    if part in MONTHS:
        return checked(to, Numbers(DATE.dtype, _first_day(periods.values * MONTHS[part])))
    if part == "week":
        return checked(to, Numbers(DATE.dtype, periods.values * 7 - 3))
    dtype = exact.dtype_for(SECONDS[part])
    size = exact.scalar(SECONDS[part] // exact.step_of(dtype))
    return exactly(operator.mul, to, periods, size, dtype=dtype)


_SPANS = [part for part in MONTHS | SECONDS if part != "week"]


@function("date_diff", "string! instant instant", _one_of(_SPANS, lambda *_: BIGINT), monotone)
def _date_diff(to: ValueType, start: Numbers, end: Numbers, written: str) -> Computed:
    return exactly(operator.sub, to, _periods(end, _part(written)), _periods(start, _part(written)))


@function("epoch", "time", DOUBLE, monotone)
@function("epoch", "duration", DOUBLE, monotone)
@function("epoch", "instant", DOUBLE, monotone)
def _epoch(to: ValueType, x: Numbers) -> Numbers:
    if (step := exact.step_of(x.dtype)) >= 1:
        return Numbers(to.dtype, x.values.astype(np.float64) * float(step))
    # Floats cannot hold a count of nanoseconds, so the fraction is added by itself.
    (counts, per_second), _, _ = exact.held(lambda count, _: abs(count), x, exact.scalar(1 // step))
    sizes, xp = abs(counts), namespace_of(counts)
    whole, part = (v.astype(np.float64) for v in (sizes // per_second, sizes % per_second))
    seconds = whole + part / float(1 / step)
    return Numbers(to.dtype, xp.where(counts < 0, -seconds, seconds))


def _zone_type(x: ValueType, zone: str) -> ValueType:
    if x.kind == "timestamp" and not x.dtype.zone:
        message = "timezone takes a timestamp that has a zone"
        raise ValueError(message, "if the values are in UTC, write CAST(x AS TIMESTAMPTZ)")
    try:
        zoneinfo.ZoneInfo(zone if zone[:1].isupper() else "")  # Not `localtime`, the machine's.
    except (ValueError, KeyError, OSError):
        advice = "name it as the IANA does, such as 'Europe/Paris'"
        raise ValueError(f"the time zone {shortened(zone)!r} is not known", advice) from None
    return ValueType("timestamp", replace(_timestamp(x).dtype, zone=None))


def _offsets(seconds: Array, zone: str) -> Array:
    """Return a zone's offsets. Arrow's own kernel knows no summer time after 2037."""
    clock = zoneinfo.ZoneInfo(zone)

    def at(instants: Array) -> Array:
        encoded = from_numpy(instants).dictionary_encode()
        times = (_EPOCH + n * _SECOND for n in encoded.dictionary.to_pylist())
        found = [(time.astimezone(clock).utcoffset() or 0 * _SECOND) // _SECOND for time in times]
        return np.array(found, np.int64)[to_numpy(encoded.indices)]

    seconds = seconds.clip(-(2**35), 2**37)  # Within the years that Python has.
    midnights = seconds // DAY * DAY
    offsets = at(midnights)
    is_changing = offsets != at(midnights + DAY)
    offsets[is_changing] = at(seconds[is_changing])
    return offsets


def _zone_range(call: Applied, x: Range) -> Range:
    low, high = exact.limits_of(call.type, dtypes.int64)
    may_overflow = x.low - DAY < low or x.high + DAY > high
    return within(x.low - DAY, x.high + DAY, fails=may_overflow)(call, x)


@function("timezone", "string! timestamp", _zone_type, _zone_range, on_host=True)
def _timezone(to: ValueType, x: Numbers, zone: str) -> Computed:
    offsets = _offsets(_count(x, dtypes.int64), zone)
    return exactly(operator.add, to, x, Numbers(dtypes.int64, offsets))


def _add_days(operation: Any, to: ValueType, day: Numbers, count: Numbers) -> Computed:
    counts = exact.rescaled(count, dtypes.int64).values
    return exactly(operation, to, exact.rescaled(day, to.dtype), Numbers(to.dtype, counts))


def _add_months(operation: Any, to: ValueType, x: Numbers, count: Numbers) -> Computed:
    """Move by whole months. A day that the month lacks becomes its last."""
    days = Numbers(DATE.dtype, _count(x, DATE.dtype))
    days, count = (each.column for each in together([Computed(days), Computed(count)]))
    months, day = _months_and_day(days.values)
    months = operation(months, exact.without_nulls(count).astype(np.int64))
    moved = namespace_of(day).minimum(_first_day(months) + day, _first_day(months + 1) - 1)
    return exactly(operator.add, to, x, Numbers(DATE.dtype, moved - days.values))


def _months_range(sign: int, call: Applied, x: Range, count: Range) -> Range:
    shifts = [sign * n * days * DAY for n in (count.low, count.high) for days in (28, 31)]
    low, high = x.low + min(shifts) - 3 * DAY, x.high + max(shifts) + 3 * DAY
    least, most = exact.limits_of(call.type, dtypes.int64)
    return within(low, high, fails=low < least or high > most)(call, x, count)


@function("-", "date date", BIGINT, monotone)
def _days_between(to: ValueType, a: Numbers, b: Numbers) -> Computed:
    return _date_diff(to, b, a, "day")


for _name, _operation in (("+", operator.add), ("-", operator.sub)):
    _shifted = partial(_months_range, _operation(0, 1))
    function(_name, "instant duration", _timestamp, monotone)(partial(exactly, _operation))
    function(_name, "duration duration", _duration, monotone)(partial(exactly, _operation))
    function(_name, "date integer", DATE, monotone)(partial(_add_days, _operation))
    function(_name, "instant months", _timestamp, _shifted)(partial(_add_months, _operation))
function("+", "duration instant", _timestamp, monotone)(partial(exactly, operator.add))
function("-", "instant instant", _duration, monotone)(partial(exactly, operator.sub))
function("abs", "duration", first_type, monotone)(magnitude)
for _kind in ("duration", "months"):
    function("-", _kind, first_type, monotone)(partial(exactly, operator.neg))
    function("*", f"{_kind} integer", first_type, monotone)(multiplied)
    function("*", f"integer {_kind}", lambda _, interval: interval, monotone)(multiplied)
