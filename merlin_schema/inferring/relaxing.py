"""Relaxing one column's constraints just enough to admit what its profiles show."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from merlin_schema.constraints import constraints_of, value_tests
from merlin_schema.constraints.guarantees import FACTS_OF_RULE
from merlin_schema.constraints.number_text import parse_number
from merlin_schema.constraints.spans import comparable, is_above
from merlin_schema.inferring.inputs import Parts, merged_or_none
from merlin_schema.inferring.known_values import rejected
from merlin_schema.inferring.widening import widened_dtype, widened_shape
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import UNKNOWN, ElementType, ElementUnit, is_text
from merlin_schema.model.embeddings import cardinality_of
from merlin_schema.model.facts import unstated
from merlin_schema.model.values import kind_of
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.columns import is_untyped, non_null_count
from merlin_schema.profiling.physical import value_of

_DISTINCT_ERROR = 0.05  # More than a profile's estimate is off by.
_MICROS_PER_DAY = 86_400 * 10**6


def relaxed(column: ColumnSchema, parts: Parts, failed: Collection[str]) -> ColumnSchema:
    """Return a column that admits what the profiles show. `failed` has a check's rules, if any."""
    for part in parts:
        column = widened_dtype(column, part, "column.type" in failed)
        column = widened_shape(column, part)
    for part in parts:
        if not is_untyped(part):
            _, inapplicable = value_tests(constraints_of(column), part.dtype)
            column = _without(column, *inapplicable)
        column = _with_range(column, part)
        column = column.with_facts(**_of_values(column, part))
    return _with_totals(with_values(column, parts), parts, failed)


def without_failed_facts(column: ColumnSchema, failed: Collection[str]) -> ColumnSchema:
    """Return a column without the facts that these rules rest on."""
    facts = (fact for rule in failed for fact in FACTS_OF_RULE.get(rule, ()))
    if (looser := _without(column, *facts)) != column:
        return looser
    if "column.shape" in failed or "list.length" in failed:
        return column.with_shape(None)
    if "column.type" in failed or "value.parse" in failed:
        untyped = column.with_dtype("unknown")
        return untyped if untyped != column else untyped.with_shape(None)
    return column


def _without(column: ColumnSchema, *facts: str) -> ColumnSchema:
    return column.with_facts(**unstated(facts)) if facts else column


def _with_range(column: ColumnSchema, part: ColumnProfile) -> ColumnSchema:
    if rejected(column, part, "value.parse"):
        floats = column.with_facts(parses_as="float32")
        if column.parses_as != "int64" or rejected(floats, part, "value.parse"):
            return _without(column, *FACTS_OF_RULE["value.parse"])
        column = floats
    for end, side, infinite in (
        ("min", -1, part.negative_infinities),
        ("max", 1, part.positive_infinities),
    ):
        if infinite and getattr(column, end) not in (None, side * math.inf):
            column = _without(column, end)
        elif beyond := rejected(column, part, f"value.{end}"):
            extreme = getattr(part, end)
            if is_text(part.dtype):
                numbers = sorted(_parsed_number(text, column) for text in beyond)
                extreme = numbers[-1 if side > 0 else 0]
            column = _with_bound(column, end, _as_bound(extreme, side, part))
    return column


def _parsed_number(text: str | bytes, column: ColumnSchema) -> Decimal | int:
    number = parse_number(text.encode() if isinstance(text, str) else text, column.parses_as)
    assert number is not None
    return int(number) if number.is_finite() and number == number.to_integral_value() else number


