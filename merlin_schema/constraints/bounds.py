"""`min` and `max`: values lie in a range."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from merlin_schema.constraints.batch_tests import (
    ValueTest,
    beyond,
    is_comparable,
    unless_type_proves,
)
from merlin_schema.constraints.constraint import SWAP, Constraint
from merlin_schema.constraints.descriptions import MODEL, Evidence, Flaw, Gap, Harm, Wording
from merlin_schema.constraints.number_text import number_test
from merlin_schema.constraints.spans import (
    Span,
    dtype_span,
    float32_edges,
    implied_span,
    is_above,
    numeric_bounds,
    read_for,
    spans_overlap,
    spans_within,
    value_kinds,
)
from merlin_schema.constraints.thresholds import stored, threshold
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, is_text
from merlin_schema.model.embeddings import cardinality_of, holds_ids
from merlin_schema.model.schema import Schema
from merlin_schema.model.tags import Tags
from merlin_schema.model.value_text import bound_text, span_text, values_text
from merlin_schema.model.values import format_value, kind_of

_FLOAT32_TEXT = 14  # Beside a longer value, a float32 bound is shown with all its digits too.


class Bounds(Constraint[ColumnSchema]):
    """Numbers, times and strings that spell numbers lie between two inclusive bounds."""

    facts, options = ("min", "max"), ("float32_bounds",)
    rules, change_rule = ("value.min", "value.max"), "change.range"

    @property
    def tested_rules(self) -> list[str]:
        return [f"value.{end}" for end in self.stated]

    def applies_to(self, found: DType) -> bool:
        return is_comparable(found)

    def value_test(self, fact: str, found: DType) -> ValueTest | None:
        column, rule, side = self.owner, f"value.{fact}", -1 if fact == "min" else 1
        bound = getattr(column, fact)
        if is_text(found):
            limit = stored(bound, found)
            return number_test(rule, column, lambda number: self._is_past(number, side, limit))
        last = threshold(bound, found, side, column.float32_bounds, column.dtype.zone)
        test = ValueTest(
            rule,
            lambda data: beyond(data.values, side, last),
            lambda low, high: bool(high <= last if side > 0 else low >= last),
            span=(-math.inf, last) if side > 0 else (last, math.inf),
        )
        return unless_type_proves(test, found)

    def _is_past(self, exact: Decimal, side: int, limit: Any) -> bool:
        if exact.is_nan():
            return False
        with np.errstate(over="ignore"):
            number = float(np.float32(float(exact))) if self.owner.float32_bounds else exact
        return bool(number > limit if side > 0 else number < limit)

    def wording(self, found: Evidence) -> Wording:
        column, end = self.owner, found.rule.removeprefix("value.")
        bound, is_long = getattr(column, end), len(found.seen) > _FLOAT32_TEXT
        shown = format_value(bound) if is_long else bound_text(column, bound)
        advice = f"correct or clip the values, or {'lower' if end == 'min' else 'raise'} the bound"
        if end == "max" and Tags.CATEGORICAL in column.tags:
            advice = "if the vocabulary grew, raise the maximum and resize the embedding table"
        if found.seen == shown:
            advice = "the nearest float of this width is past the exact bound; set float32_bounds"
        side = "below its minimum" if end == "min" else "above its maximum"
        return Wording(f"{found.name} is {side} of {shown} {found.in_rows}", advice, end)

    def follows_from(self, other: ColumnSchema) -> bool:
        return spans_within(*self._spans(other))

    def _spans(self, other: ColumnSchema) -> tuple[Span, Span]:
        """Return the range of `other`'s values, and the range that they must be in."""
        column = self.owner
        needed = read_for(column.min, column, other), read_for(column.max, column, other)
        needed = float32_edges(column, outer=False) if column.float32_bounds else needed
        kind = kind_of(needed[needed[0] is None])
        return implied_span(other, kind, rounded=column.float32_bounds), needed

    def gap(self, promise: ColumnSchema) -> Gap:
        given = f"states no range for its {promise.dtype} values"
        if Bounds.of(promise):
            given = f"promises {Bounds(promise)}"
        elif promise.allowed_values:
            given = f"allows {values_text(promise.allowed_values)}"
        advice = "clip or filter it before this step, or state a range that fits upstream"
        promised, needed = self._spans(promise)
        fact = "max" if spans_within(promised, (needed[0], None)) else "min"
        apart = not spans_overlap(promised, needed)
        return Gap("promise.range", fact, f"within {self}", given, advice, apart)

    def harms_of_loss(self, new: ColumnSchema) -> Iterator[Harm]:
        if not holds_ids(self.owner):
            return
        (was_low, was_high), (low, high) = numeric_bounds(self.owner), numeric_bounds(new)
        if high > was_high and high >= (cardinality_of(self.owner) or -math.inf):
            yield Harm((MODEL,), "ids outrun the embedding table, so resize it and train again")
        if low < 0 <= was_low:
            yield Harm((MODEL,), "a negative id has no row in an embedding table")

    def flaws(self, schema: Schema) -> Iterator[Flaw]:
        column, rows = self.owner, cardinality_of(self.owner)
        if is_above(column.min, column.max):
            low, high = self._texts()
            text = f"has a minimum of {low}, above its maximum of {high}"
            yield Flaw("schema.range", "min", text, SWAP)
        if column.min == column.max == 0:
            advice = "write the real range or remove it; as it stands, only 0 passes"
            yield Flaw("schema.placeholder_range", "max", "has the range 0..0", advice)
        if column.max and kind_of(column.max) == "number" and is_above(column.max, rows):
            size = f"its embedding's cardinality of {str(rows).removesuffix('.0')}"
            text = f"has a maximum of {self._texts()[1]}, beyond {size}"
            advice = "raise the cardinality or lower the maximum, so that every id has a row"
            yield Flaw("schema.cardinality", "max", text, advice)

    def unsuited_facts(self) -> Iterator[tuple[str, str]]:
        column = self.owner
        numeric = is_text(column.dtype) or column.dtype.element_type is ElementType.Bool
        kinds = {"number"} if numeric else value_kinds(column)
        low, high = dtype_span(column)
        for fact in self.stated:
            bound = getattr(column, fact)
            word, text = f"{fact}imum", bound_text(column, bound)
            if kind_of(bound) not in kinds:
                yield fact, f"cannot be compared with its {word}, the {kind_of(bound)} {text}"
                return  # Both bounds are of one kind, so one finding says it all.
            if is_above(bound, high) if fact == "min" else is_above(low, bound):
                yield fact, f"has no value that meets its {word} of {text}"

    def _texts(self) -> list[str | None]:
        ends = self.owner.min, self.owner.max
        return [None if end is None else bound_text(self.owner, end) for end in ends]

    def __str__(self) -> str:
        return span_text(*self._texts())
