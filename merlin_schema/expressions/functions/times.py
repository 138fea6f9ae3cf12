"""Functions on dates and times. The calendar is the proleptic Gregorian one, in UTC."""

import operator
import zoneinfo
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.arrays.tensors import like
from merlin_schema.expressions import exact
from merlin_schema.expressions.calendar import (
    CLOCK_PARTS,
    PARTS,
    ZONE_SPAN,
    first_day,
    months_and_day,
    offset_changes,
    period_of,
    start_of,
    zone_offsets,
)
from merlin_schema.expressions.exact import DAY
from merlin_schema.expressions.function import first_type, function, lowers
from merlin_schema.expressions.functions.casts import lowered_time_of_day, time_of_day
from merlin_schema.expressions.functions.numbers import (
    exactly,
    lowered_product,
    magnitude,
    multiplied,
)
from merlin_schema.expressions.literals import MONTHS, SECONDS
from merlin_schema.expressions.ranges import Applied, Range, monotone, within
from merlin_schema.expressions.symbols import Symbol, computed, floats, in_steps, limited, summed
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


def _count(x: Numbers, dtype: Any) -> Array:
    """Return the whole days or seconds since 1970."""
    return exact.rescaled(x, dtype).values.astype(np.int64, copy=False)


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


@function("date_part", "string! time", _one_of(CLOCK_PARTS, lambda _: BIGINT), _part_range)
@function("date_part", "string! instant", _one_of(PARTS, lambda _: BIGINT), _part_range)
def _date_part(to: ValueType, x: Numbers, written: str) -> Numbers:
    part = _part(written)
    if part in CLOCK_PARTS:
        return Numbers(to.dtype, PARTS[part][2](time_of_day(TIMESTAMP, x).values))
    days = _count(x, DATE.dtype)
    first, last = int(days.min()), int(days.max())
    if last - first >= len(days) // 2:
        return Numbers(to.dtype, PARTS[part][2](days))
    each_day = namespace_of(days).arange(first, last + 1, dtype=np.int64)  # Fewer than the rows.
    return Numbers(to.dtype, PARTS[part][2](each_day)[days - first])


