"""Whether the values that upstream promises are among those that a step needs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from merlin_schema.constraints.spans import (
    comparable,
    implied_span,
    range_text,
    spans_overlap,
    spans_within,
)
from merlin_schema.linting.suitability import has_floats
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.value_text import span_text, values_text
from merlin_schema.model.values import kind_of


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


def parses_as_needed(promise: ColumnSchema, need: ColumnSchema) -> bool:
    """Return whether strings that parse as `promise` states also parse as `need` does."""
    if need.parses_as is None:  # A range alone takes neither white space nor "nan".
        return promise.parses_as is None or (need.min, need.max) == (None, None)
    return promise.parses_as in (need.parses_as, "int64")


def _range(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    if need.min is None and need.max is None:
        return
    timed = need if need.dtype.is_temporal else promise
    needed = comparable(need.min, timed), comparable(need.max, timed)
    promised = implied_span(promise, kind_of(needed[1] if needed[0] is None else needed[0]))
    if need.float32_bounds:
        with np.errstate(over="ignore"):
            low, high = (None if end is None else float(np.float32(end)) for end in promised)
        promised = low, high
    if not spans_within(promised, needed):
        if promise.min is not None or promise.max is not None:
            given = f"promises {range_text(promise)}"
        elif promise.allowed_values:
            given = f"allows {values_text(promise.allowed_values)}"
        else:
            given = f"states no range for its {promise.dtype} values"
        advice = "clip or filter it before this step, or state a range that fits upstream"
        apart = not spans_overlap(promised, needed)
        fact = "min" if not spans_within(promised, (needed[0], None)) else "max"
        yield Gap("promise.range", fact, f"within {range_text(need)}", given, advice, apart)


def _allowed(promise: ColumnSchema, need: ColumnSchema) -> Iterator[Gap]:
    if need.allowed_values is None or need.min_allowed_fraction == 0:
        return
    needed = {comparable(value, need) for value in need.allowed_values}
    offered: Any = promise.allowed_values
    complete = offered is not None and promise.min_allowed_fraction == 1
    low, high = implied_span(promise, "number")
    whole = promise.dtype.is_integer and type(low) is type(high) is int
    if offered is None and whole and high - low <= len(needed):
        offered, complete = range(low, high + 1), True
    others = [value for value in offered or () if comparable(value, promise) not in needed]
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
    floats = has_floats(promise)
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
        "parses_as": not parses_as_needed(promise, need)
        and f"to parse as {need.parses_as or 'plain decimal numbers'}",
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