def _as_bound(value: Any, side: int, part: ColumnProfile) -> Any:
    """Return the nearest bound on this side that a schema can hold, or None."""
    if isinstance(value, Decimal) and value.is_infinite():
        return None
    if isinstance(value, Decimal) and "." in (digits := f"{value:f}"):
        return Decimal(digits.rstrip("0"))
    if not isinstance(value, np.datetime64 | np.timedelta64):
        return int(value) if isinstance(value, bool) else value
    if np.datetime_data(value.dtype)[0] != "ns":  # Then it is beyond Python's years.
        return None
    micros = side * -(-side * int(value.astype(np.int64)) // 1000)
    if part.dtype.element_type is ElementType.Time and not 0 <= micros < _MICROS_PER_DAY:
        return None
    return value_of(micros, replace(part.dtype, element_unit=ElementUnit.Microsecond))


def _with_bound(column: ColumnSchema, end: str, bound: Any) -> ColumnSchema:
    opposite = "max" if end == "min" else "min"
    other = getattr(column, opposite)
    if bound is not None and other is not None and kind_of(bound) != kind_of(other):
        other = comparable(other, column)  # Both ends are of one kind, so a date becomes a moment.
        bound = bound if kind_of(bound) == kind_of(other) else None
    moved = column.with_facts(**{end: bound, opposite: other})
    rows = cardinality_of(column)
    if end == "max" and type(bound) is int and rows is not None and bound >= rows:
        return _with_cardinality(moved, bound + 1)
    return moved


def _with_cardinality(column: ColumnSchema, rows: int) -> ColumnSchema:
    sizes = {**column.free_properties["embedding_sizes"], "cardinality": rows}
    return column.with_properties({"embedding_sizes": sizes})


def _with_list(column: ColumnSchema, values: list[Any]) -> ColumnSchema:
    """Set the allowed values, and grow an embedding table that had a row for each of them."""
    longer = column.with_facts(allowed_values=values)
    rows, before = cardinality_of(column), len(column.allowed_values or ())
    if rows is None or rows < before:
        return longer
    needed = len(longer.allowed_values or ()) + (rows > before)
    return _with_cardinality(longer, needed) if needed > rows else longer


def _of_values(column: ColumnSchema, part: ColumnProfile) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "allow_null_elements": column.allow_null_elements or bool(part.null_elements),
        "allow_nan": column.allow_nan or bool(part.nans or rejected(column, part, "value.nan")),
        "allow_infinity": column.allow_infinity
        or bool(part.negative_infinities or part.positive_infinities)
        or bool(rejected(column, part, "value.infinity")),
        "pattern": None if rejected(column, part, "value.pattern") else column.pattern,
    }
    if (lengths := part.string_lengths) and lengths.count:
        facts |= widened_bounds(column, "string_length", lengths.min, lengths.max)
    return facts


def widened_bounds(holder: Any, noun: str, low: int, high: int) -> dict[str, Any]:
    """Return those of the facts `min_NOUN` and `max_NOUN` that must move to include a range."""
    least, most = getattr(holder, f"min_{noun}"), getattr(holder, f"max_{noun}")
    moved = {f"min_{noun}": low} if is_above(least, low) else {}
    return moved | ({f"max_{noun}": high} if is_above(high, most) else {})


def with_values(column: ColumnSchema, parts: Parts, known_to_fail: bool = False) -> ColumnSchema:
    """Return a column that also allows the values that the profiles know, if it must."""
    if column.allowed_values is None:
        return column
    new: dict[Any, int] = {}
    for part in parts:
        infinities = {-math.inf: part.negative_infinities, math.inf: part.positive_infinities}
        special = {v: n for v, n in infinities.items() if n and v not in column.allowed_values}
        for value, count in (rejected(column, part, "value.allowed") | special).items():
            new[value] = new.get(value, 0) + count
    total = sum(map(non_null_count, parts))
    tolerated = not new or (total - sum(new.values())) / total >= column.min_allowed_fraction
    if tolerated and not known_to_fail:
        return column
    old = [comparable(value, column) for value in column.allowed_values]
    kinds = {kind_of(value) for value in old[:1]}
    # NumPy's times are those that are too fine or too far for a schema.
    if (old or column.dtype != UNKNOWN) and not any(isinstance(v, np.generic) for v in new):
        with suppress(TypeError, ValueError):  # No one list holds both the old and the new.
            return _with_list(column, [*old, *sorted(_like(v, kinds) for v in new)])
    return _without(column, "allowed_values", "min_allowed_fraction")


def _like(value: Any, kinds: set[str]) -> Any:
    """Return a value as the kind that is listed already, where a check takes one for the other."""
    if isinstance(value, bool) and "number" in kinds:
        return int(value)
    if isinstance(value, bytes) and "string" in kinds:
        return value.decode()
    return value.encode() if isinstance(value, str) and "binary" in kinds else value


def _with_totals(column: ColumnSchema, parts: Parts, failed: Collection[str]) -> ColumnSchema:
    rows = sum(part.rows for part in parts)
    filled = rows - sum(part.nulls for part in parts)
    facts: dict[str, Any] = {"min_non_null_count": min(column.min_non_null_count, filled)}
    if filled < rows and (not column.nullable or filled / rows < column.min_non_null_fraction):
        facts["min_non_null_fraction"] = 100 * filled // rows / 100
    seen = merged_or_none(parts)
    repeats = seen and (seen.nans > 1 or any(count > 1 for _, count in seen.frequent(1)))
    if repeats or "value.unique" in failed:
        facts["unique"] = False
    if "value.pattern" in failed:
        facts["pattern"] = None
    if seen and seen.distinct is not None:
        special = (seen.nans, seen.negative_infinities, seen.positive_infinities)
        distinct = seen.distinct + sum(map(bool, special))
        slack = 0 if seen.is_exact else math.ceil(distinct * _DISTINCT_ERROR)
        sure = widened_bounds(column, "distinct", distinct + slack, distinct - slack)
        if sure or "value.distinct" in failed:
            facts |= widened_bounds(column, "distinct", distinct - slack, distinct + slack)
    return column.with_facts(**facts)
