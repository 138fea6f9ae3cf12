"""Whether the values that upstream promises are among those that a step needs."""

import contextlib
import datetime
import zoneinfo
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.display import bound_text, span_text, values_text
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.values import kind_of
from merlin_schema.rules.suitability import integer_limits


class Gap(NamedTuple):
    """One need of a column that a promise does not cover.

    `needed` and `promised` complete "the step needs `x` ..." and "but upstream ...".
    """

    rule: str
    fact: str
    needed: str
    promised: str
    help: str
    contradicted: bool = False


def value_gaps(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    """Yield each constraint on values that `need` states and `promise` does not guarantee."""
    for gaps in (_range, _allowed, _nulls, _others):
        yield from gaps(promise, need)


def spans_within(inner: tuple[Any, Any], outer: tuple[Any, Any]) -> bool:
    """Return whether one inclusive range lies within another. None is an open end."""
    return (outer[0] is None or (inner[0] is not None and inner[0] >= outer[0])) and (
        outer[1] is None or (inner[1] is not None and inner[1] <= outer[1])
    )


def spans_overlap(one: tuple[Any, Any], other: tuple[Any, Any]) -> bool:
    """Return whether two inclusive ranges share a value. None is an open end."""
    ends = ((one[0], other[1]), (other[0], one[1]))
    return all(low is None or high is None or low <= high for low, high in ends)


def _comparable(value: Any, column: ColumnSchema) -> Any:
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
            return value.replace(tzinfo=zoneinfo.ZoneInfo(zone))
    return value


def _listed(column: ColumnSchema) -> list[Any] | None:
    """Return the allowed values, if no others may appear."""
    if column.allowed_values is None or column.min_allowed_fraction < 1:
        return None
    return [_comparable(value, column) for value in column.allowed_values]


def _promised_span(promise: ColumnSchema, kind: str) -> tuple[Any, Any]:
    """Return the tightest range that the bounds, the allowed values and the width imply."""
    spans = [(_comparable(promise.min, promise), _comparable(promise.max, promise))]
    if listed := _listed(promise):
        spans.append((min(listed), max(listed)))
    if promise.dtype.is_integer and not promise.open_width:
        spans.append(integer_limits(promise.dtype))
    lows, highs = (
        [end for end in ends if end is not None and kind_of(end) == kind]
        for ends in zip(*spans, strict=True)
    )
    return max(lows, default=None), min(highs, default=None)


def _span_text(column: ColumnSchema) -> str:
    ends = (column.min, column.max)
    return span_text(*(None if end is None else bound_text(column, end) for end in ends))


def _range(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    if need.min is None and need.max is None:
        return
    timed = need if need.dtype.is_temporal else promise
    needed = _comparable(need.min, timed), _comparable(need.max, timed)
    promised = _promised_span(promise, kind_of(needed[1] if needed[0] is None else needed[0]))
    if need.float32_bounds:
        with np.errstate(over="ignore"):
            low, high = (None if end is None else float(np.float32(end)) for end in promised)
        promised = low, high
    if not spans_within(promised, needed):
        if promise.min is not None or promise.max is not None:
            given = f"promises {_span_text(promise)}"
        elif promise.allowed_values:
            given = f"allows {values_text(promise.allowed_values)}"
        else:
            given = f"states no range for its {promise.dtype} values"
        advice = "clip or filter it before this step, or state a range that fits upstream"
        apart = not spans_overlap(promised, needed)
        fact = "min" if not spans_within(promised, (needed[0], None)) else "max"
        yield Gap("promise.range", fact, f"within {_span_text(need)}", given, advice, apart)


def _allowed(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    if need.allowed_values is None or need.min_allowed_fraction == 0:
        return
    needed = {_comparable(value, need) for value in need.allowed_values}
    offered: Any = promise.allowed_values
    complete = offered is not None and promise.min_allowed_fraction == 1
    low, high = _promised_span(promise, "number")
    whole = promise.dtype.is_integer and type(low) is type(high) is int
    if offered is None and whole and high - low <= len(needed):
        offered, complete = range(low, high + 1), True
    others = [value for value in offered or () if _comparable(value, promise) not in needed]
    if others:
        given = f"allows {values_text(others)}"
    elif offered is None:
        given = "lists no allowed values"
    elif not complete and promise.min_allowed_fraction < need.min_allowed_fraction:
        given = f"promises that for only {promise.min_allowed_fraction * 100:g}% of values"
    else:
        return
    apart = complete and len(others) == len(offered)
    among = f"to be one of {values_text(need.allowed_values) or 'no values'}"
    advice = "filter or map the values before this step, or list them upstream"
    yield Gap("promise.allowed", "allowed_values", among, given, advice, apart)


def _nulls(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    advice = "fill or drop the nulls before this step, or rule them out upstream"
    share, promised = need.min_non_null_fraction, promise.min_non_null_fraction
    if promised < share:
        needed = "without nulls" if share == 1 else f"{share * 100:g}% not null"
        given = f"promises {promised * 100:g}% not null" if promised else "allows nulls"
        yield Gap("promise.null", "min_non_null_fraction", needed, given, advice)
    if promise.min_non_null_count < need.min_non_null_count:
        needed = f"not null in {need.min_non_null_count} or more rows"
        given = f"promises {promise.min_non_null_count}"
        yield Gap("promise.null", "min_non_null_count", needed, given, advice)
    listed = promise.is_list or promise.shape.is_unknown
    if listed and promise.allow_null_elements and not need.allow_null_elements:
        needed = "without null elements"
        yield Gap("promise.null", "allow_null_elements", needed, "allows them", advice)


def _others(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    floats = promise.dtype.is_float or promise.dtype.element_type is ElementType.Unknown
    bounded = all(end not in (None, -np.inf, np.inf) for end in (promise.min, promise.max))
    unmet = {
        "allow_nan": floats and promise.allow_nan and not need.allow_nan and "without NaN",
        "allow_infinity": floats
        and not bounded
        and promise.allow_infinity
        and not need.allow_infinity
        and "without infinity",
        "unique": need.unique and not promise.unique and "to be unique",
        "pattern": need.pattern not in (None, promise.pattern) and f"to match {need.pattern}",
    }
    for fact, noun in (("string_length", "string length"), ("distinct", "distinct count")):
        given, wanted = (
            (getattr(column, f"min_{fact}") or 0, getattr(column, f"max_{fact}"))
            for column in (promise, need)
        )
        if not spans_within(given, wanted):
            unmet[f"min_{fact}"] = f"with a {noun} of {span_text(*wanted)}"
    for fact, needed in unmet.items():
        if isinstance(needed, str):
            advice = "state it upstream, or check the data before this step"
            yield Gap("promise.constraint", fact, needed, "does not promise that", advice)