def _periods(x: Numbers, part: str) -> Numbers:
    """Return the number of the year, month, week or hour that each time is in."""
    if part in MONTHS or part in ("week", "day"):
        return Numbers(dtypes.int64, period_of(_count(x, DATE.dtype), part))
    dtype = exact.dtype_for(SECONDS[part])
    size = exact.scalar(SECONDS[part] // exact.step_of(dtype))
    (counts, divisor), _, _ = exact.held(max, exact.rescaled(x, dtype), size)
    return Numbers(dtypes.int64, counts // divisor)


@function("date_trunc", "string! instant", _one_of(MONTHS | SECONDS, _timestamp), monotone)
def _date_trunc(to: ValueType, x: Numbers, written: str) -> Computed:
    periods = _periods(x, part := _part(written))
    if part in MONTHS or part == "week":
        return checked(to, Numbers(DATE.dtype, start_of(periods.values, part)))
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


def _zone_range(call: Applied, x: Range) -> Range:
    low, high = exact.limits_of(call.type, dtypes.int64)
    may_overflow = x.low - DAY < low or x.high + DAY > high
    return within(x.low - DAY, x.high + DAY, fails=may_overflow)(call, x)


@function("timezone", "string! timestamp", _zone_type, _zone_range, on_host=True)
def _timezone(to: ValueType, x: Numbers, zone: str) -> Computed:
    offsets = zone_offsets(_count(x, dtypes.int64), zone)
    return exactly(operator.add, to, x, Numbers(dtypes.int64, offsets))


def _add_days(operation: Any, to: ValueType, day: Numbers, count: Numbers) -> Computed:
    counts = exact.rescaled(count, dtypes.int64).values
    return exactly(operation, to, exact.rescaled(day, to.dtype), Numbers(to.dtype, counts))


def _add_months(operation: Any, to: ValueType, x: Numbers, count: Numbers) -> Computed:
    """Move by whole months. A day that the month lacks becomes its last."""
    days = Numbers(DATE.dtype, _count(x, DATE.dtype))
    days, count = (each.column for each in together([Computed(days), Computed(count)]))
    months, day = months_and_day(days.values)
    months = operation(months, exact.without_nulls(count).astype(np.int64))
    moved = namespace_of(day).minimum(first_day(months) + day, first_day(months + 1) - 1)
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


# In ONNX. The calendar's formulas work on tensors as they do on arrays.

for _name, _operation in (("+", operator.add), ("-", operator.sub)):
    _exact_sums = ("instant duration", "duration duration", "duration instant", "instant instant")
    lowers(_name, *_exact_sums)(partial(summed, _operation))
lowers("-", "duration", "months")(partial(summed, operator.neg))
lowers("abs", "duration")(partial(summed, abs))
lowers("*")(lowered_product)


def _days(x: Symbol) -> Any:
    return in_steps(x, DATE.dtype).values


@lowers("date_part")
def _lowered_part(to: ValueType, x: Symbol, written: str) -> Symbol:
    part = _part(written)
    count = lowered_time_of_day(TIMESTAMP, x).values if part in CLOCK_PARTS else _days(x)
    return Symbol(to.dtype, PARTS[part][2](count))


def _lowered_periods(x: Symbol, part: str) -> Symbol:
    if part in MONTHS or part in ("week", "day"):
        return Symbol(dtypes.int64, period_of(_days(x), part))
    x = in_steps(x, dtype := exact.dtype_for(SECONDS[part]))
    return replace(
        x, dtype=dtypes.int64, values=x.values // (SECONDS[part] // exact.step_of(dtype))
    )


@lowers("date_trunc")
def _lowered_trunc(to: ValueType, x: Symbol, written: str) -> Symbol:
    periods = _lowered_periods(x, part := _part(written))
    if part in MONTHS or part == "week":
        return limited(to, Symbol(DATE.dtype, start_of(periods.values, part)))
    dtype = exact.dtype_for(SECONDS[part])
    size = Symbol(dtype, like(periods.values, SECONDS[part] // exact.step_of(dtype)))
    return limited(to, computed(operator.mul, dtype, periods, size))


@lowers("date_diff")
def _lowered_diff(to: ValueType, start: Symbol, end: Symbol, written: str) -> Symbol:
    return summed(operator.sub, to, *(_lowered_periods(x, _part(written)) for x in (end, start)))


lowers("-", "date date")(lambda to, a, b: _lowered_diff(to, b, a, "day"))


@lowers("epoch")
def _lowered_epoch(to: ValueType, x: Symbol) -> Symbol:
    if (step := exact.step_of(x.dtype)) >= 1:
        return floats(x, to.dtype)
    whole = x.values.op("Div", 1 // step)  # It is cut towards 0, so the fraction has its sign.
    part = (x.values - whole * (1 // step)).astype(np.float64)
    return Symbol(to.dtype, whole.astype(np.float64) + part / float(1 / step))


@lowers("timezone")
def _lowered_timezone(to: ValueType, x: Symbol, zone: str) -> Symbol:
    seconds = in_steps(x, dtypes.int64).values
    starts, offsets = (like(seconds, each) for each in offset_changes(zone))
    at = like(seconds, 0)
    for bit in reversed(range((len(offset_changes(zone)[0]) - 1).bit_length())):  # Binary search.
        at = (seconds >= starts.op("Gather", at + 2**bit)).where(at + 2**bit, at)
    moved = summed(operator.add, to, x, Symbol(dtypes.int64, offsets.op("Gather", at)))
    return replace(moved, unsupported=(seconds < ZONE_SPAN[0]) | (seconds >= ZONE_SPAN[1]))


def _lowered_add_days(operation: Any, to: ValueType, day: Symbol, count: Symbol) -> Symbol:
    return summed(operation, to, in_steps(day, to.dtype), Symbol(to.dtype, count.values))


def _lowered_add_months(operation: Any, to: ValueType, x: Symbol, count: Symbol) -> Symbol:
    months, day = months_and_day(days := _days(x))
    months = operation(months, count.values)
    same, last = first_day(months) + day, first_day(months + 1) - 1
    return summed(operator.add, to, x, Symbol(DATE.dtype, (same < last).where(same, last) - days))


for _name, _operation in (("+", operator.add), ("-", operator.sub)):
    lowers(_name, "date integer")(partial(_lowered_add_days, _operation))
    lowers(_name, "instant months")(partial(_lowered_add_months, _operation))
